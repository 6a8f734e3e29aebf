package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// TagValue is the value of a tag in IAM.
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:Pattern=`^[\p{L}\p{Z}\p{N}_.:/=+@-]*$`
type TagValue string

// PrincipalSpec holds the spec fields that IAMUser and IAMRole share.
type PrincipalSpec struct {
	corev1alpha1.SyncSpec `json:",inline"`

	// When the access ends, such as 2030-01-31T18:00:00Z, whatever the mode. Moving the date gives it back.
	// A user's keys are then deactivated. A role trusts nobody, and its earlier sessions are denied.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// The name in IAM, where letter case does not tell names apart. It cannot be changed.
	// If unset: <namespace>.<name>.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[\w+=,.@-]+$`
	// +optional
	Name string `json:"name,omitempty"`

	// The IAM path, such as /teams/; a missing slash at either end is supplied. Changing it moves
	// a user in place, but IAM cannot move a role. If unset: /, or the path that an adopted one has.
	// +kubebuilder:validation:MaxLength=510
	// +kubebuilder:validation:Pattern=`^[!-~]*$`
	// +optional
	Path string `json:"path,omitempty"`

	// Take it over if it exists and no other object owns it. Set mode to Observe first to see
	// what would change.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// The tags, whose keys IAM compares in any letter case; all others are removed. An empty map
	// means none; without the map, only those that Credkeel set are removed.
	// +kubebuilder:validation:MaxProperties=49
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches(r'^[\\pL\\pZ\\pN_.:/=+@-]{1,128}$'))",message="a tag's key is 1 to 128 letters, digits, spaces and characters of _.:/=+@-"
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.matches('(?i)^(credkeel|aws):'))",message="the prefixes credkeel: and aws: are reserved, in any letter case"
	// +optional
	Tags map[string]TagValue `json:"tags,omitzero"`

	// The ARNs of the managed policies to attach; all others are detached. An empty list
	// means none; without the list, only those that Credkeel attached are detached.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=2048
	// +kubebuilder:validation:items:Pattern=`^arn:[a-z-]+:iam::(aws|[0-9]{12}):policy/[!-~]+$`
	// +optional
	Policies []string `json:"policies,omitzero"`

	// The inline policies, as JSON documents by name; all others are deleted. An empty map
	// means none; without the map, only those that Credkeel put there are deleted.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.matches('^[A-Za-z0-9_+=,.@-]{1,128}$'))",message="a policy's name is 1 to 128 letters, digits and characters of _+=,.@-"
	// +optional
	InlinePolicies map[string]PolicyDocument `json:"inlinePolicies,omitzero"`
}

// PrincipalStatus holds the status fields that IAMUser and IAMRole share. They prove nothing:
// ownership is a tag in IAM.
type PrincipalStatus struct {
	corev1alpha1.SyncStatus `json:",inline"`

	// The name in IAM.
	// +optional
	Name string `json:"name,omitempty"`

	// The ARN.
	// +optional
	ARN string `json:"arn,omitempty"`

	// Whether it was taken over, not created. It is then retained unless deletionPolicy is Delete.
	// +optional
	Adopted bool `json:"adopted,omitempty"`

	// The ARN of its permissions boundary.
	// +optional
	PermissionsBoundary string `json:"permissionsBoundary,omitempty"`
}
