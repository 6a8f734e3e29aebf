package v1alpha1

// VHostsGrant bounds Vhosts.
type VHostsGrant struct {
	// The virtual hosts that may be owned.
	// +optional
	Names Patterns `json:"names,omitempty"`

	// The highest limits that each may have. One that a Vhost does not name is set to this.
	// +optional
	MaxLimits *VHostLimits `json:"maxLimits,omitempty"`

	// The keys that a policy may set, besides those whose effect stays inside the virtual host.
	// Federation's, such as federation-upstream, must be named here.
	// +optional
	PolicyKeys Patterns `json:"policyKeys,omitempty"`

	// Whether existing virtual hosts may be taken over. The policies that they keep must fit this grant too.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
}

// VHostLimits bounds what a virtual host may hold at once.
// +structType=atomic
type VHostLimits struct {
	// The most client connections; 0 allows none.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Connections *int32 `json:"connections,omitempty"`

	// The most queues; 0 allows none.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Queues *int32 `json:"queues,omitempty"`
}
