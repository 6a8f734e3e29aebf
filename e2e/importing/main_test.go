// Package importing tests `credkeel import` through the built binary, against a real broker and strictiam.
package importing

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// world is a tenant's namespace, and the operator's.
type world struct {
	*harness.Harness
	t        *testing.T
	ns, home string
	dir      string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	h := harness.New(t)
	return &world{Harness: h, t: t, ns: h.Namespace(), home: h.Namespace(), dir: t.TempDir()}
}

func (w *world) operator(controller string) {
	w.Operator(harness.Controllers(controller), harness.Watch(w.ns), harness.InNamespace(w.home), harness.Flags("--refresh-interval=1h"))
}

// run runs a command, and checks its exit code and that it reports each of the lines.
func (w *world) run(stdin string, args []string, code int, lines ...string) (stdout string) {
	w.t.Helper()
	var out, report strings.Builder
	command := exec.CommandContext(w.Context(), w.Binary, append(args, "--operator-namespace", w.home)...)
	command.Dir, command.Env = w.dir, []string{"HOME=" + w.dir, "KUBECONFIG=" + w.Stack.Kubernetes.Kubeconfig, "AWS_EC2_METADATA_DISABLED=true"}
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &out, &report
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		w.Must(err)
	}
	w.t.Logf("$ credkeel %q\n%s%s", args, &report, &out)
	if got := command.ProcessState.ExitCode(); got != code {
		w.t.Fatalf("the exit code is %d, want %d", got, code)
	}
	for _, line := range lines {
		if !strings.Contains(report.String()+out.String(), line) {
			w.t.Errorf("the output lacks %q", line)
		}
	}
	return out.String()
}

func (w *world) importing(source string, args ...string) []string {
	return append([]string{"import", source, "-n", w.ns, "--watch-namespaces", w.ns}, args...)
}

func (w *world) equal(what string, want, got any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

var onlyAdopts = regexp.MustCompile(`^mode Enforce would adopt [A-Za-z ]+ "(\\.|[^"\\])+"$`)

// observe applies manifests, and waits until each of count objects reports its adoption and nothing else.
func (w *world) observe(manifests string, count int, lists ...client.ObjectList) (objects []corev1alpha1.Object) {
	w.t.Helper()
	w.run(manifests, []string{"validate", "-f", "-"}, 0, "0 errors, 0 warnings")
	w.Must(w.Apply(manifests))
	for _, list := range lists {
		w.Must(w.Client.List(w.Context(), list, client.InNamespace(w.ns)))
		w.Must(meta.EachListItem(list, func(item runtime.Object) error {
			if object := item.(corev1alpha1.Object); object.SyncSpec().Mode == corev1alpha1.ModeObserve {
				objects = append(objects, object)
			}
			return nil
		}))
	}
	w.equal("objects in mode Observe", count, len(objects))
	for _, object := range objects {
		w.Eventually(func() error {
			if message := w.WaitReason(object, corev1alpha1.ReasonDrifted).Message; !onlyAdopts.MatchString(message) {
				return fmt.Errorf("%s says: %s", object.GetName(), message)
			}
			return nil
		})
	}
	return objects
}

// enforce switches the objects over, and has each looked at once more as its thing's owner.
func (w *world) enforce(objects []corev1alpha1.Object) {
	w.t.Helper()
	for _, object := range objects {
		w.Update(object, func() { object.SyncSpec().Mode = corev1alpha1.ModeEnforce })
	}
	for _, object := range objects {
		w.WaitReady(object)
		w.Reconcile(object)
		w.WaitReady(object)
	}
}
