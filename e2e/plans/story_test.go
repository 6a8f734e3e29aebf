// Package plans_test keeps the texts of the plans as golden files.
package plans_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/shop"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) { harness.Main(m) }

// story takes objects through a series of steps. For each it notes what was done, what `credkeel plan`
// makes of that, and what the operator then records. The operator runs only at the end of a step,
// so that it repairs nothing before the plan is drawn up.
type story struct {
	*shop.Shop

	t        *testing.T
	flags    []string
	operator *harness.Operator
	// declared holds the manifests by kind and name, and reported their last Ready conditions.
	declared map[string]*unstructured.Unstructured
	reported map[string]string
	backends []*unstructured.Unstructured
	// These are of the present step.
	edited, deleted []*unstructured.Unstructured
	given           []string
	// awaited is the reason of an event that comes of no object's reconcile.
	awaited string

	text strings.Builder
}

// tell compares a story with the golden file that is named after the test.
func tell(t *testing.T, flags string, steps func(*story)) {
	t.Parallel()
	s := &story{Shop: shop.New(t, harness.New(t)), t: t, declared: map[string]*unstructured.Unstructured{}, reported: map[string]string{}}
	s.flags = append(strings.Fields(flags), "--watch-namespaces="+s.Name, "--cluster-name=here")
	steps(s)

	got := strings.NewReplacer(s.Name, "shop", s.Home, "credkeel-system", s.Account.Account, "111122223333").Replace(s.text.String())
	got = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllString(got, "<time>")
	got = regexp.MustCompile(`[0-9a-f]{2}(:[0-9a-f]{2}){9,}`).ReplaceAllString(got, "<serial>")
	path := filepath.Join("testdata", strings.TrimPrefix(t.Name(), "Test")+".golden")
	if *update {
		s.Must(os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	s.Must(err)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("%s differs; if that is meant, run this test with -update (-want +got):\n%s", path, diff)
	}
}

// use applies Backends.
func (s *story) use(backends ...*unstructured.Unstructured) {
	s.t.Helper()
	for _, backend := range backends {
		s.Put(backend)
	}
	s.backends = append(s.backends, backends...)
}

func (s *story) note(format string, args ...any) {
	s.given = append(s.given, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

func key(object *unstructured.Unstructured) string { return object.GetKind() + "/" + object.GetName() }

// declare writes or rewrites the manifest of an object such as User/orders.
func (s *story) declare(id, spec string) {
	s.t.Helper()
	s.note("%s: %s", id, spec)
	kind, name, _ := strings.Cut(id, "/")
	object := s.Object(kind, name, spec)
	if earlier := s.declared[key(object)]; earlier != nil {
		object.SetAnnotations(earlier.GetAnnotations())
	}
	s.declared[key(object)], s.edited = object, append(s.edited, object)
}

func (s *story) manifest(id string) *unstructured.Unstructured {
	s.t.Helper()
	object := s.declared[id]
	if object == nil {
		s.t.Fatalf("%s is not declared", id)
	}
	return object
}

func (s *story) annotate(id, name, value string) {
	s.t.Helper()
	s.note("%s is annotated %s=%s", id, name, value)
	object := s.manifest(id)
	s.Must(unstructured.SetNestedField(object.Object, value, "metadata", "annotations", name))
	s.edited = append(s.edited, object)
}

func (s *story) remove(ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		s.note("%s is deleted", id)
		s.deleted = append(s.deleted, s.manifest(id))
		delete(s.declared, id)
	}
}

// step ends a step.
func (s *story) step(title string) {
	s.t.Helper()
	if s.text.Len() > 0 {
		s.text.WriteString("\n")
	}
	fmt.Fprintf(&s.text, "=== %s\n", title)
	s.section("given", s.given)
	var objects []*unstructured.Unstructured
	for _, id := range slices.Sorted(maps.Keys(s.declared)) {
		objects = append(objects, s.declared[id])
	}
	if len(s.deleted) == 0 {
		s.section("credkeel plan", s.plan(objects))
	}
	s.section("events", s.reconcile(objects))
	s.section("status", s.news(objects))
	if len(s.deleted) > 0 {
		s.section("Secrets that stay", s.lastingSecrets())
	}
	s.edited, s.deleted, s.given, s.awaited = nil, nil, nil, ""
}

func (s *story) section(name string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(&s.text, "--- %s\n%s\n", name, strings.Join(lines, "\n"))
	}
}

func (s *story) plan(objects []*unstructured.Unstructured) []string {
	s.t.Helper()
	var input, stderr bytes.Buffer
	for _, object := range objects {
		manifest, err := yaml.Marshal(object)
		s.Must(err)
		fmt.Fprintf(&input, "---\n%s", manifest)
	}
	command := exec.CommandContext(s.Context(), s.Binary, append([]string{"plan", "--filename=-", "--operator-namespace=" + s.Home}, s.flags...)...)
	command.Env = []string{"HOME=" + s.t.TempDir(), "KUBECONFIG=" + s.Stack.Kubernetes.Kubeconfig, "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + s.Account.URL}
	command.Stdin, command.Stderr = &input, &stderr
	out, err := command.Output()
	if len(out) == 0 || err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.t.Fatalf("credkeel plan: %v\n%s", err, &stderr)
	}
	// With line numbers, a further object would change the text of all that follow it.
	text := regexp.MustCompile(` \([^()]*:\d+\)`).ReplaceAllString(string(out), "")
	return append(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return line == "" }), fmt.Sprint("exit code ", command.ProcessState.ExitCode()))
}

// reconcile applies the step's manifests, runs the operator until it has dealt with them, and returns its events.
func (s *story) reconcile(objects []*unstructured.Unstructured) []string {
	s.t.Helper()
	for _, object := range s.edited {
		s.Put(object)
	}
	for _, object := range s.deleted {
		s.Delete(object)
	}
	var earlier string
	if s.operator == nil {
		s.operator = s.Operator(harness.InNamespace(s.Home), harness.Flags(s.flags...), harness.Flags("--refresh-interval=1h"))
	} else {
		earlier = s.operator.Log()
		s.operator.Restart(harness.Flags(s.flags...))
	}
	for _, object := range s.deleted {
		s.WaitGone(object)
	}
	if s.awaited != "" {
		s.Eventually(func() error { return s.operator.Logged(s.awaited) })
	}
	s.Settle(s.operator, slices.Concat(s.backends, objects)...)
	s.operator.Stop()
	return events(strings.TrimPrefix(s.operator.Log(), earlier))
}

// events reads a log, which has every event at once, whereas Kubernetes gets them later. It leaves
// out those that repeat a Ready condition, of which a passing one may come and go.
func events(log string) []string {
	conditions := []string{
		corev1alpha1.ReasonSynced, corev1alpha1.ReasonDrifted, corev1alpha1.ReasonSuspended, corev1alpha1.ReasonNotFound, corev1alpha1.ReasonConflict,
		corev1alpha1.ReasonDenied, corev1alpha1.ReasonInvalidSpec, corev1alpha1.ReasonQuotaExceeded, corev1alpha1.ReasonBackendUnavailable,
	}
	byObject := map[string][]string{}
	for line := range strings.Lines(log) {
		var event struct{ Msg, Kind, Name, Message string }
		if json.Unmarshal([]byte(line), &event) == nil && event.Kind != "" && event.Message != "" && !slices.Contains(conditions, event.Msg) {
			id := event.Kind + "/" + event.Name
			byObject[id] = append(byObject[id], fmt.Sprintf("%s %s: %s", id, event.Msg, event.Message))
		}
	}
	var lines []string
	for _, id := range slices.Sorted(maps.Keys(byObject)) {
		for _, line := range byObject[id] {
			// A warning may be logged by each pass.
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// news returns the Ready conditions that have changed. An object is taken to start out Synced.
func (s *story) news(objects []*unstructured.Unstructured) (lines []string) {
	s.t.Helper()
	for _, object := range objects {
		ready, now := s.Ready(object), ""
		if ready.Reason != corev1alpha1.ReasonSynced {
			now = ": " + ready.Message
		}
		if s.reported[key(object)] != now {
			lines = append(lines, key(object)+" "+ready.Reason+now)
		}
		s.reported[key(object)] = now
	}
	return lines
}

// lastingSecrets names those that are not left to Kubernetes' garbage collector.
func (s *story) lastingSecrets() (names []string) {
	s.t.Helper()
	for _, secret := range s.Secrets() {
		orphaned := slices.ContainsFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool { return s.declared[owner.Kind+"/"+owner.Name] == nil })
		if !orphaned && secret.Name != "broker" {
			names = append(names, secret.Name)
		}
	}
	return names
}
