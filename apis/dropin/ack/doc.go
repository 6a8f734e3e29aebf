// Package ack holds the Group of ACK's iam-controller, as Credkeel serves and migrates it.
//
// +kubebuilder:object:generate=true
// +groupName=iam.services.k8s.aws
// +versionName=v1alpha1
package ack

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Finalizer is the one that the original operator puts on its objects.
const Finalizer = "finalizers.iam.services.k8s.aws/Group"

// GroupVersion is the API group and version of this package's kind.
var GroupVersion = schema.GroupVersion{Group: "iam.services.k8s.aws", Version: "v1alpha1"}

// AddToScheme registers this package's kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Group{}, &GroupList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
