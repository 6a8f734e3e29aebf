package scope

import (
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/auditlog"
)

// cached is what a store holds of an object: a client.Object, or a stub.
type cached interface{ GetResourceVersion() string }

// stub is all that is cached of a Secret. There may be a great many, and even their metadata
// can hold their values, in kubectl's last-applied annotation.
type stub struct {
	namespace            unique.Handle[string]
	name, version, owner string
	rare                 unique.Handle[rareAnnotations]
}

// rareAnnotations are nearly always empty, and take less room as one handle.
type rareAnnotations struct{ keyOwners, readableBy string }

func (s *stub) GetResourceVersion() string { return s.version }

// trim drops what is never read before an object is cached.
func trim(object client.Object) cached {
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	switch partial, ok := object.(*metav1.PartialObjectMetadata); {
	case !ok:
		object.SetManagedFields(auditlog.SpecManagers(object.GetManagedFields()))
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	case partial.Namespace == "":
		partial.ObjectMeta = metav1.ObjectMeta{Name: partial.Name, ResourceVersion: partial.ResourceVersion, Labels: partial.Labels, DeletionTimestamp: partial.DeletionTimestamp}
	default:
		return &stub{
			unique.Make(partial.Namespace), partial.Name, partial.ResourceVersion,
			partial.Annotations[corev1alpha1.OwnerAnnotation],
			unique.Make(rareAnnotations{partial.Annotations[secretsv1alpha1.KeyOwnersAnnotation], partial.Annotations[secretsv1alpha1.ReadableByAnnotation]}),
		}
	}
	return object
}

// objectOf returns what a store holds as the type that was asked to be watched, and nil for nil.
func objectOf(held cached) client.Object {
	s, ok := held.(*stub)
	if !ok {
		object, _ := held.(client.Object)
		return object
	}
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace.Value(), Name: s.name, ResourceVersion: s.version}}
	annotate := func(key, value string) {
		if value != "" {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value)
		}
	}
	annotate(corev1alpha1.OwnerAnnotation, s.owner)
	annotate(secretsv1alpha1.KeyOwnersAnnotation, s.rare.Value().keyOwners)
	annotate(secretsv1alpha1.ReadableByAnnotation, s.rare.Value().readableBy)
	return object
}
