package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// installPromtool takes promtool from the PATH, or else unpacks the distribution's package, which
// needs no root. conda-forge's prometheus leaves it out, and building it takes longer than all the tests.
func (c Cache) installPromtool(ctx context.Context, out io.Writer) error {
	target := c.Bin("promtool")
	return c.once("promtool", "any version", target, func() error {
		if err := os.RemoveAll(target); err != nil {
			return err
		}
		if path, err := exec.LookPath("promtool"); err == nil {
			return os.Symlink(path, target)
		}
		fmt.Fprintln(out, "==> Unpacking promtool from the distribution's package (once)")
		dir, err := os.MkdirTemp(c.Dir, "apt-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := unpackPromtool(ctx, dir); err != nil {
			return fmt.Errorf("install Prometheus's promtool and put it on PATH (getting it with apt-get failed: %w)", err)
		}
		return os.Rename(filepath.Join(dir, "usr", "bin", "promtool"), target)
	})
}

func unpackPromtool(ctx context.Context, dir string) error {
	run := func(name string, args ...string) error {
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", name, err, out)
		}
		return nil
	}
	apt := func(args ...string) error {
		return run("apt-get", append([]string{"-o", "Dir::State::Lists=" + dir, "-o", "Dir::Cache=" + dir}, args...)...)
	}
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "partial"), 0o755), apt("update")); err != nil {
		return err
	}
	// Before Debian 13, promtool came with the server.
	if apt("download", "promtool") != nil {
		if err := apt("download", "prometheus"); err != nil {
			return err
		}
	}
	packages, err := filepath.Glob(filepath.Join(dir, "*.deb"))
	if err != nil || len(packages) != 1 {
		return fmt.Errorf("apt-get left %d packages, not one", len(packages))
	}
	return run("dpkg-deb", "--extract", packages[0], dir)
}
