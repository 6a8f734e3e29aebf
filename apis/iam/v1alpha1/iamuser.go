package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// IAMUser is an AWS IAM user with its tags, its policies and an access key that rotates.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ckiamuser,categories=credkeel
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.status.name`
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.status.accessKey.secretName`
// +kubebuilder:printcolumn:name="Next rotation",type=string,JSONPath=`.status.rotation.next`,priority=1
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type IAMUser struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The user, its policies and its access key.
	// +kubebuilder:default={}
	// +optional
	Spec IAMUserSpec `json:"spec"`

	// What was last seen in IAM.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status IAMUserStatus `json:"status,omitzero"`
}

// SyncSpec returns the spec fields that every synced kind has.
func (u *IAMUser) SyncSpec() *corev1alpha1.SyncSpec { return &u.Spec.SyncSpec }

// SyncStatus returns the status fields that every synced kind has.
func (u *IAMUser) SyncStatus() *corev1alpha1.SyncStatus { return &u.Status.SyncStatus }

// Expiry returns spec.expiresAt, which may be nil.
func (u *IAMUser) Expiry() *metav1.Time { return u.Spec.ExpiresAt }

// Principal returns the spec and status fields that users and roles share.
func (u *IAMUser) Principal() (*PrincipalSpec, *PrincipalStatus) {
	return &u.Spec.PrincipalSpec, &u.Status.PrincipalStatus
}

// IAMUserList is a list of IAMUsers.
// +kubebuilder:object:root=true
type IAMUserList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []IAMUser `json:"items"`
}

// IAMUserSpec describes an IAM user.
// +kubebuilder:validation:XValidation:rule="has(self.name) == has(oldSelf.name) && (!has(self.name) || self.name == oldSelf.name)",message="name cannot be changed; declare another IAMUser"
// +kubebuilder:validation:XValidation:rule="has(self.accessKey) || !has(self.rotation) && !has(self.restart)",message="rotation and restart need accessKey; add accessKey: {}, or remove them"
type IAMUserSpec struct {
	PrincipalSpec `json:",inline"`

	// Gives the user an access key, in a Secret with the keys AWS_ACCESS_KEY_ID and
	// AWS_SECRET_ACCESS_KEY. Removing the field deletes the key and the Secret.
	// +optional
	AccessKey *AccessKey `json:"accessKey,omitempty"`

	// Replaces the access key with no failed call. The annotations credkeel.io/rotate-at and
	// credkeel.io/revoke-at replace it on request, also without this field.
	// +optional
	Rotation *KeyRotation `json:"rotation,omitempty"`

	// The workloads to restart when the Secret's content changes. The operator needs its
	// opt-in right to do so.
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Restart []corev1alpha1.Workload `json:"restart,omitempty"`
}

// AccessKey says where an IAMUser's access key goes.
type AccessKey struct {
	// The Secret's name. If unset: <name>-access-key.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	SecretName string `json:"secretName,omitempty"`
}

// KeyRotation says when an access key is replaced, and how long the old one goes on working.
// +kubebuilder:validation:XValidation:rule="!has(self.interval) || !has(self.overlap) || duration(self.overlap) < duration(self.interval)",message="overlap must be shorter than interval"
type KeyRotation struct {
	// How long a key stays in service, such as 720h; at least 5s. If unset, only the
	// annotation credkeel.io/rotate-at rotates it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('5s')",message="must be a duration of at least 5s in ms, s, m or h, such as 720h for 30 days"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// How long the previous key goes on working after a rotation, at the least: it also waits
	// for the rollouts in spec.restart. If unset: 1h, or half the interval if that is shorter.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration in ms, s, m or h, such as 10m or 24h"
	// +optional
	Overlap *metav1.Duration `json:"overlap,omitempty"`
}

// IAMUserStatus reports an IAM user and its keys.
type IAMUserStatus struct {
	PrincipalStatus `json:",inline"`

	// The access key in service.
	// +optional
	AccessKey *AccessKeyStatus `json:"accessKey,omitempty"`

	// The ids of the user's keys that Credkeel did not make, and so never deletes. Each takes
	// one of the two places that a rotation needs.
	// +optional
	ForeignAccessKeys []string `json:"foreignAccessKeys,omitempty"`

	// The last and the next rotation, and the key that is on its way out.
	// +optional
	Rotation KeyRotationStatus `json:"rotation,omitzero"`

	// The last credkeel.io/revoke-at request that was carried out.
	// +optional
	Revocation *KeyRevocation `json:"revocation,omitempty"`
}

// AccessKeyStatus names an access key and its Secret.
type AccessKeyStatus struct {
	// The key's id.
	ID string `json:"id"`

	// The Secret that holds it.
	SecretName string `json:"secretName"`
}

// KeyRotationStatus reports an IAMUser's rotations. The record itself is on the Secret.
type KeyRotationStatus struct {
	// When the Secret was last switched to another key.
	// +optional
	Last *metav1.Time `json:"last,omitempty"`

	// When the next rotation is due. A time in the past means that something holds it up.
	// +optional
	Next *metav1.Time `json:"next,omitempty"`

	// The last value of credkeel.io/rotate-at that was carried out.
	// +optional
	Request string `json:"request,omitempty"`

	// The key that was in service before the last rotation, for as long as it still works.
	// +optional
	PreviousAccessKeyID string `json:"previousAccessKeyID,omitempty"`

	// When the previous key is deleted, unless a rollout is unfinished.
	// +optional
	OverlapEnds *metav1.Time `json:"overlapEnds,omitempty"`

	// What keeps the previous key beyond the overlap, and so holds up the next rotation.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`
}

// KeyRevocation records that a user's keys were ended on request.
type KeyRevocation struct {
	// The value of the credkeel.io/revoke-at annotation.
	Request string `json:"request"`

	// When it was carried out or, after a restore without status, found to have been.
	Time metav1.Time `json:"time"`
}
