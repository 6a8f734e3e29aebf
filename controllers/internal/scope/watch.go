package scope

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Handler is told of a change to a cached object, which it must not modify. before is nil for
// a new object. after is nil for one that was deleted or whose namespace became unreadable.
type Handler func(before, after client.Object)

type watch struct {
	object  client.Object
	kind    schema.GroupVersionKind
	where   Where
	handler Handler
}

func (h Handler) forInformer() toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { h(nil, added.(client.Object)) },
		UpdateFunc: func(before, after any) { h(before.(client.Object), after.(client.Object)) },
		DeleteFunc: func(deleted any) {
			if tombstone, ok := deleted.(toolscache.DeletedFinalStateUnknown); ok {
				deleted = tombstone.Obj
			}
			if object, ok := deleted.(client.Object); ok {
				h(object, nil)
			}
		},
	}
}

// outside returns a handler that ignores one namespace.
func (h Handler) outside(namespace string) Handler {
	return func(before, after client.Object) {
		if Either(before, after).GetNamespace() != namespace {
			h(before, after)
		}
	}
}

// Either returns the latest state that a Handler was given.
func Either(before, after client.Object) client.Object {
	if after != nil {
		return after
	}
	return before
}

// trim drops what is never read before an object is cached. Even a Secret's metadata can hold
// its values, in kubectl's last-applied annotation, so only its identity and owner are kept.
func trim(in any) (any, error) {
	switch object := in.(type) {
	case *metav1.PartialObjectMetadata:
		kept := metav1.ObjectMeta{Name: object.Name, Namespace: object.Namespace, ResourceVersion: object.ResourceVersion}
		if object.Namespace == "" {
			kept.Labels = object.Labels
		}
		if owner, ok := object.Annotations[corev1alpha1.OwnerAnnotation]; ok {
			kept.Annotations = map[string]string{corev1alpha1.OwnerAnnotation: owner}
		}
		object.ObjectMeta = kept
	case client.Object:
		object.SetManagedFields(nil)
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	return in, nil
}
