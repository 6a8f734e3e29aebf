package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/imagetag"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func (r *release) writeDist() error {
	return cmp.Or(r.writeBinary(), r.writeChart(), r.writeManifest())
}

func (r *release) writeBinary() error {
	binary, binaryErr := os.ReadFile(r.binary)
	license, licenseErr := os.ReadFile("LICENSE")
	files, err := archive(entry{"credkeel", 0o755, binary}, entry{"LICENSE", 0o644, license})
	if err := cmp.Or(binaryErr, licenseErr, err); err != nil {
		return err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(files)
	if err := cmp.Or(err, w.Close()); err != nil {
		return err
	}
	return r.save(fmt.Sprintf("credkeel-%s-%s-%s.tar.gz", r.version, r.os, r.arch), packed.Bytes())
}

// writeChart packages a copy of the chart whose default image is this release's.
func (r *release) writeChart() error {
	dir, err := os.MkdirTemp("", "chart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, os.DirFS("config/helm/credkeel")); err != nil {
		return err
	}
	values, err := os.ReadFile(filepath.Join(dir, "values.yaml"))
	if err != nil {
		return err
	}
	values = regexp.MustCompile(`(?m)^  repository: .*$`).ReplaceAllLiteral(values, []byte("  repository: "+r.image))
	if err := os.WriteFile(filepath.Join(dir, "values.yaml"), values, 0o644); err != nil {
		return err
	}
	helm := exec.CommandContext(context.Background(), r.helm, "package", dir, "--version="+r.version, "--app-version="+r.version, "--destination="+dir)
	if out, err := helm.CombinedOutput(); err != nil {
		return fmt.Errorf("helm package: %w: %s", err, out)
	}
	name := "credkeel-" + r.version + ".tgz"
	chart, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	return r.save(name, chart)
}

func (r *release) writeManifest() error {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy // the Namespace and CRDs first
	objects, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), "config/default")
	if err != nil {
		return err
	}
	if err := objects.ApplyFilter(imagetag.LegacyFilter{ImageTag: types.Image{Name: "credkeel", NewName: r.image, NewTag: r.version}}); err != nil {
		return err
	}
	manifest, err := objects.AsYaml()
	if err != nil {
		return err
	}
	return r.save("credkeel-"+r.version+"-install.yaml", manifest)
}

// writeChecksums covers every artifact in the directory, since each target adds some.
func (r *release) writeChecksums() error {
	files, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), "credkeel-") || file.IsDir() {
			continue
		}
		content, err := os.ReadFile(filepath.Join(r.dir, file.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), file.Name())
	}
	return r.save("SHA256SUMS", sums)
}
