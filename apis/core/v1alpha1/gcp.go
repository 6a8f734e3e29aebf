package v1alpha1

// GCP describes a project in Google Cloud's Secret Manager.
// +kubebuilder:validation:XValidation:rule="!has(self.secretRef) || !has(self.serviceAccountName)",message="set secretRef or serviceAccountName, not both"
// +kubebuilder:validation:XValidation:rule="has(self.serviceAccountName) == has(self.audience)",message="serviceAccountName and audience go together"
// +kubebuilder:validation:XValidation:rule="has(self.serviceAccountName) || !has(self.impersonate) || !self.impersonate.contains('{')",message="{namespace} in impersonate needs serviceAccountName"
type GCP struct {
	// The project's id, or its number as a string.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.:-]*[a-z0-9])?$`
	Project string `json:"project"`

	// The location of regional secrets, such as europe-west1. If unset, or global: the
	// project's global secrets, wherever they are replicated.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([a-z0-9-]*[a-z0-9])?$`
	// +optional
	Location string `json:"location,omitempty"`

	// Secret Manager's address, in place of Google's own for the location. Logins do not go there.
	// +optional
	Endpoint URL `json:"endpoint,omitempty"`

	TLS `json:",inline"`

	// A Secret whose key credentials.json holds a service account key. Without it or
	// serviceAccountName: the operator's own identity, which only a shared Backend may use.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	// Log in as the ServiceAccount of this name in each tenant's namespace, through workload identity
	// federation, so that IAM and the audit log see the tenant. Only for shared Backends.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// The workload identity provider that trusts this cluster:
	// `//iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME`, or for GKE's own pool
	// `identitynamespace:PROJECT.svc.id.goog:https://container.googleapis.com/v1/projects/PROJECT/locations/LOCATION/clusters/NAME`.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^((https:)?//iam[.]googleapis[.]com/projects/[0-9]+/locations/[a-z0-9-]+/workloadIdentityPools/[a-z0-9-]+/providers/[a-z0-9-]+|identitynamespace:[a-z0-9.-]+:https://[^ ]+)$')",message="must be //iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME, or identitynamespace:POOL:PROVIDER_URL"
	// +optional
	Audience string `json:"audience,omitempty"`

	// The email address of a service account to act as, after the login. With
	// serviceAccountName, {namespace} in it stands for the tenant's namespace.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^([a-z0-9._-]|\{namespace\})+@([a-z0-9.-]|\{namespace\})+$`
	// +optional
	Impersonate string `json:"impersonate,omitempty"`

	// How many versions a SecretPush leaves of its secret when it adds one. Older ones are destroyed
	// for good, unless they have an alias. If unset: all stay, and each is billed.
	// +kubebuilder:validation:Minimum=2
	// +optional
	KeepVersions int32 `json:"keepVersions,omitempty"`
}
