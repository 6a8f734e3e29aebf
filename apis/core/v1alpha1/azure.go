package v1alpha1

// AzureKeyVault describes an Azure key vault.
// +kubebuilder:validation:XValidation:rule="!has(self.secretRef) || (has(self.tenantID) && has(self.clientID))",message="secretRef needs tenantID and clientID"
// +kubebuilder:validation:XValidation:rule="!has(self.serviceAccountName) || (has(self.tenantID) && !has(self.secretRef))",message="serviceAccountName needs tenantID, and does not go with secretRef"
// +kubebuilder:validation:XValidation:rule="!has(self.serviceAccountName) || !has(self.clientID) || self.clientID.matches('^[0-9a-fA-F-]{36}$')",message="with serviceAccountName, clientID is a GUID; leave it out to take each ServiceAccount's annotation"
// +kubebuilder:validation:XValidation:rule="!has(self.audience) || has(self.serviceAccountName)",message="audience needs serviceAccountName"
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

	// A Secret with the key AZURE_CLIENT_SECRET. Without it or serviceAccountName: the operator's workload identity,
	// or else its managed identity, which only a shared Backend may use.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	// Log in as the ServiceAccount of this name in each tenant's namespace, so that Azure's roles and
	// logs see the tenant. Unless clientID is set, the ServiceAccount's annotation
	// azure.workload.identity/client-id names the identity. Only for shared Backends.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// The audience of the tenants' tokens; never one that the API server accepts. If unset: api://AzureADTokenExchange.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Audience string `json:"audience,omitempty"`
}
