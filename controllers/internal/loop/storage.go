package loop

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Storage is the form in which the API server holds objects of type O. The loop watches and
// writes that form, and events and owner references name it. A Kind sees only O.
type Storage[O corev1alpha1.Object] struct {
	// New returns an empty stored object.
	New func() client.Object
	// View returns a stored object as O, with no I/O. The two may share memory.
	View func(stored client.Object) O
	// WithStatus returns the object to send so that stored gets view's status. It changes neither.
	WithStatus func(stored client.Object, view O) client.Object
	// Finalizer is the one that the loop adds and removes.
	Finalizer string
	// HowToRetain tells a user how to let a deleted object go without cleaning up after it.
	HowToRetain string
}

// asItself is the storage of Credkeel's own kinds.
func asItself[O corev1alpha1.Object](empty func() O) Storage[O] {
	return Storage[O]{
		New:         func() client.Object { return empty() },
		View:        func(stored client.Object) O { return stored.(O) },
		WithStatus:  func(_ client.Object, view O) client.Object { return view },
		Finalizer:   corev1alpha1.Finalizer,
		HowToRetain: "set spec.deletionPolicy to Retain",
	}
}

// Stored returns the object in the form in which the API server holds it. It must not be changed.
func (p *Pass[O]) Stored() client.Object { return p.stored }

// cached returns an object that is shared with the cache, and must not be changed.
func (l *Loop[O, P]) cached(key client.ObjectKey) (object O, err error) {
	stored := l.storage.New()
	if err := l.env.Scope.Get(key, stored); err != nil {
		return object, err
	}
	return l.storage.View(stored), nil
}
