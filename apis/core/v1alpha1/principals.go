package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PrincipalsGrant holds what the grants for IAMUsers and IAMRoles have in common.
type PrincipalsGrant struct {
	// The names that may be owned. They match in any letter case.
	// +optional
	Names Patterns `json:"names,omitempty"`

	// The IAM paths, besides /, that may be used. Policies elsewhere in the account may give rights by path.
	// +optional
	Paths Patterns `json:"paths,omitempty"`

	// The tags that may be set: for each key, the values that it may have. A key is a pattern
	// too, and matches in any letter case. Policies elsewhere in the account may give rights by tag.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Tags map[string]Patterns `json:"tags,omitempty"`

	// The ARNs of the managed policies that may be attached.
	// +optional
	Policies Patterns `json:"policies,omitempty"`

	// Whether inline policies may be set. It counts only together with permissionsBoundary,
	// since an inline policy can give any right in the account.
	// +optional
	InlinePolicies bool `json:"inlinePolicies,omitempty"`

	// The ARN of a managed policy that caps what each of them can do, in which {namespace} stands
	// for the object's namespace. It is set at creation, and put back if it is removed.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^arn:[a-z-]+:iam::(aws|[0-9]{12}):policy/[!-~]+$`
	// +optional
	PermissionsBoundary string `json:"permissionsBoundary,omitempty"`

	// Whether existing ones may be taken over. What they already hold must fit this grant too.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
}

// IAMUsersGrant bounds IAMUsers.
type IAMUsersGrant struct {
	PrincipalsGrant `json:",inline"`

	// Whether they may have access keys.
	// +optional
	AccessKeys bool `json:"accessKeys,omitempty"`
}

// IAMRolesGrant bounds IAMRoles.
type IAMRolesGrant struct {
	PrincipalsGrant `json:",inline"`

	// The longest maxSessionDuration that they may have, from 1h to 12h. If unset: 1h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1h') && duration(self) <= duration('12h')",message="must be a duration from 1h to 12h, such as 90m"
	// +optional
	MaxSessionDuration *metav1.Duration `json:"maxSessionDuration,omitempty"`
}
