package secretsmanager

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// The label that secrets-manager puts on the Secrets it writes.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	ManagedByValue = "secrets-manager"
)

// SecretDefinition keeps a Secret equal to values in Vault or Azure Key Vault.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SecretDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The Secret, and where its values come from.
	// +optional
	Spec SecretDefinitionSpec `json:"spec,omitzero"`

	// The result of the last sync.
	// +optional
	Status SecretDefinitionStatus `json:"status,omitzero"`
}

// SecretDefinitionList is a list of SecretDefinitions.
// +kubebuilder:object:root=true
type SecretDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SecretDefinition `json:"items"`
}

// SecretDefinitionSpec describes one Secret.
type SecretDefinitionSpec struct {
	// The Secret's name.
	Name string `json:"name"`

	// The Secret's type. If unset: Opaque.
	// +optional
	Type string `json:"type,omitempty"`

	// The Secret's keys, and the value that each takes from the store.
	KeysMap map[string]DataSource `json:"keysMap"`
}

// DataSource names one value in the store.
type DataSource struct {
	// Vault's API path, or the secret's name in Azure Key Vault.
	Path string `json:"path"`

	// The field to take in Vault; if empty, the field "data". Azure Key Vault ignores it.
	// +optional
	Key string `json:"key"`

	// How the value is written in the store: text or base64. If unset: text.
	// +optional
	Encoding string `json:"encoding,omitempty"`
}

// SecretDefinitionStatus reports on a SecretDefinition. secrets-manager leaves it empty.
type SecretDefinitionStatus struct {
	corev1alpha1.SyncStatus `json:",inline"`
}

// Convert returns the spec that makes Credkeel do what secrets-manager does with this object.
// azure says that the store is Azure Key Vault, where secrets-manager ignores every key.
func (d *SecretDefinition) Convert(azure bool) secretsv1alpha1.SecretDefinitionSpec {
	spec := secretsv1alpha1.SecretDefinitionSpec{
		SyncSpec: corev1alpha1.SyncSpec{DeletionPolicy: corev1alpha1.DeletionPolicyDelete},
		Name:     d.Spec.Name,
		Type:     corev1.SecretType(d.Spec.Type),
		KeysMap:  make(map[string]secretsv1alpha1.KeySource, len(d.Spec.KeysMap)),
	}
	for name, from := range d.Spec.KeysMap {
		if azure {
			from.Key = ""
		}
		spec.KeysMap[name] = secretsv1alpha1.KeySource{
			Source: secretsv1alpha1.Source{Path: from.Path, Encoding: secretsv1alpha1.Encoding(from.Encoding)},
			Key:    from.Key,
		}
	}
	return spec
}
