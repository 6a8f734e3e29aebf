package backend

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/queue"
)

// liveBackend is what the operator holds for one Backend: its latest state and its connection.
type liveBackend struct {
	registry *Registry
	key      client.ObjectKey
	scope    corev1alpha1.Scope
	// label names the Backend in metrics.
	label  string
	object atomic.Pointer[corev1alpha1.Backend]
	// removed is set once the registry lists it no more. It then makes no new connection and no metric.
	removed atomic.Bool
	// closeTimer ends the grace period of a deleted Backend.
	closeTimer *time.Timer
	// flagCredentials is set for a backend given by flags.
	flagCredentials map[string]string
	// lastUsed is when an object last asked for an in-memory Backend. The registry's mutex guards it.
	lastUsed time.Time

	health health

	mu         sync.Mutex
	connection *connection
	// unusableSince is set while no connection can be made. The last one is kept for gracePeriod.
	unusableSince time.Time
}

func (r *Registry) newLiveBackend(backend *corev1alpha1.Backend) *liveBackend {
	b := &liveBackend{registry: r, key: client.ObjectKeyFromObject(backend), scope: corev1alpha1.ScopeLocal}
	if b.label = b.key.String(); backend.Namespace == "" {
		b.scope, b.label = corev1alpha1.ScopeFlags, "flags:"+backend.Name
	} else if r.isShared(backend.Namespace) {
		b.scope = corev1alpha1.ScopeShared
	}
	b.object.Store(backend)
	return b
}

func (b *liveBackend) String() string {
	if b.scope == corev1alpha1.ScopeFlags {
		return "the " + b.key.Name + " backend given by flags"
	}
	if kind, name, ok := strings.Cut(b.key.Name, ":"); ok {
		return "the reference to " + kind + " " + b.key.Namespace + "/" + name
	}
	return "Backend " + b.key.String()
}

func (b *liveBackend) waiter() queue.Waiter { return queue.Waiter{Queue: b.registry.queue, Key: b.key} }

// connect returns the connection for a state of the Backend, replacing the one in use if the
// Backend or its credentials have changed.
func (b *liveBackend) connect(ctx context.Context, backend *corev1alpha1.Backend) (*connection, error) {
	c, changed, err := b.refresh(ctx, backend)
	if changed && b.scope != corev1alpha1.ScopeFlags {
		b.waiter().Wake()
		b.registry.notify(b.key, backend.Spec.DefaultFor)
	}
	return c, err
}

// refresh also reports a change when the Backend becomes unusable, or usable again.
func (b *liveBackend) refresh(ctx context.Context, backend *corev1alpha1.Backend) (c *connection, changed bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// The caller has read grants from this state, which must not be used with a newer connection.
	if latest := b.object.Load(); b.removed.Load() || latest.UID != backend.UID || latest.Generation != backend.Generation {
		return nil, false, failure.ErrRaced
	}
	wasUsable := b.unusableSince.IsZero()
	want, err := b.readSettings(ctx, backend)
	if err == nil && (b.connection == nil || !reflect.DeepEqual(want, b.connection.settings)) {
		if c, err = b.newConnection(want); err == nil {
			changed = b.connection != nil
			b.connection.close()
			b.connection = c
		}
	}
	if err != nil {
		if wasUsable {
			b.unusableSince = time.Now()
		}
		return nil, wasUsable, err
	}
	b.unusableSince = time.Time{}
	return b.connection, changed || !wasUsable, nil
}

func (b *liveBackend) lastConnection() *connection {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.connection
}

// closeUnused closes the clients that nothing will use again.
func (b *liveBackend) closeUnused() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.unusableSince.IsZero() && time.Since(b.unusableSince) > gracePeriod {
		b.connection.close()
		b.connection = nil
	} else if b.connection != nil {
		b.connection.closeIdleTenants()
	}
}

func (b *liveBackend) disconnect() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.connection.close()
	b.connection = nil
}

// Gone reports whether err means that a Backend or its credentials do not exist.
func Gone(err error) bool {
	return err != nil && (errors.As(err, new(failure.MissingLogin)) || failure.Reason(err) == corev1alpha1.ReasonBackendNotFound)
}
