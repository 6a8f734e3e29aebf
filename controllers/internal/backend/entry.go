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

// entry is one Backend and its live connection.
type entry struct {
	registry *Registry
	key      client.ObjectKey
	scope    corev1alpha1.Scope
	// label names the Backend in metrics.
	label   string
	backend atomic.Pointer[corev1alpha1.Backend]
	gone    atomic.Bool
	// static holds the credentials of a backend given by flags.
	static map[string]string
	// lastUsed is when an object last asked for an implicit Backend. The registry's mutex guards it.
	lastUsed time.Time

	health health

	mu         sync.Mutex
	connection *connection
	// unusableSince is set while no connection can be made. The last one is kept for a while.
	unusableSince time.Time
}

func (r *Registry) newEntry(backend *corev1alpha1.Backend) *entry {
	e := &entry{registry: r, key: client.ObjectKeyFromObject(backend), scope: corev1alpha1.ScopeLocal}
	if e.label = e.key.String(); backend.Namespace == "" {
		e.scope, e.label = corev1alpha1.ScopeFlags, "flags:"+backend.Name
	} else if r.shared(backend.Namespace) {
		e.scope = corev1alpha1.ScopeShared
	}
	e.backend.Store(backend)
	return e
}

func (e *entry) String() string {
	if e.scope == corev1alpha1.ScopeFlags {
		return "the " + e.key.Name + " backend given by flags"
	}
	if kind, name, ok := strings.Cut(e.key.Name, ":"); ok {
		return "the reference to " + kind + " " + e.key.Namespace + "/" + name
	}
	return "Backend " + e.key.String()
}

func (e *entry) waiter() queue.Waiter { return queue.Waiter{Queue: e.registry.queue, Key: e.key} }

// connect returns the connection for a state of the Backend, replacing the one in use if the
// Backend or its credentials have changed.
func (e *entry) connect(ctx context.Context, backend *corev1alpha1.Backend) (*connection, error) {
	c, changed, err := e.refresh(ctx, backend)
	if changed && e.scope != corev1alpha1.ScopeFlags {
		e.waiter().Wake()
		e.registry.announce(backend)
	}
	return c, err
}

func (e *entry) refresh(ctx context.Context, backend *corev1alpha1.Backend) (c *connection, changed bool, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// Grants that were read from one state are never used with the connection of another.
	if latest := e.backend.Load(); e.gone.Load() || latest.UID != backend.UID || latest.Generation != backend.Generation {
		return nil, false, failure.ErrRaced
	}
	wasUsable := e.unusableSince.IsZero()
	want, err := e.readSettings(ctx, backend)
	if err == nil && (e.connection == nil || !reflect.DeepEqual(want, e.connection.settings)) {
		if c, err = e.newConnection(want); err == nil {
			changed = e.connection != nil
			e.connection.close()
			e.connection = c
		}
	}
	if err != nil {
		if wasUsable {
			e.unusableSince = time.Now()
		}
		return nil, wasUsable, err
	}
	e.unusableSince = time.Time{}
	return e.connection, changed || !wasUsable, nil
}

func (e *entry) last() *connection {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.connection
}

// tidy closes the clients that nothing will use again.
func (e *entry) tidy() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.unusableSince.IsZero() && time.Since(e.unusableSince) > gracePeriod {
		e.connection.close()
		e.connection = nil
	}
	if e.connection != nil {
		e.connection.closeIdleTenants()
	}
}

func (e *entry) disconnect() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.connection.close()
	e.connection = nil
}

// missingLoginError means that a Secret, Service or ServiceAccount which a Backend logs in through does not exist.
type missingLoginError struct{ error }

func (e missingLoginError) Unwrap() error { return e.error }

// Gone reports whether err means that a Backend or its credentials do not exist.
func Gone(err error) bool {
	return err != nil && (errors.As(err, new(missingLoginError)) || failure.Reason(err) == corev1alpha1.ReasonBackendNotFound)
}
