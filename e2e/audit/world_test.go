// Package audit tests `credkeel audit` through the built binary, against the real broker and Vault
// and against strictiam. The broker also holds other tests' users, which every test here passes over.
package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/shop"
)

func TestMain(m *testing.M) { harness.Main(m) }

type world struct {
	*shop.Shop
	t          *testing.T
	kubeconfig string
	// everywhere has the audit take the operator to watch all namespaces.
	everywhere bool
	env        []string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	h := harness.New(t)
	return &world{Shop: shop.New(t, h), t: t, kubeconfig: h.Stack.Kubernetes.Kubeconfig}
}

// operator runs under the cluster name shop, and looks for drift only when told to.
func (w *world) operator(flags ...string) *harness.Operator {
	return w.Operator(harness.Watch(w.Name), harness.InNamespace(w.Home), harness.Flags("--refresh-interval=1h", "--cluster-name="+w.Name), harness.Flags(flags...))
}

func (w *world) ready(objects ...*unstructured.Unstructured) {
	w.t.Helper()
	for _, object := range objects {
		w.Put(object)
	}
	for _, object := range objects {
		w.Eventually(func() error {
			if ready := w.Ready(object); ready.Status != "True" {
				return fmt.Errorf("%s %s: %s", object.GetKind(), object.GetName(), ready.Message)
			}
			return nil
		})
	}
}

// strip deletes objects without their finalizers. No operator may be running.
func (w *world) strip(objects ...*unstructured.Unstructured) {
	w.t.Helper()
	for _, object := range objects {
		w.Update(object, func() { object.SetFinalizers(nil) })
		w.Delete(object)
		w.WaitGone(object)
	}
}

// grant adds grants, written as a YAML list, to a Backend's manifest.
func (w *world) grant(backend *unstructured.Unstructured, grants string) *unstructured.Unstructured {
	spec := backend.Object["spec"].(map[string]any)
	spec["grants"] = append(spec["grants"].([]any), w.Object("Backend", "x", grants).Object["spec"].([]any)...)
	return backend
}

func (w *world) file(content string) string {
	path := filepath.Join(w.t.TempDir(), "accepted.yaml")
	w.Must(os.WriteFile(path, []byte(w.Expand(content)), 0o600))
	return path
}

func (w *world) command(args ...string) *exec.Cmd {
	base := []string{"audit", "-n", w.Home, "--cluster-name", w.Name}
	if !w.everywhere {
		base = append(base, "--watch-namespaces", w.Name)
	}
	command := exec.CommandContext(w.t.Context(), w.Binary, append(base, args...)...)
	command.Env = []string{"HOME=" + w.t.TempDir(), "KUBECONFIG=" + w.kubeconfig, "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + w.Account.URL}
	command.Env = append(command.Env, w.env...)
	return command
}

type result struct {
	*world
	code           int
	stdout, stderr string
}

func (w *world) audit(args ...string) result {
	w.t.Helper()
	var stdout, stderr strings.Builder
	command := w.command(args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		w.Must(err)
	}
	w.t.Logf("$ credkeel audit %s\n%s%.6000s", strings.Join(args, " "), &stderr, &stdout)
	return result{w, command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// says checks the exit code, and that each part was printed.
func (r result) says(code int, parts ...string) result {
	r.t.Helper()
	if r.code != code {
		r.t.Errorf("the exit code is %d, want %d", r.code, code)
	}
	for _, part := range parts {
		if !strings.Contains(r.stderr+r.stdout, r.Expand(part)) {
			r.t.Errorf("the output lacks %q", r.Expand(part))
		}
	}
	return r
}

// finds compares the findings in JSON output, each as "check type name owner".
func (r result) finds(want ...string) result {
	r.t.Helper()
	var report struct {
		Complete bool
		Findings []struct{ Check, Type, Name, Owner string }
	}
	r.Must(json.Unmarshal([]byte(r.stdout), &report))
	if report.Complete != (r.code != 1) {
		r.t.Errorf("complete is %t with the exit code %d", report.Complete, r.code)
	}
	var got []string
	for _, f := range report.Findings {
		if shared := f.Type == "broker-user" || f.Type == "vhost"; !shared || strings.Contains(f.Name, r.Name) {
			got = append(got, strings.TrimSpace(strings.ReplaceAll(strings.Join([]string{f.Check, f.Type, f.Name, f.Owner}, " "), r.Name, "shop")))
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); diff != "" {
		r.t.Errorf("findings (-want +got):\n%s", diff)
	}
	return r
}
