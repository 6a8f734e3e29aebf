package ack

import (
	"encoding/json"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
)

// The annotations of a Group that Convert honours.
const (
	DeletionPolicyAnnotation = "services.k8s.aws/deletion-policy"
	AdoptionPolicyAnnotation = "services.k8s.aws/adoption-policy"
	ReadOnlyAnnotation       = "services.k8s.aws/read-only"

	adoptionFieldsAnnotation = "services.k8s.aws/adoption-fields"
)

// NamespaceDeletionPolicyAnnotation is on a namespace, for those of its Groups that have no policy.
const NamespaceDeletionPolicyAnnotation = "iam." + DeletionPolicyAnnotation

// InheritsDeletionPolicy reports whether the Group leaves its deletion policy to its namespace.
func (g *Group) InheritsDeletionPolicy() bool {
	_, own := g.Annotations[DeletionPolicyAnnotation]
	return !own
}

// DeletionPolicy takes the annotations of the Group's namespace. As under ACK, every value but
// "delete" retains, so a misspelt one loses nothing.
func (g *Group) DeletionPolicy(namespace map[string]string) corev1alpha1.DeletionPolicy {
	policy, set := g.Annotations[DeletionPolicyAnnotation]
	if !set {
		policy = namespace[NamespaceDeletionPolicyAnnotation]
		set = policy != ""
	}
	if set && policy != "delete" {
		return corev1alpha1.DeletionPolicyRetain
	}
	return corev1alpha1.DeletionPolicyDelete
}

// iamName returns the group's name in IAM. A manifest that adopts a group may have it only in an annotation.
func (g *Group) iamName() string {
	var adopted struct{ Name string }
	if g.Spec.Name == "" && json.Unmarshal([]byte(g.Annotations[adoptionFieldsAnnotation]), &adopted) == nil {
		return adopted.Name
	}
	return g.Spec.Name
}

// Convert returns the spec that makes Credkeel do what ACK does with this object. referenced
// holds the ARNs that its policyRefs stand for. Adopt is set only if an annotation asks for it,
// and the deletion policy is without regard to the namespace.
func (g *Group) Convert(referenced []string) iamv1alpha1.GroupSpec {
	annotated := func(key, value string) bool { return strings.EqualFold(g.Annotations[key], value) }
	spec := iamv1alpha1.GroupSpec{
		SyncSpec:       corev1alpha1.SyncSpec{DeletionPolicy: g.DeletionPolicy(nil)},
		Name:           g.iamName(),
		Path:           g.Spec.Path,
		Adopt:          annotated(AdoptionPolicyAnnotation, "adopt") || annotated(AdoptionPolicyAnnotation, "adopt-or-create"),
		Users:          slices.Clone(g.Spec.Users),
		Policies:       append([]string{}, slices.Concat(g.Spec.Policies, referenced)...),
		InlinePolicies: map[string]iamv1alpha1.PolicyDocument{},
	}
	for name, document := range g.Spec.InlinePolicies {
		spec.InlinePolicies[name] = iamv1alpha1.PolicyDocument(document)
	}
	if annotated(ReadOnlyAnnotation, "true") {
		spec.Mode, spec.Adopt = corev1alpha1.ModeObserve, true
	}
	// To ACK an absent list means none, except where it takes the spec from the group it finds.
	if annotated(AdoptionPolicyAnnotation, "adopt") || spec.Mode == corev1alpha1.ModeObserve {
		if len(spec.Policies) == 0 {
			spec.Policies = nil
		}
		if len(spec.InlinePolicies) == 0 {
			spec.InlinePolicies = nil
		}
	}
	return spec
}
