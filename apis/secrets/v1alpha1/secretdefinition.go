package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// SecretDefinition keeps a Secret of its own namespace equal to values in a secret store.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=cksecret,categories=credkeel
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.status.secretName`
// +kubebuilder:printcolumn:name="Keys",type=integer,JSONPath=`.status.keyCount`
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.status.backend.name`,priority=1
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.status.expiresAt`,priority=1
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SecretDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The Secret, and where its values come from.
	Spec SecretDefinitionSpec `json:"spec"`

	// The result of the last sync.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status SecretDefinitionStatus `json:"status,omitzero"`
}

// SyncSpec implements corev1alpha1.Object.
func (d *SecretDefinition) SyncSpec() *corev1alpha1.SyncSpec { return &d.Spec.SyncSpec }

// SyncStatus implements corev1alpha1.Object.
func (d *SecretDefinition) SyncStatus() *corev1alpha1.SyncStatus { return &d.Status.SyncStatus }

// Expiry returns spec.expiresAt, which may be nil.
func (d *SecretDefinition) Expiry() *metav1.Time { return d.Spec.ExpiresAt }

// SecretDefinitionList is a list of SecretDefinitions.
// +kubebuilder:object:root=true
type SecretDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SecretDefinition `json:"items"`
}

// SecretDefinitionSpec describes one Secret.
//
// +kubebuilder:validation:XValidation:rule="(has(self.keysMap) && size(self.keysMap) > 0) || (has(self.dataFrom) && size(self.dataFrom) > 0) || has(self.template) || has(self.dynamic) || has(self.certificate) || (has(self.generate) && size(self.generate) > 0) || has(self.registryToken)",message="set at least one of keysMap, dataFrom, generate, dynamic, certificate, registryToken and template"
// +kubebuilder:validation:XValidation:rule="!has(self.dynamic) || !has(self.certificate)",message="set only one of dynamic and certificate"
// +kubebuilder:validation:XValidation:rule="!has(self.registryToken) || (!has(self.dynamic) && !has(self.certificate))",message="registryToken goes with neither dynamic nor certificate"
// +kubebuilder:validation:XValidation:rule="!has(self.generate) || !has(self.keysMap) || self.generate.all(k, !(k in self.keysMap))",message="a key is in both generate and keysMap; keep one, or set generate in the entry of keysMap"
// +kubebuilder:validation:XValidation:rule="!has(self.refreshPolicy) || self.refreshPolicy == 'Periodic' || !(has(self.dynamic) || has(self.certificate) || has(self.registryToken))",message="with refreshPolicy OnChange or Once, the credentials of dynamic, certificate and registryToken would run out"
// +kubebuilder:validation:XValidation:rule="!has(self.whenMissing) || self.whenMissing == 'Keep' || !(has(self.dynamic) || has(self.certificate) || has(self.registryToken))",message="whenMissing: Delete goes with none of dynamic, certificate and registryToken, whose credentials are never missing"
// +kubebuilder:validation:XValidation:rule="!has(self.whenMissing) || self.whenMissing == 'Keep' || !has(self.dataFrom) || self.dataFrom.all(d, !has(d.find))",message="whenMissing: Delete does not go with find, because a listing cannot prove that a secret is gone"
// +kubebuilder:validation:XValidation:rule="!has(self.whenMissing) || self.whenMissing == 'Keep' || !has(self.refreshPolicy) || self.refreshPolicy != 'Once'",message="whenMissing: Delete does not go with refreshPolicy Once, which never reads the store while the Secret exists"
// +kubebuilder:validation:XValidation:rule="!has(self.ownership) || self.ownership == 'Secret' || !(has(self.type) && self.type != 'Opaque' || has(self.immutable) && self.immutable || has(self.exportable) && self.exportable || has(self.readableBy) || has(self.labels) && size(self.labels) > 0 || has(self.annotations) && size(self.annotations) > 0)",message="ownership: Keys writes nothing but keys; remove type, immutable, exportable, readableBy, labels and annotations"
type SecretDefinitionSpec struct {
	corev1alpha1.SyncSpec `json:",inline"`

	// When the access ends, such as 2030-01-31T18:00:00Z, whatever the mode. Moving the date gives it back.
	// Leases are then revoked and the Secret is deleted. Generated values are kept.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// The Secret's name. If unset: this object's. Changing it writes the new Secret, then
	// deletes the old one, or leaves it if it is to be retained.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	Name string `json:"name,omitempty"`

	// The Secret's type, such as kubernetes.io/tls. If unset: that with certificate, an image pull
	// Secret's with registryToken alone, else Opaque.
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

	// Credentials from one of Vault's engines: leased ones, a static role's password, or an access
	// token. Each field becomes a key, over dataFrom and under keysMap. They are replaced before
	// they end, and leases are revoked when the definition is deleted.
	// +optional
	Dynamic *Dynamic `json:"dynamic,omitempty"`

	// A certificate from Vault, as the keys tls.crt, tls.key and ca.crt, over dataFrom and under
	// keysMap. It is issued anew at two thirds of its life, and when this request changes.
	// +optional
	Certificate *Certificate `json:"certificate,omitempty"`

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

	// Whether the Secret is annotated credkeel.io/exportable, so that it may be pushed to a
	// store or used as a template. Not with ownership Keys.
	// +optional
	Exportable bool `json:"exportable,omitempty"`

	// The namespaces that may read the Secret through a Backend of type kubernetes, by name or by
	// a pattern with *. It sets the annotation credkeel.io/readable-by. Not with ownership Keys.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9*]([-a-z0-9*]*[a-z0-9*])?$`
	// +optional
	ReadableBy []string `json:"readableBy,omitzero"`

	// Periodic reads the store at each refresh. OnChange reads it when the spec or
	// credkeel.io/reconcile-at changes, and Once only while the Secret is missing. If unset: Periodic.
	// +optional
	RefreshPolicy RefreshPolicy `json:"refreshPolicy,omitempty"`

	// Delete removes the Secret once the store says that every source is gone. If unset: Keep.
	// +optional
	WhenMissing WhenMissing `json:"whenMissing,omitempty"`

	// Keys writes only this definition's keys, into a Secret that is annotated
	// credkeel.io/merge: "true" and that others write too. If unset: Secret, the whole of it.
	// +optional
	Ownership Ownership `json:"ownership,omitempty"`

	// The workloads to restart when the Secret's content changes. The operator needs its
	// opt-in right to do so.
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Restart []corev1alpha1.Workload `json:"restart,omitempty"`
}

// LabelValue is the value of a label.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// SecretDefinitionStatus reports on a SecretDefinition.
type SecretDefinitionStatus struct {
	corev1alpha1.SyncStatus `json:",inline"`

	// The Secret that was last synced.
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// How many keys that Secret holds.
	// +optional
	KeyCount int32 `json:"keyCount,omitempty"`

	// When the dynamic credentials, the certificate or the registry token are next renewed or
	// replaced, or when Vault next rotates the static role.
	// +optional
	RenewAt *metav1.Time `json:"renewAt,omitempty"`

	// When they stop working failing that: with their lease, its token, or the certificate.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// When the last of this definition's leases runs out, counting those of earlier credentials.
	// Until then, deleting the definition waits for them to be revoked.
	// +optional
	LeasedUntil *metav1.Time `json:"leasedUntil,omitempty"`

	// The last credkeel.io/rotate-at that has given the Secret new credentials or generated values.
	// +optional
	Rotation *Answered `json:"rotation,omitempty"`

	// The last credkeel.io/revoke-at that has given the Secret new credentials, and revoked the earlier ones.
	// +optional
	Revocation *Answered `json:"revocation,omitempty"`
}
