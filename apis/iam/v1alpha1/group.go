package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Group is an AWS IAM group with its members and policies.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ckgroup,categories=credkeel
// +kubebuilder:printcolumn:name="Group",type=string,JSONPath=`.status.name`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.status.memberCount`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Group struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The group, its members and its policies.
	// +kubebuilder:default={}
	// +optional
	Spec GroupSpec `json:"spec"`

	// What was last seen in IAM.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status GroupStatus `json:"status,omitzero"`
}

// SyncSpec returns the spec fields that every synced kind has.
func (g *Group) SyncSpec() *corev1alpha1.SyncSpec { return &g.Spec.SyncSpec }

// SyncStatus returns the status fields that every synced kind has.
func (g *Group) SyncStatus() *corev1alpha1.SyncStatus { return &g.Status.SyncStatus }

// GroupList is a list of Groups.
// +kubebuilder:object:root=true
type GroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Group `json:"items"`
}

// MembershipPolicy says what happens to members that no object claims.
// +kubebuilder:validation:Enum=Exclusive;Additive
type MembershipPolicy string

// The membership policies.
const (
	MembershipPolicyExclusive MembershipPolicy = "Exclusive"
	MembershipPolicyAdditive  MembershipPolicy = "Additive"
)

// PolicyDocument is an IAM policy as JSON.
// +kubebuilder:validation:MinLength=2
// +kubebuilder:validation:MaxLength=32768
type PolicyDocument string

// GroupSpec describes an IAM group.
type GroupSpec struct {
	corev1alpha1.SyncSpec `json:",inline"`

	// The group's name in IAM, where letter case does not tell names apart. Changing it
	// renames the group in place. If unset: <namespace>.<name>.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[\w+=,.@-]+$`
	// +optional
	Name string `json:"name,omitempty"`

	// The group's IAM path, such as /teams/; a missing slash at either end is supplied.
	// Changing it moves the group in place. If unset: /, or the path an adopted group has.
	// +kubebuilder:validation:MaxLength=510
	// +kubebuilder:validation:Pattern=`^[!-~]*$`
	// +optional
	Path string `json:"path,omitempty"`

	// Take over the group if it exists and no other object owns it. Set mode to Observe
	// first to see what would be removed from it.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// The IAM users to make members, in any letter case, besides those that Memberships
	// claim. An empty list means none; without the list, members are not managed.
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:Pattern=`^[\w+=,.@-]+$`
	// +optional
	Users []string `json:"users,omitzero"`

	// Exclusive removes every member that neither users nor a Membership claims. Additive
	// removes only members that Credkeel added. If unset: Exclusive when users is present.
	// +optional
	MembershipPolicy MembershipPolicy `json:"membershipPolicy,omitempty"`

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

// GroupStatus reports the IAM group that a Group owns.
type GroupStatus struct {
	corev1alpha1.SyncStatus `json:",inline"`

	// The group's name in IAM.
	// +optional
	Name string `json:"name,omitempty"`

	// The group's ARN.
	// +optional
	ARN string `json:"arn,omitempty"`

	// The id that IAM gave the group. It stays the same through a rename.
	// +optional
	GroupID string `json:"groupID,omitempty"`

	// How many members the group has, whoever added them.
	// +optional
	MemberCount *int32 `json:"memberCount,omitempty"`
}
