package v1alpha1

// Kubernetes describes a cluster whose Secrets are read, as <namespace>/<name>.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) || !(has(self.secretRef) || has(self.caBundle) || has(self.clientCertSecretRef))",message="secretRef, caBundle and clientCertSecretRef are for another cluster; add its url, or remove them"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || has(self.secretRef) || has(self.clientCertSecretRef)",message="another cluster needs a login; add secretRef or clientCertSecretRef"
type Kubernetes struct {
	// The address of another cluster's API server. If unset: this cluster, where a namespace reads
	// the Secrets that are offered to it with credkeel.io/readable-by. Only a shared Backend may leave it out.
	// +optional
	URL URL `json:"url,omitempty"`

	TLS `json:",inline"`

	// A Secret with the key token, a bearer token for the other cluster.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}
