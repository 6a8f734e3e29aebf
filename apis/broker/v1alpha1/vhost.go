package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// DeleteMessagesAnnotation lets the deletion of a Vhost on which it is "true" destroy messages and end connections.
const DeleteMessagesAnnotation = "credkeel.io/delete-messages"

// Vhost is a RabbitMQ virtual host with its limits and policies.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ckvhost,categories=credkeel
// +kubebuilder:printcolumn:name="Vhost",type=string,JSONPath=`.status.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.status.backend.name`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Vhost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What the virtual host should be.
	// +kubebuilder:default={}
	// +optional
	Spec VhostSpec `json:"spec,omitzero"`

	// What Credkeel has set on the broker.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status VhostStatus `json:"status,omitzero"`
}

// SyncSpec returns the spec fields that every synced kind has.
func (v *Vhost) SyncSpec() *corev1alpha1.SyncSpec { return &v.Spec.SyncSpec }

// SyncStatus returns the status fields that every synced kind has.
func (v *Vhost) SyncStatus() *corev1alpha1.SyncStatus { return &v.Status.SyncStatus }

// BrokerReference returns spec.rabbitmqClusterReference, which may be nil.
func (v *Vhost) BrokerReference() *RabbitmqClusterReference { return v.Spec.RabbitmqClusterReference }

// VhostList is a list of Vhosts.
// +kubebuilder:object:root=true
type VhostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Vhost `json:"items"`
}

// VhostSpec declares a virtual host. If deletionPolicy is unset it is Retain, since deleting a
// virtual host destroys its queues and messages.
//
// +kubebuilder:validation:XValidation:rule="!has(self.backendRef) || !has(self.rabbitmqClusterReference)",message="set backendRef or rabbitmqClusterReference, not both"
// +kubebuilder:validation:XValidation:rule="has(self.name) == has(oldSelf.name) && (!has(self.name) || self.name == oldSelf.name)",message="name cannot be changed, as a virtual host cannot be renamed; declare another Vhost"
type VhostSpec struct {
	corev1alpha1.SyncSpec `json:",inline"`

	// The broker, named as RabbitMQ's topology operator does, in place of backendRef.
	// +optional
	RabbitmqClusterReference *RabbitmqClusterReference `json:"rabbitmqClusterReference,omitempty"`

	// The name on the broker, which cannot be changed. If unset: <namespace>.<name>.
	// +optional
	Name Name `json:"name,omitempty"`

	// What it is for. Always managed, so absent means none.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Description string `json:"description,omitempty"`

	// Tags of your own. Always managed, so absent means none.
	// +kubebuilder:validation:MaxItems=30
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9_.:-]{1,64}$`
	// +kubebuilder:validation:XValidation:rule="self.all(t, !t.lowerAscii().startsWith('credkeel:'))",message="the prefix credkeel: is reserved, in any letter case"
	// +optional
	Tags []string `json:"tags,omitempty"`

	// The type of the queues that are declared without one. If absent it is not managed.
	// +kubebuilder:validation:Enum=classic;quorum;stream
	// +optional
	DefaultQueueType string `json:"defaultQueueType,omitempty"`

	// Its limits. If absent they are not managed; {} means none. Either way, the grant's
	// maxLimits apply to those that are not named.
	// +optional
	Limits *corev1alpha1.VHostLimits `json:"limits,omitempty"`

	// Its policies; all others are deleted. If absent they are not managed; [] means none.
	// Operator policies are never touched.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="a policy's name may appear only once"
	// +optional
	Policies []Policy `json:"policies,omitzero"`

	// Whether to take over a virtual host of this name that exists and has no owner. Its
	// description and tags are replaced by this object's.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
}

// Policy gives settings to the queues and exchanges whose names match.
type Policy struct {
	// The policy's name on the broker.
	Name Name `json:"name"`

	// A PCRE that may match anywhere in the name of a queue or exchange.
	// +kubebuilder:validation:MaxLength=1024
	Pattern string `json:"pattern"`

	// What it is for. If unset: all.
	// +kubebuilder:validation:Enum=all;queues;exchanges;classic_queues;quorum_queues;streams
	// +optional
	ApplyTo string `json:"applyTo,omitempty"`

	// Of the policies that match, only the one of the highest priority applies.
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// The settings, as RabbitMQ spells them, such as max-length: 1000. At most 4 KiB as JSON.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:pruning:PreserveUnknownFields
	Definition runtime.RawExtension `json:"definition"`
}

// VhostStatus reports a virtual host. It proves nothing: ownership is a tag on the broker.
type VhostStatus struct {
	corev1alpha1.SyncStatus `json:",inline"`

	// Its name on the broker, once it is this object's.
	// +optional
	Name string `json:"name,omitempty"`

	// Whether it was taken over, not created.
	// +optional
	Adopted bool `json:"adopted,omitempty"`

	// What Credkeel has set, and withdraws if it is dropped from the spec.
	// +optional
	Managed ManagedVhost `json:"managed,omitzero"`

	// The policies that the broker refuses. The Ready condition says why.
	// +optional
	RefusedPolicies []string `json:"refusedPolicies,omitempty"`
}

// ManagedVhost names the parts of a virtual host that Credkeel has set.
type ManagedVhost struct {
	// Whether the default queue type is among them.
	// +optional
	DefaultQueueType bool `json:"defaultQueueType,omitempty"`

	// The limits, as the broker names them.
	// +optional
	Limits []string `json:"limits,omitempty"`

	// The names of the policies.
	// +optional
	Policies []string `json:"policies,omitempty"`
}
