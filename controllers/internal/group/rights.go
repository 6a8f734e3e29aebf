package group

import (
	"cmp"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/policy"
)

// Access describes a Group to `credkeel status`.
func Access(object client.Object) ([]grant.Right, []corev1alpha1.Workload) {
	group := object.(*iamv1alpha1.Group)
	spec := group.Spec
	name := cmp.Or(group.Status.Name, spec.Name, group.Namespace+"."+group.Name)
	owner := grant.Right{Subject: name, Access: "group", Resource: group.Status.ARN}
	if spec.Policies == nil {
		owner.Detail = "its policies are not managed"
	}
	rights := append([]grant.Right{owner}, policy.Rights(name, spec.Policies, spec.InlinePolicies)...)
	for _, user := range spec.Users {
		rights = append(rights, grant.Right{Subject: name, Access: "member", Resource: user})
	}
	return rights, nil
}

// MembershipAccess describes a Membership to `credkeel status`.
func MembershipAccess(object client.Object) ([]grant.Right, []corev1alpha1.Workload) {
	spec := object.(*iamv1alpha1.Membership).Spec
	var rights []grant.Right
	for _, group := range spec.Groups {
		rights = append(rights, grant.Right{Subject: group, Access: "member", Resource: spec.User})
	}
	return rights, nil
}
