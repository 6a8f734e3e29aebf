package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReleaseAtAnnotation on a Backend lets the removals that its removalLimit holds at that moment go
// ahead, once for each new value.
const ReleaseAtAnnotation = "credkeel.io/release-at"

// Expiring is a kind that has spec.expiresAt.
// +kubebuilder:object:generate=false
type Expiring interface {
	Object

	// Expiry returns spec.expiresAt, which may be nil.
	Expiry() *metav1.Time
}

// DeniedAction says what happens to access that has lost its grant.
// +kubebuilder:validation:Enum=Keep;Revoke
type DeniedAction string

// The actions of onDenied.
const (
	DeniedKeep   DeniedAction = "Keep"
	DeniedRevoke DeniedAction = "Revoke"
)

// OnDenied says what happens to access that a namespace holds and that no grant covers any longer.
type OnDenied struct {
	// Keep leaves it, and only stops syncing the object. Revoke ends it, whatever the object's
	// mode and deletionPolicy say. Restoring the grant gives it back.
	// +kubebuilder:default=Keep
	// +optional
	Action DeniedAction `json:"action,omitempty"`

	// How long the access must have been without a grant before it is revoked, such as 30s or 1h.
	// If unset: 10m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration in ms, s, m or h, such as 0s, 10m or 24h"
	// +optional
	After *metav1.Duration `json:"after,omitempty"`
}

// RemovalLimit bounds how fast things are deleted and access is revoked through one Backend.
type RemovalLimit struct {
	// The most removals in any period of per. With 0, every removal waits to be released.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Count int32 `json:"count"`

	// The period, such as 10m or 24h; at least 1s.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",message="must be a duration of at least 1s in ms, s, m or h, such as 10m or 24h"
	Per metav1.Duration `json:"per"`
}
