package backend

import (
	"slices"
	"time"

	"github.com/credkeel/credkeel/providers/backendtype"
)

const (
	// gracePeriod is how long a client outlives its Backend or credentials. Deleting a namespace
	// deletes its objects in no order, and those that go later still need the client.
	gracePeriod = 10 * time.Minute
	// maxDeleted bounds the deleted Backends that are kept for a tenant, since no quota counts them.
	maxDeleted = 32
)

// keepDeleted starts a deleted Backend's grace period, and ends the oldest one of a tenant that has
// too many. The caller holds the mutex.
func (r *Registry) keepDeleted(b *liveBackend) {
	b.removed.Store(true)
	namespace := b.key.Namespace
	kept := r.deleted[namespace]
	if len(kept) >= maxDeleted && !r.isShared(namespace) {
		// Closing waits for the Backend's own lock, so it is left to the timer.
		kept[0].closeTimer.Reset(0)
		kept = slices.Delete(kept, 0, 1)
	}
	b.closeTimer = time.AfterFunc(gracePeriod, func() { r.closeDeleted(b) })
	r.deleted[namespace] = append(kept, b)
}

func (r *Registry) closeDeleted(b *liveBackend) {
	b.disconnect()
	r.dropRemovals(b)
	r.mu.Lock()
	defer r.mu.Unlock()
	namespace := b.key.Namespace
	r.deleted[namespace] = slices.DeleteFunc(r.deleted[namespace], func(other *liveBackend) bool { return other == b })
	if len(r.deleted[namespace]) == 0 {
		delete(r.deleted, namespace)
	}
}

// Last returns a binding to the client that served a request until its Backend or its
// credentials were deleted, or nil if that is no longer in memory. It grants nothing.
func (r *Registry) Last(request Request) *Binding {
	key, err := r.keyFor(request)
	if err != nil {
		return nil
	}
	r.mu.RLock()
	oldestFirst := slices.Concat(r.deleted[key.Namespace], []*liveBackend{r.backends[key]})
	r.mu.RUnlock()
	for _, b := range slices.Backward(oldestFirst) {
		if b == nil || b.key != key || !slices.Contains(backendtype.Of(&b.object.Load().Spec).Serves, request.Kind) {
			continue
		}
		if last := b.lastConnection(); last != nil {
			binding := r.bind(b, request)
			binding.connection = last
			return binding
		}
	}
	return nil
}
