package v1alpha1

// GCP describes a project in Google Cloud's Secret Manager.
type GCP struct {
	// The project's id or number.
	Project string `json:"project"`

	// An address to send every request to, in place of Google's own endpoints.
	// +optional
	Endpoint URL `json:"endpoint,omitempty"`

	TLS `json:",inline"`

	// A Secret whose key credentials.json holds a service account key.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}
