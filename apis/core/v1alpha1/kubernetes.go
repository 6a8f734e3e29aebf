package v1alpha1

// Kubernetes describes a cluster whose Secrets are read.
type Kubernetes struct {
	// The address of another cluster's API server. If unset: this cluster.
	// +optional
	URL URL `json:"url,omitempty"`

	TLS `json:",inline"`

	// A Secret with the key token.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}
