// Package v1alpha1 holds the kinds SecretDefinition, SecretPush and SecretFanout.
//
// +kubebuilder:object:generate=true
// +groupName=secrets.credkeel.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "secrets.credkeel.io", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &SecretDefinition{}, &SecretDefinitionList{},
		&SecretPush{}, &SecretPushList{}, &SecretFanout{}, &SecretFanoutList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
