package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RotateAtAnnotation rotates a User's credentials, once for each new value.
const RotateAtAnnotation = "credkeel.io/rotate-at"

// Rotation says when a User's credentials are replaced, and how long the old ones go on working.
// +kubebuilder:validation:XValidation:rule="!has(self.interval) || !has(self.overlap) || duration(self.overlap) < duration(self.interval)",message="overlap must be shorter than interval"
type Rotation struct {
	// How long a password stays in service, such as 720h; at least 5s. If unset, only the
	// annotation credkeel.io/rotate-at rotates it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('5s')",message="must be a duration of at least 5s in ms, s, m or h, such as 720h for 30 days"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// How long the previous credentials go on working after a rotation, at the least: they also
	// wait for the rollouts in spec.restart. If unset: 1h, or half the interval if that is shorter.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration in ms, s, m or h, such as 10m or 24h"
	// +optional
	Overlap *metav1.Duration `json:"overlap,omitempty"`
}

// RotationStatus reports a User's rotations. The record itself is on the generated Secret.
type RotationStatus struct {
	// When the Secret was last switched to the other user.
	// +optional
	Last *metav1.Time `json:"last,omitempty"`

	// When the next rotation is due. A time in the past means that something holds it up.
	// +optional
	Next *metav1.Time `json:"next,omitempty"`

	// The last value of credkeel.io/rotate-at that was carried out.
	// +optional
	Request string `json:"request,omitempty"`

	// The user that was in service before the last rotation, for as long as it still works.
	// +optional
	PreviousUsername string `json:"previousUsername,omitempty"`

	// When the previous user is removed, unless a rollout is unfinished.
	// +optional
	OverlapEnds *metav1.Time `json:"overlapEnds,omitempty"`

	// What keeps the previous user beyond the overlap, and so holds up the next rotation.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`

	// The same as status.pendingDisconnect, for the previous user.
	// +optional
	PendingDisconnect string `json:"pendingDisconnect,omitempty"`
}
