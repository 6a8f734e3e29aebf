package restart

import (
	"maps"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

func noted(value string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{pendingAnnotation: value}}}
}

func TestARestartWhenDueCoversEveryChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		var owed pending
		for _, pause := range rapid.SliceOfN(rapid.Int64Range(0, int64(2*gather)), 1, 20).Draw(t, "pauses") {
			now = now.Add(time.Duration(pause))
			read, sound := new(Restarter).pendingOn(noted(owed.add(now).String()), now)
			if owed = read; !sound || !owed.last.Equal(now) {
				t.Fatalf("the change at %v is read back as %v", now, owed)
			}
			due := owed.due()
			if !owed.coveredBy(due, due) || owed.coveredBy(now, due) || due.Sub(owed.first) > gather+skew {
				t.Fatalf("%v is due at %v", owed, due)
			}
			if owed.coveredBy(due.Add(time.Hour), due) {
				t.Fatal("a restart in the future counts")
			}
		}
	})
}

func TestAnUndatedOrSpoiledNoteStillOwesARestart(t *testing.T) {
	for _, value := range []string{undated, "2020-01-01T00:00:00Z", "2020-01-01T00:00:00Z/2999-01-01T00:00:00Z", "2020-01-02T00:00:00Z/2020-01-01T00:00:00Z"} {
		if owed, sound := new(Restarter).pendingOn(noted(value), time.Now()); sound || !owed.owed() {
			t.Errorf("%q is read as %v, sound %v", value, owed, sound)
		}
	}
}

func TestRolledOut(t *testing.T) {
	meta, two := metav1.ObjectMeta{Generation: 2}, new(int32(2))
	for name, tc := range map[string]struct {
		observed                  int64
		total, updated, available int32
		want                      bool
	}{
		"finished":               {2, 2, 2, 2, true},
		"not yet seen":           {1, 2, 2, 2, false},
		"half way":               {2, 2, 1, 2, false},
		"a new pod is not ready": {2, 2, 2, 1, false},
	} {
		deployment := deploymentRolledOut(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: two},
			Status: appsv1.DeploymentStatus{ObservedGeneration: tc.observed, Replicas: tc.total, UpdatedReplicas: tc.updated, AvailableReplicas: tc.available}})
		set := statefulSetRolledOut(&appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: two},
			Status: appsv1.StatefulSetStatus{ObservedGeneration: tc.observed, Replicas: tc.total, UpdatedReplicas: tc.updated, ReadyReplicas: tc.available}})
		daemons := daemonSetRolledOut(&appsv1.DaemonSet{ObjectMeta: meta,
			Status: appsv1.DaemonSetStatus{ObservedGeneration: tc.observed, DesiredNumberScheduled: tc.total, UpdatedNumberScheduled: tc.updated, NumberAvailable: tc.available}})
		if deployment != tc.want || set != tc.want || daemons != tc.want {
			t.Errorf("%s: got %v, %v and %v, want %v", name, deployment, set, daemons, tc.want)
		}
	}
	for name, status := range map[string]appsv1.DeploymentStatus{
		"an old pod is left":        {ObservedGeneration: 2, Replicas: 3, UpdatedReplicas: 2, AvailableReplicas: 3},
		"an old pod is terminating": {ObservedGeneration: 2, Replicas: 2, UpdatedReplicas: 2, AvailableReplicas: 2, TerminatingReplicas: new(int32(1))},
	} {
		if deploymentRolledOut(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: two}, Status: status}) {
			t.Errorf("%s, and the rollout counts as finished", name)
		}
	}
}

func TestANoteWithAnotherSuffixIsSomeoneElses(t *testing.T) {
	secret := noted(undated)
	if owed, _ := (&Restarter{NoteSuffix: ".a"}).pendingOn(secret, time.Now()); owed.owed() {
		t.Error("the note without a suffix counts for .a")
	}
	secret.Annotations = map[string]string{pendingAnnotation + ".a": undated}
	if owed, _ := (&Restarter{NoteSuffix: ".a"}).pendingOn(secret, time.Now()); !owed.owed() {
		t.Error("its own note does not count")
	}
}

func TestARolloutHasFinished(t *testing.T) {
	const asked, earlier = "2026-01-01T00:00:09Z", "2026-01-01T00:00:00Z"
	for name, tc := range map[string]struct {
		restartAt, restartedAt    any
		observed                  string
		total, updated, available int
		want                      bool
	}{
		"restarted":              {asked, asked, "2", 2, 2, 2, true},
		"never asked to":         {nil, nil, "2", 2, 2, 2, true},
		"not yet seen":           {asked, asked, "1", 2, 2, 2, false},
		"evicting":               {asked, nil, "2", 2, 2, 2, false},
		"only an earlier one":    {asked, earlier, "2", 2, 2, 2, false},
		"a new pod is not ready": {asked, asked, "2", 2, 2, 1, false},
		"a paused canary":        {asked, asked, "2", 2, 1, 2, false},
		"blue is still up":       {asked, asked, "2", 4, 2, 4, false},
	} {
		w := emptyRollout()
		maps.Copy(w.object.(*unstructured.Unstructured).Object, map[string]any{
			"metadata": map[string]any{"generation": 2},
			"spec":     map[string]any{"replicas": 2, "restartAt": tc.restartAt},
			"status": map[string]any{
				"observedGeneration": tc.observed, "restartedAt": tc.restartedAt, "replicas": tc.total, "updatedReplicas": tc.updated, "availableReplicas": tc.available,
			},
		})
		if got := w.rolledOut(); got != tc.want {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
