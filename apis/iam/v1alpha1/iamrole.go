package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// IAMRole is an AWS IAM role that ServiceAccounts of its own namespace may assume.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ckiamrole,categories=credkeel
// +kubebuilder:printcolumn:name="Role",type=string,JSONPath=`.status.name`
// +kubebuilder:printcolumn:name="ARN",type=string,JSONPath=`.status.arn`,priority=1
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type IAMRole struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The role, its policies and whom it trusts.
	// +kubebuilder:default={}
	// +optional
	Spec IAMRoleSpec `json:"spec"`

	// What was last seen in IAM.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status IAMRoleStatus `json:"status,omitzero"`
}

// SyncSpec returns the spec fields that every synced kind has.
func (r *IAMRole) SyncSpec() *corev1alpha1.SyncSpec { return &r.Spec.SyncSpec }

// SyncStatus returns the status fields that every synced kind has.
func (r *IAMRole) SyncStatus() *corev1alpha1.SyncStatus { return &r.Status.SyncStatus }

// Expiry returns spec.expiresAt, which may be nil.
func (r *IAMRole) Expiry() *metav1.Time { return r.Spec.ExpiresAt }

// Principal returns the spec and status fields that users and roles share.
func (r *IAMRole) Principal() (*PrincipalSpec, *PrincipalStatus) {
	return &r.Spec.PrincipalSpec, &r.Status.PrincipalStatus
}

// IAMRoleList is a list of IAMRoles.
// +kubebuilder:object:root=true
type IAMRoleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []IAMRole `json:"items"`
}

// IAMRoleSpec describes an IAM role.
// +kubebuilder:validation:XValidation:rule="has(self.name) == has(oldSelf.name) && (!has(self.name) || self.name == oldSelf.name)",message="name cannot be changed; declare another IAMRole"
type IAMRoleSpec struct {
	PrincipalSpec `json:",inline"`

	// The ServiceAccounts of this namespace that may assume the role, through the Backend's
	// oidcProviderARN or podIdentityClusterARN. Always managed, so absent means nobody.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	ServiceAccounts []string `json:"serviceAccounts,omitempty"`

	// How long a session may last, from 1h to 12h. If unset: 1h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1h') && duration(self) <= duration('12h')",message="must be a duration from 1h to 12h, such as 90m"
	// +optional
	MaxSessionDuration *metav1.Duration `json:"maxSessionDuration,omitempty"`
}

// IAMRoleStatus reports an IAM role.
type IAMRoleStatus struct {
	PrincipalStatus `json:",inline"`
}
