package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// SecretPush keeps a secret in a store equal to a Secret of its own namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=secretpushes,shortName=ckpush,categories=credkeel
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.path) || self.spec.path == oldSelf.spec.path",message="path cannot change while the push owns a secret; delete the push and create it again, so that its deletionPolicy decides about that secret",fieldPath=".spec.path"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.path) || (has(self.spec.backendRef) ? has(oldSelf.spec.backendRef) && self.spec.backendRef == oldSelf.spec.backendRef : !has(oldSelf.spec.backendRef))",message="backendRef cannot change while the push owns a secret; delete the push and create it again, so that its deletionPolicy decides about that secret",fieldPath=".spec.backendRef"
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.spec.secretRef.name`
// +kubebuilder:printcolumn:name="Path",type=string,JSONPath=`.spec.path`
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.status.backend.name`,priority=1
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SecretPush struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The Secret, and where it goes.
	Spec SecretPushSpec `json:"spec"`

	// The result of the last sync.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status SecretPushStatus `json:"status,omitzero"`
}

// SyncSpec implements corev1alpha1.Object.
func (s *SecretPush) SyncSpec() *corev1alpha1.SyncSpec { return &s.Spec.SyncSpec }

// SyncStatus implements corev1alpha1.Object.
func (s *SecretPush) SyncStatus() *corev1alpha1.SyncStatus { return &s.Status.SyncStatus }

// SecretPushList is a list of SecretPushes.
// +kubebuilder:object:root=true
type SecretPushList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SecretPush `json:"items"`
}

// UpdatePolicy says when a secret in the store is written.
// +kubebuilder:validation:Enum=Always;IfAbsent
type UpdatePolicy string

// The update policies.
const (
	UpdateAlways   UpdatePolicy = "Always"
	UpdateIfAbsent UpdatePolicy = "IfAbsent"
)

// SecretPushSpec describes one secret in a store. If deletionPolicy is unset it is Retain,
// also for a secret that the push created.
//
// +kubebuilder:validation:XValidation:rule="!has(self.fields) || !has(self.value)",message="set only one of fields and value"
type SecretPushSpec struct {
	corev1alpha1.SyncSpec `json:",inline"`

	// The Secret to push. It must be annotated credkeel.io/exportable: "true".
	SecretRef corev1alpha1.SecretRef `json:"secretRef"`

	// The secret to write, spelled as in a SecretDefinition. The push owns the whole of it.
	// Once it does, neither this nor backendRef can change.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('(^|/)[.][.]?(/|$)|[%?#[:cntrl:]]')",message="a path may hold no . or .. segment, no %, ? or #, and no control character"
	Path string `json:"path"`

	// Each field in the store, and the key of the Secret that it takes. If unset: every key,
	// by its name. A store without fields gets them as one JSON object.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=1024
	// +optional
	Fields map[string]string `json:"fields,omitempty"`

	// In place of fields, the key of the Secret that is the whole value. Not for Vault.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Value string `json:"value,omitempty"`

	// Always follows the Secret and repairs drift. IfAbsent writes only a secret that does not
	// exist. If unset: Always.
	// +optional
	UpdatePolicy UpdatePolicy `json:"updatePolicy,omitempty"`

	// Whether to take over a secret that is there and that no other push owns. On a shared
	// Backend, it needs the grant's adopt.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
}

// SecretPushStatus reports on a SecretPush.
type SecretPushStatus struct {
	corev1alpha1.SyncStatus `json:",inline"`

	// The secret that the push owns, or has begun to write.
	// +optional
	Path string `json:"path,omitempty"`
}
