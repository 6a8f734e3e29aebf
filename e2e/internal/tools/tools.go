// Package tools installs the programs pinned in e2e/tools into the checkout's
// .cache directory. It needs nothing but Go's standard library.
package tools

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Cache is the tool cache of one checkout.
type Cache struct {
	// Root is the top of the checkout.
	Root string
	// Dir is the cache with symlinks resolved, since conda writes its prefix
	// into the files it installs.
	Dir string
}

// Open finds the checkout that holds the working directory.
func Open() (Cache, error) {
	start, err := os.Getwd()
	if err != nil {
		return Cache{}, err
	}
	root := start
	for !exists(filepath.Join(root, "e2e", "tools", "conda.txt")) {
		if root == filepath.Dir(root) {
			return Cache{}, fmt.Errorf("%s is not inside a Credkeel checkout", start)
		}
		root = filepath.Dir(root)
	}
	dir := filepath.Join(root, ".cache")
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
		return Cache{}, err
	}
	dir, err = filepath.EvalSymlinks(dir)
	return Cache{Root: root, Dir: dir}, err
}

// Bin is the path of an installed program.
func (c Cache) Bin(name string) string { return filepath.Join(c.Dir, "bin", name) }

// Conda is a path inside the conda environment.
func (c Cache) Conda(elem ...string) string {
	return filepath.Join(c.Dir, "conda", filepath.Join(elem...))
}

// Install brings the named tools up to their pins and reports progress to out.
// A name is a Go tool, "postgresql", or "conda" for every other conda-forge package; no name means
// everything. What is already current costs a file read.
func (c Cache) Install(ctx context.Context, out io.Writer, names ...string) error {
	goTools, err := c.goTools(ctx)
	if err != nil {
		return err
	}
	var known []string
	for _, tool := range goTools {
		known = append(known, tool.name)
	}
	known = append(known, "conda", postgreSQL)
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		switch i := slices.Index(known, name); {
		case i < 0:
			err = fmt.Errorf("no tool is named %q; e2e/tools pins %q", name, known)
		case name == "conda":
			err = c.installConda(ctx, out)
		case name == postgreSQL:
			err = c.installPostgreSQL(ctx, out)
		default:
			err = c.build(ctx, out, goTools[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// once runs install unless it last succeeded with the same pin and its product
// is still there. Concurrent callers take turns.
func (c Cache) once(name, pin, product string, install func() error) error {
	stamp, err := os.OpenFile(filepath.Join(c.Dir, name+".stamp"), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return err
	}
	defer stamp.Close()
	if err := syscall.Flock(int(stamp.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("locking %s: %w", stamp.Name(), err)
	}
	have, err := io.ReadAll(stamp)
	if err != nil {
		return err
	}
	want := fmt.Sprintf("%x\n", sha256.Sum256([]byte(pin)))
	if string(have) == want && exists(product) {
		return nil
	}
	if err := errors.Join(stamp.Truncate(0), install()); err != nil {
		return err
	}
	_, err = stamp.WriteAt([]byte(want), 0)
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
