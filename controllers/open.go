package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/providers"
)

// OpenedBackend is a Backend that a command reads for itself.
type OpenedBackend struct {
	// Name is as in messages, and Key has no namespace for a backend given by flags.
	Name  string
	Key   client.ObjectKey
	Scope corev1alpha1.Scope
	Spec  *corev1alpha1.BackendSpec
	// Client is a broker.Provider, an iam.Provider or a store.Provider. It has made no request yet.
	Client providers.Client
	// Close ends the client.
	Close func()
}

// OpenBackend returns the Backend that an object of a reconciler would get in a namespace, by ref
// or with nil by default. It has the operator's rules on local Backends, and asks for no grant:
// the caller's own rights in the cluster decide whether its credentials can be read.
func OpenBackend(ctx context.Context, config *rest.Config, options Options, kind corev1alpha1.Kind, namespace string, ref *corev1alpha1.BackendRef) (*OpenedBackend, error) {
	s, err := newSession(config, &options)
	if err != nil {
		return nil, err
	}
	request := backend.Request{Kind: kind, Namespace: options.Namespace, Ref: ref}
	var needed []client.Object
	if ref != nil && ref.Scope == corev1alpha1.ScopeLocal {
		request.Namespace, needed = namespace, []client.Object{inNamespace(namespace)}
	}
	if err := s.Scope.Load(ctx, needed); err != nil {
		return nil, err
	}
	binding, err := s.Backends.Resolve(ctx, request)
	if err != nil {
		return nil, err
	}
	opened := &OpenedBackend{Name: binding.String(), Key: binding.Key(), Scope: binding.Pin.Scope, Spec: binding.Spec, Close: s.Backends.Close}
	if opened.Client, err = binding.Inspect(ctx); err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

// inNamespace returns an object of a kind that nothing watches, which has Scope.Load read a namespace.
func inNamespace(namespace string) client.Object {
	return &corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}
}
