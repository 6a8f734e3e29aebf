package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The condition types, as kstatus reads them.
const (
	// ConditionReady is always present once an object has been seen.
	ConditionReady = "Ready"
	// ConditionReconciling is present while a failure is expected to pass by itself.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while a failure needs someone to act.
	ConditionStalled = "Stalled"
)

const (
	// ConditionLate is present on a Backend whose objects are checked less often than they ask.
	ConditionLate = "Late"
	// ReasonIntervalsMissed is its reason.
	ReasonIntervalsMissed = "IntervalsMissed"
	// ConditionHeld is present on a Backend whose removalLimit holds removals back.
	ConditionHeld = "Held"
)

// The reasons of the Ready condition.
const (
	ReasonSynced             = "Synced"
	ReasonDrifted            = "Drifted"
	ReasonSuspended          = "Suspended"
	ReasonInvalidSpec        = "InvalidSpec"
	ReasonDenied             = "Denied"
	ReasonConflict           = "Conflict"
	ReasonNotFound           = "NotFound"
	ReasonQuotaExceeded      = "QuotaExceeded"
	ReasonBackendNotFound    = "BackendNotFound"
	ReasonBackendUnavailable = "BackendUnavailable"
	ReasonBackendRejected    = "BackendRejected"

	ReasonExpired = "Expired"
	ReasonRevoked = "Revoked"
	ReasonHeld    = "Held"

	ReasonKubernetesUnavailable = "KubernetesUnavailable"
	ReasonWriteConflict         = "WriteConflict"
	ReasonInternalError         = "InternalError"
)

// Status holds the status fields that every kind has.
type Status struct {
	// The metadata.generation that this status describes; -1 until the object is first seen.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready, whose message says what to do, and Reconciling or Stalled while they hold.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// The value of the credkeel.io/reconcile-at annotation that was last acted on.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
}

// SyncStatus holds the status fields that every synced kind has.
type SyncStatus struct {
	Status `json:",inline"`

	// The Backend this object is pinned to.
	// +optional
	Backend *BackendPin `json:"backend,omitempty"`

	// The Backend's grant that covers the object, such as grants[0], where that grant sets conditions
	// for it: a boundary, limits, mustCleanUp or maxLifetime.
	// +optional
	Grant string `json:"grant,omitempty"`
}

// BackendPin records the Backend that an object was resolved to, so that its
// loss is reported and the object never falls through to another.
type BackendPin struct {
	// The Backend's name.
	Name string `json:"name"`

	// Where it is defined: Shared, Local, or Flags for the operator's command line.
	Scope Scope `json:"scope"`

	// Whether it was chosen as the default, not named by the object.
	// +optional
	Default bool `json:"default,omitempty"`

	// A digest that identifies the broker or account behind the Backend.
	// +optional
	System string `json:"system,omitempty"`
}
