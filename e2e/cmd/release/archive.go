package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// entry is a file in an archive, or a directory if its name ends in a slash.
type entry struct {
	name    string
	mode    int64
	content []byte
}

// archive makes a tar that depends on nothing but its entries, so that builds can be compared.
func archive(entries ...entry) ([]byte, error) {
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, e := range entries {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: e.mode, Size: int64(len(e.content)), ModTime: time.Unix(0, 0)}
		if strings.HasSuffix(e.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(e.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return buffer.Bytes(), err
}

// save writes an artifact whole or not at all, and prints its path.
func (r *release) save(name string, content []byte) error {
	path := filepath.Join(r.dir, name)
	partial := filepath.Join(r.dir, "."+name)
	defer os.Remove(partial)
	if err := os.WriteFile(partial, content, 0o644); err != nil {
		return err
	}
	_, err := fmt.Println(path)
	return cmp.Or(os.Rename(partial, path), err)
}
