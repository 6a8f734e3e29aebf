package backend

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/rabbitref"
)

// An object may give a rabbitmqClusterReference in place of a backendRef. In its own namespace,
// that stands for a local Backend which exists only in memory. Into another namespace it needs a
// shared Backend for the same broker, whose credentials and grants then apply. Failing that, and
// only with Config.DirectReferences, it uses the other namespace's in-memory Backend.

// inMemoryBackend returns the Backend that stands for a reference, and makes it on first use.
func (r *Registry) inMemoryBackend(key client.ObjectKey) *liveBackend {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.backends[key]
	if b == nil {
		b = r.newLiveBackend(rabbitref.Backend(key))
		b.scope = corev1alpha1.ScopeLocal
		r.backends[key] = b
		r.queue.Add(key, queue.Routine)
	}
	b.lastUsed = time.Now()
	return b
}

// dropIfUnused drops an in-memory Backend that nothing has asked for, sooner if it does not work.
func (r *Registry) dropIfUnused(b *liveBackend) bool {
	idleTime := TenantIdleTime
	if b.lastConnection() == nil {
		idleTime = gracePeriod
	}
	r.mu.Lock()
	unused := rabbitref.IsBackendName(b.key.Name) && time.Since(b.lastUsed) > idleTime
	if unused {
		delete(r.backends, b.key)
		b.removed.Store(true)
	}
	r.mu.Unlock()
	if unused {
		b.disconnect()
	}
	return unused
}

// directTarget returns the target of a ref to another namespace's in-memory Backend, or else nil.
func (r *Registry) directTarget(ref *corev1alpha1.BackendRef) *rabbitref.Target {
	if r.config.DirectReferences && ref != nil && ref.Scope == corev1alpha1.ScopeLocal {
		if target, ok := rabbitref.InOtherNamespace(ref.Name); ok {
			return new(target)
		}
	}
	return nil
}

// refFor returns the Backend through which a request reaches a target in another namespace.
func (r *Registry) refFor(ctx context.Context, request Request, target rabbitref.Target) (*corev1alpha1.BackendRef, error) {
	shared := map[*corev1alpha1.Backend]*liveBackend{}
	for _, b := range r.all() {
		if b.scope == corev1alpha1.ScopeShared {
			shared[b.object.Load()] = b
		}
	}
	names, err := r.targets.SharedBackends(ctx, target, request.Namespace, slices.Collect(maps.Keys(shared)), func(backend *corev1alpha1.Backend) *corev1alpha1.RabbitMQ {
		if last := shared[backend].lastConnection(); last != nil {
			return last.settings.spec.RabbitMQ
		}
		return nil
	})
	switch pin := request.Pin; {
	case err != nil:
		return nil, err
	case pin != nil && pin.Scope == corev1alpha1.ScopeShared && slices.Contains(names, pin.Name):
		return &corev1alpha1.BackendRef{Name: pin.Name, Scope: corev1alpha1.ScopeShared}, nil
	case len(names) == 1:
		return &corev1alpha1.BackendRef{Name: names[0], Scope: corev1alpha1.ScopeShared}, nil
	case len(names) > 1:
		return nil, failure.New(corev1alpha1.ReasonConflict,
			"the shared Backends %s all lead to that broker; ask their administrators to keep one, or name one in spec.backendRef if the kind has that", strings.Join(names, ", "))
	case r.config.DirectReferences:
		_, err := r.targets.CheckOpen(ctx, target, request.Namespace)
		return &corev1alpha1.BackendRef{Name: target.BackendName(request.Namespace), Scope: corev1alpha1.ScopeLocal}, err
	default:
		return nil, failure.New(corev1alpha1.ReasonBackendNotFound,
			"spec.rabbitmqClusterReference leads to namespace %s, which takes a shared Backend for that broker, and namespace %s has none; ask its administrators for one with a grant",
			target.Key.Namespace, r.config.Scope.OperatorNamespace())
	}
}
