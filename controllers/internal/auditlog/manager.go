package auditlog

import (
	"encoding/json"
	"slices"
	"sync"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SpecManagers returns all that a cache need keep of managedFields: the name and time of each
// manager that owns a part of the spec. Given its own result, it returns the same.
func SpecManagers(entries []metav1.ManagedFieldsEntry) (kept []metav1.ManagedFieldsEntry) {
	for _, entry := range entries {
		if entry.Subresource == "" && (entry.FieldsV1 == nil || ownsSpec(entry.FieldsV1)) {
			kept = append(kept, metav1.ManagedFieldsEntry{Manager: unique.Make(entry.Manager).Value(), Time: entry.Time})
		}
	}
	return kept
}

func ownsSpec(fields *metav1.FieldsV1) bool {
	var top struct {
		Spec *struct{} `json:"f:spec"`
	}
	return json.Unmarshal(fields.GetRawBytes(), &top) == nil && top.Spec != nil
}

// managers knows who last changed each spec. That is usually the manager with the latest time. But
// that time also moves with a label, and not with the removal of a field, and it counts in seconds.
// So edits are followed, and the few objects are remembered whose times mislead.
type managers struct {
	mu         sync.Mutex
	exceptions map[types.UID]exception
}

type exception struct {
	generation int64
	manager    string
}

// Follow is told of each change to an object. before is nil for a new one, and after for one that is gone.
func (m *managers) Follow(before, after metav1.Object) {
	if before == nil {
		return
	}
	var manager string
	misleads := false
	if after != nil && after.GetUID() == before.GetUID() {
		manager = m.managerAfter(before, after)
		misleads = manager != latest(SpecManagers(after.GetManagedFields()))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !misleads {
		delete(m.exceptions, before.GetUID())
		return
	}
	if m.exceptions == nil {
		m.exceptions = map[types.UID]exception{}
	}
	m.exceptions[after.GetUID()] = exception{after.GetGeneration(), manager}
}

func (m *managers) managerAfter(before, after metav1.Object) string {
	edits := after.GetGeneration() - before.GetGeneration()
	if before.GetDeletionTimestamp() == nil && after.GetDeletionTimestamp() != nil {
		edits-- // A deletion raises the generation too.
	}
	if edits <= 0 {
		return m.managerOf(before)
	}
	earlier := SpecManagers(before.GetManagedFields())
	return latest(slices.DeleteFunc(SpecManagers(after.GetManagedFields()), func(entry metav1.ManagedFieldsEntry) bool {
		return slices.ContainsFunc(earlier, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == entry.Manager && e.Time.Equal(entry.Time) })
	}))
}

// managerOf returns "" if the API server's records do not tell.
func (m *managers) managerOf(object metav1.Object) string {
	m.mu.Lock()
	known, ok := m.exceptions[object.GetUID()]
	m.mu.Unlock()
	if ok && known.generation == object.GetGeneration() {
		return known.manager
	}
	return latest(SpecManagers(object.GetManagedFields()))
}

// latest returns the manager with the latest time, or "" if several share it.
func latest(entries []metav1.ManagedFieldsEntry) (manager string) {
	var at *metav1.Time
	for _, entry := range entries {
		switch {
		case entry.Time == nil:
		case at == nil || at.Before(entry.Time):
			manager, at = entry.Manager, entry.Time
		case at.Equal(entry.Time) && entry.Manager != manager:
			manager = ""
		}
	}
	return manager
}
