// Package v1alpha1 holds the User and Vhost kinds.
//
// +kubebuilder:object:generate=true
// +groupName=broker.credkeel.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "broker.credkeel.io", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &User{}, &UserList{}, &Vhost{}, &VhostList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
