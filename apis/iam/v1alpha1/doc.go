// Package v1alpha1 holds the kinds that declare AWS IAM groups, their members, users and roles.
//
// +kubebuilder:object:generate=true
// +groupName=iam.credkeel.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "iam.credkeel.io", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Group{}, &GroupList{}, &Membership{}, &MembershipList{},
		&IAMUser{}, &IAMUserList{}, &IAMRole{}, &IAMRoleList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
