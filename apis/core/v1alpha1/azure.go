package v1alpha1

// AzureKeyVault describes an Azure key vault.
// +kubebuilder:validation:XValidation:rule="!has(self.secretRef) || (has(self.tenantID) && has(self.clientID))",message="secretRef needs tenantID and clientID"
type AzureKeyVault struct {
	// The vault's address, such as https://example.vault.azure.net.
	URL URL `json:"url"`

	TLS `json:",inline"`

	// The Microsoft Entra tenant.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9.-]+$`
	// +optional
	TenantID string `json:"tenantID,omitempty"`

	// The client id of the application or of the managed identity. A value that starts
	// with / is taken as a managed identity's resource id.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	ClientID string `json:"clientID,omitempty"`

	// A Secret with the key AZURE_CLIENT_SECRET. If unset: the operator's workload identity,
	// or else its managed identity, which only a shared Backend may use.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}
