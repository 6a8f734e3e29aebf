package backend

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/rabbitref"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// Request holds all that decides which Backend an object uses.
type Request struct {
	Kind      corev1alpha1.Kind
	Namespace string
	Ref       *corev1alpha1.BackendRef
	// Pin comes from status, which a tenant may be able to write. It can therefore only
	// choose among the Backends that Ref could have named.
	Pin *corev1alpha1.BackendPin

	// crossNamespace is the target of a reference into another namespace, which Resolve turns into a Ref.
	crossNamespace *rabbitref.Target
}

// RequestFor returns the request of an object that is served as kind.
func RequestFor(kind corev1alpha1.Kind, object corev1alpha1.Object) Request {
	request := Request{Kind: kind, Namespace: object.GetNamespace(), Ref: object.SyncSpec().BackendRef, Pin: object.SyncStatus().Backend}
	if target, ok := rabbitref.OfObject(object); ok && target.Key.Namespace != request.Namespace {
		request.crossNamespace = new(target)
	} else if ok {
		request.Ref = &corev1alpha1.BackendRef{Name: target.BackendName(request.Namespace), Scope: corev1alpha1.ScopeLocal}
	}
	return request
}

// Pinned returns the request for the Backend that the object last used, whatever it names now.
func (q Request) Pinned() Request {
	if q.Pin != nil {
		q.Ref, q.crossNamespace = nil, nil
		if q.Pin.Scope != corev1alpha1.ScopeFlags && !q.Pin.Default {
			q.Ref = &corev1alpha1.BackendRef{Name: q.Pin.Name, Scope: q.Pin.Scope}
		}
	}
	return q
}

// Resolve returns the Backend for a request, and what it grants. It makes no request to the backend.
func (r *Registry) Resolve(ctx context.Context, request Request) (*Binding, error) {
	// A direct reference is checked again on each use, since the target may have been closed to it.
	if target := cmp.Or(r.directTarget(request.Ref), request.crossNamespace); target != nil {
		ref, err := r.refFor(ctx, request, *target)
		if err != nil {
			return nil, err
		}
		request.Ref, request.crossNamespace = ref, nil
	}
	b, err := r.find(request)
	if err != nil {
		return nil, err
	}
	binding := r.bind(b, request)
	backend := binding.object
	if t := backendtype.Of(&backend.Spec); !slices.Contains(t.Serves, request.Kind) {
		if t.PerTenant() {
			return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "%s logs in as each tenant, so it serves secrets alone and cannot serve a %s; name another", b, request.Kind)
		}
		return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "%s is of type %s, which cannot serve a %s; name another", b, t.Name, request.Kind)
	}
	if binding.Pin.Scope == corev1alpha1.ScopeFlags {
		binding.Grants = grant.ForFlags()
		return binding, nil
	}
	if binding.Pin.Scope != corev1alpha1.ScopeShared || r.isShared(request.Namespace) {
		binding.Grants = grant.All()
		return binding, nil
	}
	var labels map[string]string
	if grant.UsesLabels(&backend.Spec) {
		// Where labels can never be seen, the Backend's status says so, and grants by name still hold.
		if labels, err = r.config.Scope.Labels(ctx, request.Namespace); err != nil && !errors.Is(err, scope.ErrNoLabels) {
			return nil, err
		}
	}
	binding.Grants = grant.For(backend, request.Namespace, labels)
	return binding, nil
}

// PinnedLabel is Binding.Label for a request that cannot be resolved. It is empty unless the
// request names the Backend that the object last used.
func (r *Registry) PinnedLabel(request Request) string {
	key, err := r.keyFor(request)
	if pinned, _ := r.keyFor(request.Pinned()); err != nil || request.Pin == nil || key != pinned || key.Namespace == "" {
		return ""
	}
	return key.String()
}

// Place says where a request waits for a worker.
func (r *Registry) Place(request Request) queue.Place {
	if request.crossNamespace != nil {
		request = request.Pinned()
	}
	switch key, err := r.keyFor(request); {
	case err == nil && key.Namespace == "":
		return queue.Place{Pool: "/flags", Lane: request.Namespace}
	case err == nil && (r.lookup(key) != nil || rabbitref.IsBackendName(key.Name)):
		return r.placeOf(key, request.Namespace)
	default:
		// Its Backend is not known yet, so it may use only its own namespace's workers.
		return queue.Place{Pool: request.Namespace}
	}
}

// placeOf gives a shared Backend a pool in which namespaces take turns. A namespace's local
// Backends share one pool, so that making more of them wins no more workers.
func (r *Registry) placeOf(key client.ObjectKey, namespace string) queue.Place {
	if r.isShared(key.Namespace) {
		return queue.Place{Pool: key.String(), Lane: namespace}
	}
	return queue.Place{Pool: key.Namespace, Lane: key.Name}
}

func (r *Registry) find(request Request) (*liveBackend, error) {
	key, err := r.keyFor(request)
	if err != nil {
		return nil, err
	}
	if key.Namespace == "" {
		return r.flags[request.Kind], nil
	}
	if rabbitref.IsBackendName(key.Name) {
		return r.inMemoryBackend(key), nil
	}
	if b := r.lookup(key); b != nil {
		return b, nil
	}
	advice := "create it, or correct spec.backendRef and its scope"
	if request.Ref == nil {
		advice = "this object is pinned to it, so restore it, or name another in spec.backendRef"
	}
	return nil, failure.New(corev1alpha1.ReasonBackendNotFound, "Backend %s does not exist; %s", key, advice)
}

// keyFor names the Backend for a request. The flag backend has no namespace.
func (r *Registry) keyFor(request Request) (client.ObjectKey, error) {
	shared := func(name string) client.ObjectKey {
		return client.ObjectKey{Namespace: r.config.Scope.OperatorNamespace(), Name: name}
	}
	switch ref, pin, direct := request.Ref, request.Pin, r.directTarget(request.Ref); {
	case direct != nil:
		return client.ObjectKey{Namespace: direct.Key.Namespace, Name: direct.BackendName(direct.Key.Namespace)}, nil
	case ref != nil && ref.Scope == corev1alpha1.ScopeLocal:
		return client.ObjectKey{Namespace: request.Namespace, Name: ref.Name}, nil
	case request.crossNamespace != nil, ref != nil && rabbitref.IsBackendName(ref.Name), ref == nil && pin != nil && pin.Default && rabbitref.IsBackendName(pin.Name):
		// As a shared name, "Secret:x" would let a tenant log in with any Secret in the operator's namespace.
		return client.ObjectKey{}, failure.New(corev1alpha1.ReasonBackendNotFound, "there is no such shared Backend; correct spec.backendRef")
	case ref != nil:
		return shared(ref.Name), nil
	case pin != nil && pin.Default && pin.Scope == corev1alpha1.ScopeShared:
		return shared(pin.Name), nil
	}
	switch defaults := r.defaultsFor(request.Kind); {
	case len(defaults) == 1:
		return shared(defaults[0]), nil
	case len(defaults) > 1:
		return client.ObjectKey{}, failure.New(corev1alpha1.ReasonConflict,
			"the shared Backends %s all claim to be the default for %s; name one in spec.backendRef, or have all but one drop it from defaultFor",
			strings.Join(defaults, ", "), request.Kind)
	case r.flags[request.Kind] != nil:
		return r.flags[request.Kind].key, nil
	default:
		return client.ObjectKey{}, failure.New(corev1alpha1.ReasonBackendNotFound,
			"no Backend in namespace %s is the default for %s, and the operator's flags give none; name one in spec.backendRef",
			r.config.Scope.OperatorNamespace(), request.Kind)
	}
}
