// Package rabbitmq holds the User of RabbitMQ's topology operator, as Credkeel serves and migrates it.
//
// +kubebuilder:object:generate=true
// +groupName=rabbitmq.com
// +versionName=v1beta1
package rabbitmq

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Finalizer is the one that the original operator puts on its objects.
const Finalizer = "deletion.finalizers.users.rabbitmq.com"

// GroupVersion is the API group and version of this package's kind.
var GroupVersion = schema.GroupVersion{Group: "rabbitmq.com", Version: "v1beta1"}

// AddToScheme registers this package's kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &User{}, &UserList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
