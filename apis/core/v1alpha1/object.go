package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// ReconcileAtAnnotation reconciles an object at once and past every cache, when set to any new value.
	ReconcileAtAnnotation = "credkeel.io/reconcile-at"
	// OwnerAnnotation on a Secret names the object that writes it, as <Kind>/<name>.
	OwnerAnnotation = "credkeel.io/owner"
	// AdoptAnnotation lets an object take over a Secret on which it is "true".
	AdoptAnnotation = "credkeel.io/adopt"
	// Finalizer keeps an object until what it owns has been cleaned up.
	Finalizer = "credkeel.io/cleanup"
)

// Object is a kind that is synced through a Backend.
// +kubebuilder:object:generate=false
type Object interface {
	metav1.Object
	runtime.Object

	// SyncSpec returns the object's own common spec fields, not a copy.
	SyncSpec() *SyncSpec
	// SyncStatus returns the object's own common status fields, not a copy.
	SyncStatus() *SyncStatus
}

// Mode says how far Credkeel may go.
// +kubebuilder:validation:Enum=Enforce;Observe;Suspend
type Mode string

// The modes, from most to least active.
const (
	ModeEnforce Mode = "Enforce"
	ModeObserve Mode = "Observe"
	ModeSuspend Mode = "Suspend"
)

// DeletionPolicy says what happens to the things an object owns when it is deleted.
// +kubebuilder:validation:Enum=Delete;Retain
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyDelete DeletionPolicy = "Delete"
	DeletionPolicyRetain DeletionPolicy = "Retain"
)

// Scope says where a Backend is defined.
type Scope string

// The places where a Backend can be defined.
const (
	// ScopeShared is the operator's namespace.
	ScopeShared Scope = "Shared"
	// ScopeLocal is the namespace of the object that uses the Backend.
	ScopeLocal Scope = "Local"
	// ScopeFlags is the operator's command line. It appears only in status.
	ScopeFlags Scope = "Flags"
)

// SyncSpec holds the spec fields that every synced kind has.
type SyncSpec struct {
	// The Backend to use. If unset: the shared Backend that is the default for this
	// kind, or else the backend given by the operator's flags.
	// +optional
	BackendRef *BackendRef `json:"backendRef,omitempty"`

	// Enforce makes the backend equal to this object. Observe reports the difference
	// and changes nothing, also on deletion. Suspend does neither, and holds a deletion back.
	// An expiry, the Backend's onDenied and a grant's mustCleanUp apply whatever it says.
	// +kubebuilder:default=Enforce
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Whether deleting this object deletes what it owns (Delete) or leaves it (Retain).
	// If unset: Delete for what it created, Retain for what it adopted. A grant's mustCleanUp
	// overrules it on a User and the IAM kinds.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// How often to check for drift, such as 30s or 1h; at least 5s. If unset: the
	// operator's --refresh-interval.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('5s')",message="must be a duration of at least 5s in ms, s, m or h, such as 90s or 24h"
	// +optional
	RefreshInterval *metav1.Duration `json:"refreshInterval,omitempty"`
}

// BackendRef names a Backend. Only the given scope is looked in.
type BackendRef struct {
	// The Backend's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Shared for a Backend in the operator's namespace, Local for one in this object's.
	// +kubebuilder:validation:Enum=Shared;Local
	// +kubebuilder:default=Shared
	// +optional
	Scope Scope `json:"scope,omitempty"`
}

// SecretRef names a Secret in the same namespace.
type SecretRef struct {
	// The Secret's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}
