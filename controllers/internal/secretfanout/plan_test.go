package secretfanout

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newTask(policy corev1alpha1.DeletionPolicy) *task {
	f := &fanout{ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: "pull"}}
	f.Spec.DeletionPolicy = policy
	owner := secret.Owner{Kind: secretsv1alpha1.GroupVersion.WithKind("SecretFanout"), Namespace: f.Namespace, Name: f.Name}
	return &task{pass: &pass{Object: f, Owner: owner}, want: secret.Want{Name: "pull", Policy: policy}}
}

// secretIn returns a Secret of nobody's, with annotations as pairs.
func secretIn(namespace, name, value string, annotations ...string) *corev1.Secret {
	s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Type: corev1.SecretTypeOpaque, Data: map[string][]byte{"k": []byte(value)}}
	for i := 0; i < len(annotations); i += 2 {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, annotations[i], annotations[i+1])
	}
	return s
}

func copyIn(namespace, name, value string, annotations ...string) *corev1.Secret {
	marks := []string{corev1alpha1.OwnerAnnotation, "SecretFanout/home/pull", "credkeel.io/written-as", namespace + "/" + name}
	return secretIn(namespace, name, value, append(marks, annotations...)...)
}

func wanted(namespace string, have *corev1.Secret, strays ...*corev1.Secret) place {
	return place{namespace: namespace, wanted: true, have: have, strays: strays}
}

func unwanted(stray *corev1.Secret) place {
	return place{namespace: stray.Namespace, strays: []*corev1.Secret{stray}}
}

// planned stands in for what a definition has observed.
type planned loop.Plan

func (p planned) Plan(time.Time) (loop.Plan, error) { return loop.Plan(p), nil }

func TestPlan(t *testing.T) {
	original := secretIn("home", "pull-original", "v1")
	changing := planned{Steps: []*loop.Step{{Text: "update the original", Secret: secretIn("home", "pull-original", "v2")}}}
	down := failure.New(corev1alpha1.ReasonBackendUnavailable, "the store is down")
	quota := failure.New(corev1alpha1.ReasonQuotaExceeded, "no room")
	frozen := copyIn("a", "pull", "edited")
	frozen.Immutable = new(true)
	held := frozen.DeepCopy()
	held.Finalizers = []string{"example.com/hold"}
	clone := copyIn("b", "pull", "v1")
	clone.Namespace = "a"

	for name, c := range map[string]struct {
		seen    observation
		policy  corev1alpha1.DeletionPolicy
		changes []string
		unmet   string
		wakeIn  time.Duration
		synced  int32
		failed  []string
	}{
		"all is as it should be": {seen: observation{places: []place{wanted("a", copyIn("a", "pull", "v1"))}}, synced: 1},
		"a new namespace, and an edited copy": {
			seen:    observation{places: []place{wanted("a", nil), wanted("b", copyIn("b", "pull", "edited")), wanted("c", copyIn("c", "pull", "v1"))}},
			changes: []string{`create Secret "pull" in namespace a`, `update Secret "pull" (change key k) in namespace b`}, synced: 1,
		},
		"a new value goes to the original first": {
			seen:    observation{sources: changing, places: []place{wanted("a", copyIn("a", "pull", "v1"))}},
			changes: []string{"update the original", `update Secret "pull" (change key k) in namespace a`},
		},
		"a value that is yet to be issued": {
			seen:    observation{sources: planned{Steps: []*loop.Step{{Text: "issue"}}}, places: []place{wanted("a", copyIn("a", "pull", "v1")), wanted("b", secretIn("b", "pull", "own"))}},
			changes: []string{"issue", `write Secret "pull" in namespace a`}, unmet: "Conflict", failed: []string{"b Conflict"},
		},
		"a namespace that stops matching": {
			seen:    observation{places: []place{unwanted(copyIn("a", "pull", "v1")), unwanted(copyIn("b", "pull", "v1", "credkeel.io/adopted", "true")), wanted("c", nil)}},
			changes: []string{`create Secret "pull" in namespace c`, `delete Secret "pull" in namespace a`, `release Secret "pull" in namespace b`},
		},
		"one that stops matching under Retain": {
			seen: observation{places: []place{unwanted(copyIn("a", "pull", "v1"))}}, policy: corev1alpha1.DeletionPolicyRetain,
			changes: []string{`release Secret "pull" in namespace a`},
		},
		"an earlier name stays where the new one is taken": {
			seen:    observation{places: []place{wanted("a", secretIn("a", "pull", "own"), copyIn("a", "old", "v1")), wanted("b", nil, copyIn("b", "old", "v1"))}},
			changes: []string{`create Secret "pull" in namespace b`, `delete Secret "old" in namespace b`}, unmet: "Conflict", failed: []string{"a Conflict"},
		},
		"a clone, a namesake's and another fanout's are not ours": {
			seen: observation{places: []place{
				wanted("a", clone),
				wanted("b", secretIn("b", "pull", "v1", corev1alpha1.OwnerAnnotation, "SecretFanout/pull")),
				wanted("c", copyIn("c", "pull", "v1", corev1alpha1.OwnerAnnotation, "SecretFanout/home/other")),
			}},
			unmet: "Conflict", failed: []string{"a Conflict", "b Conflict", "c Conflict"},
		},
		"an adoption that changes no content comes last": {
			seen: observation{places: []place{
				wanted("a", secretIn("a", "pull", "v1", corev1alpha1.AdoptAnnotation, "true")), wanted("b", secretIn("b", "pull", "own", corev1alpha1.AdoptAnnotation, "true")),
			}},
			changes: []string{`adopt Secret "pull" (change key k) in namespace b`, `adopt Secret "pull" (metadata) in namespace a`},
		},
		"a copy that was made immutable": {
			seen: observation{places: []place{wanted("a", frozen)}}, changes: []string{`replace Secret "pull" (change key k; make it mutable) in namespace a`},
		},
		"and given a finalizer": {
			seen:    observation{places: []place{wanted("a", held), wanted("b", nil)}},
			changes: []string{`create Secret "pull" in namespace b`}, unmet: "Conflict", failed: []string{"a Conflict"},
		},
		"a failed read of the store removes nothing, and the last original is copied": {
			seen:    observation{unread: down, places: []place{wanted("a", nil), unwanted(copyIn("b", "pull", "v1"))}},
			changes: []string{`create Secret "pull" in namespace a`}, unmet: "BackendUnavailable",
		},
		"a failed listing removes nothing": {
			seen:  observation{unlisted: failure.New(corev1alpha1.ReasonDenied, "no right"), places: []place{unwanted(copyIn("b", "pull", "v1"))}},
			unmet: "Denied", wakeIn: lookAgain,
		},
		"a write that has just failed waits, and one that failed earlier goes last": {
			seen: observation{places: []place{
				{namespace: "a", wanted: true, setback: secret.Setback{Err: quota, At: now.Add(-time.Minute), Backoff: 30 * time.Second}},
				{namespace: "b", wanted: true, setback: secret.Setback{Err: quota, At: now, Backoff: time.Second}},
				wanted("c", nil),
			}},
			changes: []string{`create Secret "pull" in namespace c`, `create Secret "pull" in namespace a`},
			unmet:   "QuotaExceeded", wakeIn: time.Second, failed: []string{"b QuotaExceeded"},
		},
		"a namespace that is not there is no failure": {
			seen: observation{places: []place{
				{namespace: "a", wanted: true, setback: secret.Setback{Err: apierrors.NewNotFound(corev1.Resource("namespaces"), "a"), At: now, Backoff: 30 * time.Second}},
			}},
			wakeIn: lookAgain,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.seen.task, c.seen.original = newTask(c.policy), original
			if c.seen.sources == nil {
				c.seen.sources = planned{}
			}
			plan, err := c.seen.Plan(now)
			if err != nil {
				t.Fatal(err)
			}
			plan.Report()
			var unmet string
			if plan.Unmet != nil {
				unmet = failure.Reason(plan.Unmet)
			}
			var wakeIn time.Duration
			if !plan.WakeAt.IsZero() {
				wakeIn = plan.WakeAt.Sub(now)
			}
			status := c.seen.pass.Object.Status
			var failed []string
			for _, f := range status.Failed {
				failed = append(failed, f.Namespace+" "+f.Reason)
			}
			if diff := cmp.Diff([]any{c.changes, c.unmet, c.wakeIn, c.synced, c.failed}, []any{plan.Changes(), unmet, wakeIn, status.Namespaces, failed}); diff != "" {
				t.Errorf("changes, unmet, wake, synced and failed (-want +got):\n%s", diff)
			}
		})
	}
}

func TestWithoutAnOriginalAFailedReadPlansNothing(t *testing.T) {
	down := errors.New("the store is down")
	plan, err := observation{task: newTask(""), unread: down, places: []place{wanted("a", nil), unwanted(copyIn("b", "pull", "v1"))}}.Plan(now)
	if !errors.Is(err, down) || len(plan.Steps) > 0 {
		t.Errorf("got %q and %v", plan.Changes(), err)
	}
}

func TestStatusNamesOnlyTheFirstFailures(t *testing.T) {
	seen := observation{task: newTask(""), sources: planned{}, original: secretIn("home", "pull-original", "v1")}
	for i := range 1000 {
		namespace := fmt.Sprintf("n%03d", i)
		seen.places = append(seen.places, wanted(namespace, secretIn(namespace, "pull", "own")))
	}
	plan, err := seen.Plan(now)
	if err != nil {
		t.Fatal(err)
	}
	plan.Report()
	if failed := seen.pass.Object.Status.Failed; len(failed) != maxFailed || failed[0].Namespace != "n000" {
		t.Errorf("status.failed is %v", failed)
	}
	const want = `namespace n000: Secret "pull" exists and was not made by this object; choose another name, or hand it over with the annotation credkeel.io/adopt=true` +
		` (also not up to date: n001, n002, n003, n004, n005, and 994 more)`
	if plan.Unmet.Error() != want {
		t.Errorf("the message is %q, want %q", plan.Unmet, want)
	}
}

func TestADeletionLeavesWhatWasAdoptedWithItsGeneratedValues(t *testing.T) {
	release := loop.Plan{Steps: []*loop.Step{{Text: "delete the generated values"}}}
	for policy, want := range map[corev1alpha1.DeletionPolicy][]string{
		"":                                {`delete Secret "pull" in namespace a`},
		corev1alpha1.DeletionPolicyDelete: {`delete Secret "pull" in namespace a`, `delete Secret "pull" in namespace b`, "delete the generated values"},
	} {
		places := []place{unwanted(copyIn("a", "pull", "v1")), unwanted(copyIn("b", "pull", "v1", "credkeel.io/adopted", "true"))}
		plan, err := leftovers{task: newTask(policy), places: places, release: release}.Plan(now)
		if diff := cmp.Diff(want, plan.Changes()); err != nil || diff != "" {
			t.Errorf("policy %q: %v (-want +got):\n%s", policy, err, diff)
		}
	}
}
