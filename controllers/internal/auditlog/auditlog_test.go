package auditlog

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	spec   = `{"f:spec":{"f:tags":{}}}`
	labels = `{"f:metadata":{"f:labels":{"f:spec":{}}}}`
)

func entry(manager string, second int64, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: manager, Time: new(metav1.Unix(second, 0)), FieldsV1: metav1.NewFieldsV1(fields)}
}

func state(generation int64, entries ...metav1.ManagedFieldsEntry) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Namespace: "shop", Name: "orders", UID: "1", Generation: generation, ManagedFields: entries}
}

func TestWhoLastChangedTheSpec(t *testing.T) {
	argo, alice := entry("argo", 1, spec), entry("alice", 2, spec)
	status := entry("credkeel", 9, spec)
	status.Subresource = "status"
	deleted := state(3, argo, alice)
	deleted.DeletionTimestamp = new(metav1.NewTime(time.Now()))
	for _, c := range []struct {
		why     string
		history []*metav1.ObjectMeta
		want    string
	}{
		{"the latest, of an object that is first seen", []*metav1.ObjectMeta{state(2, alice, argo)}, "alice"},
		{"not status, nor a label of any name", []*metav1.ObjectMeta{state(1, argo, status, entry("bob", 9, labels))}, "argo"},
		{"not a label from an earlier manager of the spec", []*metav1.ObjectMeta{state(2, argo, alice), state(2, entry("argo", 3, spec), alice), state(2, entry("argo", 4, spec), alice)}, "alice"},
		{"that manager's next edit", []*metav1.ObjectMeta{state(2, argo, alice), state(2, entry("argo", 3, spec), alice), state(3, entry("argo", 4, spec), alice)}, "argo"},
		{"an edit in the same second", []*metav1.ObjectMeta{state(1, argo), state(2, argo, entry("bob", 1, spec))}, "bob"},
		{"nobody, if that edit was not seen", []*metav1.ObjectMeta{state(2, argo, entry("bob", 1, spec))}, ""},
		{"nobody, for a removal that left no entry", []*metav1.ObjectMeta{state(1, argo), state(2, argo)}, ""},
		{"a deletion is no edit", []*metav1.ObjectMeta{state(2, argo, alice), deleted}, "alice"},
	} {
		t.Run(c.why, func(t *testing.T) {
			var m managers
			var before metav1.Object
			for _, after := range c.history {
				cached := *after
				cached.ManagedFields = SpecManagers(after.ManagedFields)
				m.Follow(before, &cached)
				before = &cached
			}
			if cached, read := m.managerOf(before), m.managerOf(c.history[len(c.history)-1]); cached != c.want || read != c.want {
				t.Errorf("got %q from the cache and %q from the API server, want %q", cached, read, c.want)
			}
			if m.Follow(before, nil); len(m.exceptions) > 0 {
				t.Errorf("an object that is gone is remembered: %v", m.exceptions)
			}
		})
	}
}

func TestALineHoldsATenantsTextAsText(t *testing.T) {
	var got map[string]any
	log := Log{To: funcr.NewJSON(func(line string) {
		if err := json.Unmarshal([]byte(line), &got); err != nil {
			t.Error(err)
		}
	}, funcr.Options{})}
	log.Record(Change{Kind: "User", Object: state(2, entry("a\x1b[2J\"", 1, spec)), Backend: "system/broker", Step: "add\ntag", Cause: Edit})
	want := map[string]any{
		"logger": "audit", "level": 0.0, "msg": "Changed", "kind": "User", "namespace": "shop", "name": "orders",
		"generation": 2.0, "manager": `a [2J"`, "backend": "system/broker", "step": "add tag", "cause": "edit",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
