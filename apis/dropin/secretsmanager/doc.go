// Package secretsmanager holds the SecretDefinition of Tuenti's secrets-manager, as Credkeel serves and migrates it.
//
// +kubebuilder:object:generate=true
// +groupName=secrets-manager.tuenti.io
// +versionName=v1alpha1
package secretsmanager

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Finalizer is the one that the original operator puts on its objects.
const Finalizer = "secret.finalizer.secrets-manager.tuenti.io"

// GroupVersion is the API group and version of this package's kind.
var GroupVersion = schema.GroupVersion{Group: "secrets-manager.tuenti.io", Version: "v1alpha1"}

// AddToScheme registers this package's kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &SecretDefinition{}, &SecretDefinitionList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
