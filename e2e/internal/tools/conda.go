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

// postgreSQL is the one package with an environment of its own. Few tests need it, and the libraries
// that it brings are not to decide which builds the other programs get.
const postgreSQL = "postgresql"

// PostgreSQL is the conda environment that holds PostgreSQL.
func (c Cache) PostgreSQL() string { return filepath.Join(c.Dir, postgreSQL) }

func (c Cache) installConda(ctx context.Context, out io.Writer) error {
	others := func(name string) bool { return name != postgreSQL }
	return c.installEnvironment(ctx, out, "conda", "the servers and their clients", others, c.linkPrograms)
}

func (c Cache) installPostgreSQL(ctx context.Context, out io.Writer) error {
	alone := func(name string) bool { return name == postgreSQL }
	return c.installEnvironment(ctx, out, postgreSQL, "PostgreSQL", alone, func() error { return nil })
}

// installEnvironment puts the pinned packages that wanted accepts in the cache's directory of that name.
func (c Cache) installEnvironment(ctx context.Context, out io.Writer, name, what string, wanted func(name string) bool, finish func() error) error {
	pins, err := os.ReadFile(filepath.Join(c.Root, "e2e", "tools", "conda.txt"))
	if err != nil {
		return err
	}
	var packages []string
	for line := range strings.Lines(string(pins)) {
		spec, _, _ := strings.Cut(line, "#")
		if name, _, _ := strings.Cut(spec, "="); wanted(strings.TrimSpace(name)) {
			packages = append(packages, strings.Fields(spec)...)
		}
	}
	// The prefix is part of the pin: an environment does not survive a move.
	prefix := filepath.Join(c.Dir, name)
	return c.once(name, prefix+" "+strings.Join(packages, " "), filepath.Join(prefix, "bin"), func() error {
		manager, err := c.packageManager(ctx, out, micromambaRelease)
		if err != nil {
			return err
		}
		if err := os.RemoveAll(prefix); err != nil {
			return err
		}
		args := []string{"create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
		cmd := exec.CommandContext(ctx, manager, append(args, packages...)...)
		if manager == c.Bin("micromamba") {
			cmd.Env = append(os.Environ(), "MAMBA_ROOT_PREFIX="+filepath.Join(c.Dir, "mamba"))
		}
		if err := c.step(out, name, "Installing "+what+" from conda-forge (once)", cmd); err != nil {
			return err
		}
		return finish()
	})
}

// linkPrograms puts the programs people call by hand beside the Go tools, so
// that .cache/bin can go on a PATH without conda's Python coming along.
func (c Cache) linkPrograms() error {
	for _, name := range []string{"curl", "golangci-lint", "helm", "kubectl", "kustomize", "vault"} {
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
