package secret

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/queue"
)

func TestARingIsFoundByEachMemberUntilItOpens(t *testing.T) {
	tracker := &Tracker{uses: map[queue.Waiter][]*use{}, flows: flows{caught: map[queue.Waiter]bool{}}}
	waiter := func(namespace string) queue.Waiter {
		return queue.Waiter{Key: queue.Key{Namespace: namespace, Name: "x"}}
	}
	// pass has the object x of a namespace read one Secret, or with no annotation none.
	pass := func(kind, namespace, from, annotation, value string) (ring bool, freed []queue.Waiter) {
		s := tracker.Begin(waiter(namespace), namespace, false)
		if annotation != "" {
			source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: from, Annotations: map[string]string{annotation: value}}}
			ring = s.TakeFrom(Owner{Kind: schema.GroupVersionKind{Kind: kind}, Namespace: namespace, Name: "x"}, source) != nil
		}
		return ring, tracker.flows.settle(s)
	}
	const owner, definition = corev1alpha1.OwnerAnnotation, "SecretDefinition"
	for i, step := range []struct {
		kind, namespace, from, annotation, value string
		ring                                     bool
		freed                                    []queue.Waiter
	}{
		{definition, "a", "a", owner, "SecretFanout/home/x", false, nil},
		{definition, "b", "a", keyOwnersAnnotation, `{"SecretDefinition/x":["key"]}`, false, nil},
		{"SecretFanout", "home", "b", owner, "SecretDefinition/x", true, nil},
		{definition, "downstream", "b", owner, "SecretDefinition/x", false, nil},
		{definition, "a", "a", owner, "SecretFanout/home/x", true, nil},
		{definition, "a", "", "", "", false, []queue.Waiter{waiter("home")}},
		{"SecretFanout", "home", "b", owner, "SecretDefinition/x", false, nil},
	} {
		if ring, freed := pass(step.kind, step.namespace, step.from, step.annotation, step.value); ring != step.ring || !slices.Equal(freed, step.freed) {
			t.Errorf("step %d: got ring %t and woke %v; want %t and %v", i, ring, freed, step.ring, step.freed)
		}
	}
	for _, namespace := range []string{"b", "home", "downstream"} {
		tracker.Forget(waiter(namespace))
	}
	if f := &tracker.flows; len(f.caught)+len(f.reads.keys)+len(f.reads.waiters)+len(f.writes.keys)+len(f.writes.waiters) > 0 {
		t.Errorf("left behind: %v, %v, %v", f.caught, f.reads, f.writes)
	}
}
