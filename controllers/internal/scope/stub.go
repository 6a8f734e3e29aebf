package scope

import (
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// stub is all that is cached of a Secret. There may be a great many, and even their metadata
// can hold their values, in kubectl's last-applied annotation.
type stub struct {
	namespace            unique.Handle[string]
	name, version, owner string
	rare                 unique.Handle[rareAnnotations]
}

// rareAnnotations are nearly always empty, and take less room as one handle.
type rareAnnotations struct{ keyOwners, readableBy string }

// GetObjectMeta is how an informer learns an object's key.
func (s *stub) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: s.namespace.Value(), Name: s.name, ResourceVersion: s.version}
}

// trim drops what is never read before an object is cached.
func trim(in any) (any, error) {
	switch object := in.(type) {
	case *metav1.PartialObjectMetadata:
		if object.Namespace != "" {
			return &stub{
				unique.Make(object.Namespace), object.Name, object.ResourceVersion,
				object.Annotations[corev1alpha1.OwnerAnnotation],
				unique.Make(rareAnnotations{object.Annotations[secretsv1alpha1.KeyOwnersAnnotation], object.Annotations[secretsv1alpha1.ReadableByAnnotation]}),
			}, nil
		}
		object.ObjectMeta = metav1.ObjectMeta{Name: object.Name, ResourceVersion: object.ResourceVersion, Labels: object.Labels, DeletionTimestamp: object.DeletionTimestamp}
	case client.Object:
		object.SetManagedFields(nil)
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	return in, nil
}

// objectOf returns what a cache holds as the type that was asked to be watched.
func objectOf(cached any) client.Object {
	s, ok := cached.(*stub)
	if !ok {
		return cached.(client.Object)
	}
	object := &metav1.PartialObjectMetadata{ObjectMeta: *s.GetObjectMeta().(*metav1.ObjectMeta)}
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
