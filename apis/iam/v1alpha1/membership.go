package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Membership puts one AWS IAM user into some groups. It owns neither the user nor the
// groups, and takes the user out only of groups that Credkeel put it into.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ckmember,categories=credkeel
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Groups",type=string,JSONPath=`.status.groups`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Membership struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The user and its groups.
	Spec MembershipSpec `json:"spec"`

	// What was last seen in IAM.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status MembershipStatus `json:"status,omitzero"`
}

// SyncSpec returns the spec fields that every synced kind has.
func (m *Membership) SyncSpec() *corev1alpha1.SyncSpec { return &m.Spec.SyncSpec }

// SyncStatus returns the status fields that every synced kind has.
func (m *Membership) SyncStatus() *corev1alpha1.SyncStatus { return &m.Status.SyncStatus }

// Expiry returns spec.expiresAt, which may be nil.
func (m *Membership) Expiry() *metav1.Time { return m.Spec.ExpiresAt }

// MembershipList is a list of Memberships.
// +kubebuilder:object:root=true
type MembershipList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Membership `json:"items"`
}

// MembershipSpec describes the groups of one user.
type MembershipSpec struct {
	corev1alpha1.SyncSpec `json:",inline"`

	// When the access ends, such as 2030-01-31T18:00:00Z, whatever the mode. Moving the date gives it back.
	// The user is then taken out of the groups that this object put it into.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// The IAM user, in any letter case.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[\w+=,.@-]+$`
	User string `json:"user"`

	// The groups to join, by their names in IAM and in any letter case. They need no Group
	// object. IAM lets a user belong to ten groups at most.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=128
	// +kubebuilder:validation:items:Pattern=`^[\w+=,.@-]+$`
	// +optional
	Groups []string `json:"groups,omitzero"`
}

// MembershipStatus reports the groups that a Membership's user is in.
type MembershipStatus struct {
	corev1alpha1.SyncStatus `json:",inline"`

	// Those of spec.groups that the user is a member of.
	// +optional
	Groups []string `json:"groups,omitempty"`
}
