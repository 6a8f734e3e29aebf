// Package install_test checks what ships: the chart, the overlays, the artifacts, the monitoring
// files and the manual's manifests.
package install_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	chart = "config/helm/credkeel"
	// own is the operator's namespace.
	own = "credkeel-system"
)

type fixture struct {
	*harness.Harness

	t *testing.T
}

func begin(t *testing.T) fixture {
	t.Parallel()
	return fixture{harness.New(t), t}
}

func (f fixture) sub(name string, test func(fixture)) {
	f.t.Run(name, func(t *testing.T) { test(fixture{f.For(t), t}) })
}

// emptyCluster has no CRD of Credkeel's.
func (f fixture) emptyCluster() fixture { return fixture{f.PrivateCluster(), f.t} }

// try runs a program at the top of the checkout and returns its standard output.
func (f fixture) try(env []string, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(f.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = f.Root, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(program), args[0], err, out, &stderr)
	}
	return string(out), err
}

func (f fixture) run(env []string, program string, args ...string) string {
	f.t.Helper()
	out, err := f.try(env, program, args...)
	f.Must(err)
	return out
}

func (f fixture) kubectl(args ...string) string {
	f.t.Helper()
	out, err := f.Kubectl(args...)
	f.Must(err)
	return out
}

// helm runs as the owner of a kubeconfig, with none of the developer's settings.
func (f fixture) helm(kubeconfig string, args ...string) (string, error) {
	home := f.t.TempDir()
	env := []string{"KUBECONFIG=" + kubeconfig, "KUBECACHEDIR=" + home, "HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home}
	return f.try(env, f.Tool("helm"), append(args, "--namespace="+own)...)
}

// file writes a temporary file and returns its path.
func (f fixture) file(content string) string {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "file.yaml")
	f.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// read returns a file, named from the top of the checkout unless the path is absolute.
func (f fixture) read(path string) string {
	f.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.Root, path)
	}
	data, err := os.ReadFile(path)
	f.Must(err)
	return string(data)
}

// glob returns the absolute paths of at least one file.
func (f fixture) glob(pattern string) []string {
	f.t.Helper()
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(f.Root, pattern)
	}
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		f.t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}
