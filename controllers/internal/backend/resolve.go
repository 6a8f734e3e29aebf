package backend

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// Request is what an object's Backend is worked out from.
type Request struct {
	Kind      corev1alpha1.Kind
	Namespace string
	Ref       *corev1alpha1.BackendRef
	// Pin comes from status, which a tenant may be able to write. It can therefore only
	// choose among the Backends that Ref could have named.
	Pin *corev1alpha1.BackendPin

	// foreign is a rabbitmqClusterReference into another namespace, which Resolve turns into a Ref.
	foreign *brokerv1alpha1.RabbitmqClusterReference
}

// RequestFor returns the request of an object that is served as kind.
func RequestFor(kind corev1alpha1.Kind, object corev1alpha1.Object) Request {
	request := Request{Kind: kind, Namespace: object.GetNamespace(), Ref: object.SyncSpec().BackendRef, Pin: object.SyncStatus().Backend}
	return request.withReference(object)
}

// Pinned returns the request for the Backend that the object last used, whatever it names now.
func (q Request) Pinned() Request {
	if q.Pin != nil {
		q.Ref, q.foreign = nil, nil
		if q.Pin.Scope != corev1alpha1.ScopeFlags && !q.Pin.Default {
			q.Ref = &corev1alpha1.BackendRef{Name: q.Pin.Name, Scope: q.Pin.Scope}
		}
	}
	return q
}

// Resolve returns the Backend for a request, and what it grants. It makes no request to the backend.
func (r *Registry) Resolve(ctx context.Context, request Request) (*Binding, error) {
	request, err := r.crossNamespaces(ctx, request)
	if err != nil {
		return nil, err
	}
	e, err := r.find(request)
	if err != nil {
		return nil, err
	}
	binding := r.bind(e, request)
	backend := binding.backend
	if t := backendtype.Of(&backend.Spec); !slices.Contains(t.Serves, request.Kind) {
		return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "%s is of type %s, which cannot serve a %s; name another", e, t.Name, request.Kind)
	}
	if binding.Pin.Scope != corev1alpha1.ScopeShared || r.shared(request.Namespace) {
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

// Last returns a binding to the client that served a request until its Backend or its
// credentials were deleted, or nil if that is no longer in memory. It grants nothing.
func (r *Registry) Last(request Request) *Binding {
	key, err := r.keyFor(request)
	if err != nil {
		return nil
	}
	for _, e := range r.incarnations(key) {
		if !slices.Contains(backendtype.Of(&e.backend.Load().Spec).Serves, request.Kind) {
			continue
		}
		if last := e.last(); last != nil {
			binding := r.bind(e, request)
			binding.connection = last
			return binding
		}
	}
	return nil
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
	if request.foreign != nil {
		request = request.Pinned()
	}
	switch key, err := r.keyFor(request); {
	case err == nil && key.Namespace == "":
		return queue.Place{Pool: "/flags", Lane: request.Namespace}
	case err == nil && (r.lookup(key) != nil || implicit(key.Name)):
		return r.placeOf(key, request.Namespace)
	default:
		// Where it leads is not known yet, so it waits at its own namespace's expense.
		return queue.Place{Pool: request.Namespace}
	}
}

// placeOf gives a shared Backend a pool in which namespaces take turns. A namespace's local
// Backends share one pool, so that making more of them wins no more workers.
func (r *Registry) placeOf(key client.ObjectKey, namespace string) queue.Place {
	if r.shared(key.Namespace) {
		return queue.Place{Pool: key.String(), Lane: namespace}
	}
	return queue.Place{Pool: key.Namespace, Lane: key.Name}
}

func (r *Registry) find(request Request) (*entry, error) {
	key, err := r.keyFor(request)
	if err != nil {
		return nil, err
	}
	if key.Namespace == "" {
		return r.flags[request.Kind], nil
	}
	if implicit(key.Name) {
		return r.implicitEntry(key), nil
	}
	if e := r.lookup(key); e != nil {
		return e, nil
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
	switch ref, pin := request.Ref, request.Pin; {
	case r.borrowed(ref) != nil:
		return lender(r.borrowed(ref)), nil
	case ref != nil && ref.Scope == corev1alpha1.ScopeLocal:
		return client.ObjectKey{Namespace: request.Namespace, Name: ref.Name}, nil
	case request.foreign != nil, ref != nil && implicit(ref.Name), ref == nil && pin != nil && pin.Default && implicit(pin.Name):
		// Such a name must never lead into the operator's namespace, where it would name a Secret.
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
