package backend

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// gracePeriod is how long a client outlives its Backend or credentials. Deleting a namespace
	// deletes its objects in no order, and those that go later still need the client.
	gracePeriod = 10 * time.Minute
	// maxDeparted bounds the deleted Backends that are kept for a tenant, since no quota counts them.
	maxDeparted = 32
)

// departure is a deleted Backend in its grace period.
type departure struct {
	entry *entry
	timer *time.Timer
}

// depart starts a deleted Backend's grace period, and ends the oldest one of a tenant that has
// too many. The caller holds the mutex.
func (r *Registry) depart(e *entry) {
	e.gone.Store(true)
	namespace := e.key.Namespace
	kept := r.departed[namespace]
	if len(kept) >= maxDeparted && !r.shared(namespace) {
		// Closing waits for the entry's own lock, so it is left to the timer.
		kept[0].timer.Reset(0)
		kept = slices.Delete(kept, 0, 1)
	}
	kept = append(kept, departure{e, time.AfterFunc(gracePeriod, func() { r.dismiss(e) })})
	r.departed[namespace] = kept
}

func (r *Registry) dismiss(e *entry) {
	e.disconnect()
	r.mu.Lock()
	defer r.mu.Unlock()
	namespace := e.key.Namespace
	r.departed[namespace] = slices.DeleteFunc(r.departed[namespace], func(d departure) bool { return d.entry == e })
	if len(r.departed[namespace]) == 0 {
		delete(r.departed, namespace)
	}
}

// incarnations returns the Backend of that name and those that had it before, newest first.
func (r *Registry) incarnations(key client.ObjectKey) []*entry {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var found []*entry
	if e := r.entries[key]; e != nil {
		found = append(found, e)
	}
	for _, d := range slices.Backward(r.departed[key.Namespace]) {
		if d.entry.key == key {
			found = append(found, d.entry)
		}
	}
	return found
}
