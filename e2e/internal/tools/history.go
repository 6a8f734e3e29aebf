package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Checkout unpacks a commit of this repository into the cache, once, and returns its directory.
func (c Cache) Checkout(ctx context.Context, commit string) (string, error) {
	name := "tree-" + commit
	dir := filepath.Join(c.Dir, name)
	return dir, c.once(name, commit, dir, func() error {
		archive := dir + ".tar"
		defer os.Remove(archive)
		if err := runIn(ctx, c.Root, "git", "archive", "--output="+archive, commit); err != nil {
			return fmt.Errorf("cannot read commit %s from git's history; in a shallow clone, run `git fetch --unshallow`: %w", commit, err)
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		return runIn(ctx, dir, "tar", "-xf", archive)
	})
}

// BuildCommit builds credkeel as it was at a commit, once, and returns the binary's path.
func (c Cache) BuildCommit(ctx context.Context, commit string) (string, error) {
	dir, err := c.Checkout(ctx, commit)
	if err != nil {
		return "", err
	}
	name := "credkeel-" + commit
	return c.Bin(name), c.once(name, runtime.Version(), c.Bin(name), func() error {
		// Git would describe the checkout around the cache, not this commit.
		return runIn(ctx, dir, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", c.Bin(name), "./cmd/credkeel")
	})
}

// runIn lets Go find the directory's own workspace, so that the build shares what it can with `make build`.
func runIn(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=", "CGO_ENABLED=0", "GOOS=", "GOARCH=")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", program, args[0], err, out)
	}
	return nil
}
