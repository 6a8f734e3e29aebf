package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// SecretFanout keeps one Secret in every matching namespace. It is served only in the operator's namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ckfanout,categories=credkeel
// +kubebuilder:printcolumn:name="Namespaces",type=integer,JSONPath=`.status.namespaces`
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.status.backend.name`,priority=1
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SecretFanout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The Secret, and the namespaces that get it.
	Spec SecretFanoutSpec `json:"spec"`

	// The result of the last sync.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status SecretFanoutStatus `json:"status,omitzero"`
}

// SyncSpec implements corev1alpha1.Object.
func (s *SecretFanout) SyncSpec() *corev1alpha1.SyncSpec { return &s.Spec.SyncSpec }

// SyncStatus implements corev1alpha1.Object.
func (s *SecretFanout) SyncStatus() *corev1alpha1.SyncStatus { return &s.Status.SyncStatus }

// SecretFanoutList is a list of SecretFanouts.
// +kubebuilder:object:root=true
type SecretFanoutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SecretFanout `json:"items"`
}

// SecretFanoutSpec describes one Secret in many namespaces.
//
// +kubebuilder:validation:XValidation:rule="has(self.namespaces) != has(self.namespaceSelector)",message="set exactly one of namespaces and namespaceSelector"
type SecretFanoutSpec struct {
	corev1alpha1.SyncSpec `json:",inline"`

	// The namespaces that get the Secret, by name or by a pattern with *, within the operator's scope.
	// In a cluster-wide install, a pattern needs the operator's opt-in right to watch namespaces.
	// +optional
	Namespaces corev1alpha1.Patterns `json:"namespaces,omitzero"`

	// The namespaces that get the Secret, by label. Only in cluster-wide installs, with that right.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// The Secret, and where its values come from.
	Secret FanoutSecret `json:"secret"`
}

// FanoutSecret describes a Secret as a SecretDefinition does.
//
// +kubebuilder:validation:XValidation:rule="(has(self.keysMap) && size(self.keysMap) > 0) || (has(self.dataFrom) && size(self.dataFrom) > 0) || (has(self.generate) && size(self.generate) > 0) || has(self.registryToken) || has(self.template)",message="set at least one of keysMap, dataFrom, generate, registryToken and template"
type FanoutSecret struct {
	// The Secret's name. If unset: this object's. Changing it writes the new Secret, then
	// deletes the old one, or leaves it if it is to be retained.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	Name string `json:"name,omitempty"`

	// The Secret's type, such as kubernetes.io/tls. If unset: Opaque.
	// Content that does not fit the type is never written. Changing it replaces the Secret.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self != 'kubernetes.io/service-account-token'",message="Secrets of type kubernetes.io/service-account-token are always denied"
	// +optional
	Type corev1.SecretType `json:"type,omitempty"`

	// The Secret's keys, and the value that each takes from the store. They win over dataFrom.
	// +kubebuilder:validation:MaxProperties=1024
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^[-._a-zA-Z0-9]{1,253}$') && k != '.' && !k.startsWith('..'))",message="a Secret key is 1 to 253 letters, digits, '-', '_' and '.', and is neither '.' nor starts with '..'"
	// +optional
	KeysMap map[string]KeySource `json:"keysMap,omitempty"`

	// Paths whose fields each become a key of the Secret. Later entries win.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	DataFrom []DataSource `json:"dataFrom,omitempty"`

	// Keys whose values are drawn at random, once, and kept in the Secret <name>-generated.
	// They win over dataFrom, and need no Backend. credkeel.io/rotate-at draws them again.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^[-._a-zA-Z0-9]{1,253}$') && k != '.' && !k.startsWith('..'))",message="a Secret key is 1 to 253 letters, digits, '-', '_' and '.', and is neither '.' nor starts with '..'"
	// +optional
	Generate map[string]Generator `json:"generate,omitempty"`

	// A login to an image registry, as the keys registry, username and password. It is replaced
	// before it expires. With no template and no other key, it makes an image pull Secret.
	// +optional
	RegistryToken *RegistryToken `json:"registryToken,omitempty"`

	// Keys computed from all those above. They win over them.
	// +optional
	Template *Template `json:"template,omitempty"`

	// The Secret's labels. If unset: this object's, but for the tracking keys of kubectl, Helm,
	// Argo CD and Flux. Empty means none. Labels that others put on the Secret stay.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && !k.startsWith('credkeel.io/'))",message="keys must be valid label keys outside credkeel.io/"
	// +optional
	Labels map[string]LabelValue `json:"labels,omitzero"`

	// The Secret's annotations. If unset: this object's, but for the tracking keys of kubectl,
	// Helm, Argo CD and Flux. Empty means none. Annotations that others put on the Secret stay.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^([A-Za-z0-9]([-A-Za-z0-9.]{0,251}[A-Za-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && !k.startsWith('credkeel.io/'))",message="keys must be valid annotation keys outside credkeel.io/"
	// +optional
	Annotations map[string]string `json:"annotations,omitzero"`

	// Whether the Secret is immutable. New content then replaces it.
	// +optional
	Immutable bool `json:"immutable,omitempty"`
}

// SecretFanoutStatus reports on a SecretFanout.
type SecretFanoutStatus struct {
	corev1alpha1.SyncStatus `json:",inline"`

	// How many namespaces have the Secret as it should be.
	// +optional
	Namespaces int32 `json:"namespaces"`

	// The first 20 namespaces that do not, by name.
	// +listType=atomic
	// +optional
	Failed []FailedNamespace `json:"failed,omitempty"`

	// When the registry token is next replaced.
	// +optional
	RenewAt *metav1.Time `json:"renewAt,omitempty"`

	// When it stops working failing that.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// The last credkeel.io/rotate-at that has given the Secret new values.
	// +optional
	Rotation *Answered `json:"rotation,omitempty"`
}

// FailedNamespace says why a namespace lacks its Secret.
type FailedNamespace struct {
	// The namespace.
	Namespace string `json:"namespace"`

	// One of the reasons of the Ready condition.
	Reason string `json:"reason"`
}
