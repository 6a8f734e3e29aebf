package secretdefinition

import (
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// outbox holds credentials from their issue until they are in their Secret, so that a failed
// write or a wrong template issues no others. They are kept nowhere else.
type outbox struct {
	mu      sync.Mutex
	waiting map[client.ObjectKey]*credentials
}

func (o *outbox) get(key client.ObjectKey) *credentials {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.waiting[key]
}

func (o *outbox) put(key client.ObjectKey, c *credentials) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == nil {
		o.waiting = map[client.ObjectKey]*credentials{}
	}
	o.waiting[key] = c
}

func (o *outbox) remove(key client.ObjectKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.waiting, key)
}

func (o *outbox) keys() []client.ObjectKey {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Keys(o.waiting))
}
