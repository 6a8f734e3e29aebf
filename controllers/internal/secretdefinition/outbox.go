package secretdefinition

import (
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// outbox holds credentials from their issue until they are on record and in their Secret, so that
// a late answer, a failed write or a wrong template issues no others. They are kept nowhere else.
type outbox struct {
	mu      sync.Mutex
	waiting map[client.ObjectKey]*credentials
	// awaited holds the definitions whose request to issue is under way.
	awaited map[client.ObjectKey]bool
}

func (o *outbox) get(key client.ObjectKey) (waiting *credentials, awaited bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.waiting[key], o.awaited[key]
}

func (o *outbox) await(key client.ObjectKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.awaited == nil {
		o.waiting, o.awaited = map[client.ObjectKey]*credentials{}, map[client.ObjectKey]bool{}
	}
	o.awaited[key] = true
}

// arrive ends the wait, with nil if nothing was issued.
func (o *outbox) arrive(key client.ObjectKey, c *credentials) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if delete(o.awaited, key); c != nil {
		o.waiting[key] = c
	}
}

// remove drops c, and not others that have arrived since.
func (o *outbox) remove(key client.ObjectKey, c *credentials) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting[key] == c {
		delete(o.waiting, key)
	}
}

func (o *outbox) keys() []client.ObjectKey {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Keys(o.waiting))
}
