package tools

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func (c Cache) installConda(ctx context.Context, out io.Writer) error {
	pins, err := os.ReadFile(filepath.Join(c.Root, "e2e", "tools", "conda.txt"))
	if err != nil {
		return err
	}
	var packages []string
	for line := range strings.Lines(string(pins)) {
		spec, _, _ := strings.Cut(line, "#")
		packages = append(packages, strings.Fields(spec)...)
	}
	// The prefix is part of the pin: an environment does not survive a move.
	pin := c.Conda() + " " + strings.Join(packages, " ")
	return c.once("conda", pin, c.Conda("bin"), func() error {
		manager, err := c.packageManager(ctx, out, micromambaRelease)
		if err != nil {
			return err
		}
		if err := os.RemoveAll(c.Conda()); err != nil {
			return err
		}
		args := []string{"create", "--yes", "--prefix", c.Conda(), "--override-channels", "--channel", "conda-forge"}
		cmd := exec.CommandContext(ctx, manager, append(args, packages...)...)
		if manager == c.Bin("micromamba") {
			cmd.Env = append(os.Environ(), "MAMBA_ROOT_PREFIX="+filepath.Join(c.Dir, "mamba"))
		}
		if err := c.step(out, "conda", "Installing the servers and their clients from conda-forge (once)", cmd); err != nil {
			return err
		}
		return c.linkPrograms()
	})
}

// linkPrograms puts the programs people call by hand beside the Go tools, so
// that .cache/bin can go on a PATH without conda's Python coming along.
func (c Cache) linkPrograms() error {
	for _, name := range []string{"golangci-lint", "helm", "kubectl", "kustomize", "vault"} {
		if err := os.RemoveAll(c.Bin(name)); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join("..", "conda", "bin", name), c.Bin(name)); err != nil {
			return err
		}
	}
	return nil
}

// packageManager returns a conda-compatible program, fetching micromamba from
// release when the machine has none.
func (c Cache) packageManager(ctx context.Context, out io.Writer, release string) (string, error) {
	fetched := c.Bin("micromamba")
	for _, name := range []string{"micromamba", "mamba", "conda", fetched} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	fmt.Fprintf(out, "==> Fetching micromamba from %s\n", release)
	if err := fetchMicromamba(ctx, release, fetched); err != nil {
		return "", fmt.Errorf("install micromamba, mamba or conda and put it on PATH (fetching micromamba failed: %w)", err)
	}
	return fetched, nil
}
