package v1alpha1

// Name is the name of a virtual host or an exchange.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:XValidation:rule="self != '.' && self != '..' && !self.matches('[[:cntrl:]]')",message="must not be . or .., nor hold a newline or another control character"
type Name string

// Permission is what a user may do in one virtual host. Each pattern is a PCRE that may
// match anywhere in the name of a queue or exchange; an empty one allows nothing.
type Permission struct {
	// The virtual host. The entry waits until it exists.
	VHost Name `json:"vhost"`

	// The queues and exchanges that the user may declare and delete.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Configure string `json:"configure,omitempty"`

	// The exchanges that the user may publish to, and the queues it may bind.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Write string `json:"write,omitempty"`

	// The queues that the user may consume from, and the exchanges it may bind to.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Read string `json:"read,omitempty"`
}

// TopicPermission confines a user to some routing keys on one topic exchange. Each pattern
// is a PCRE; an empty one allows only the empty routing key.
type TopicPermission struct {
	// The virtual host. The entry waits until it exists.
	VHost Name `json:"vhost"`

	// The topic exchange, which need not exist yet.
	Exchange Name `json:"exchange"`

	// The routing keys that the user may publish with.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Write string `json:"write,omitempty"`

	// The routing keys that the user may bind with.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Read string `json:"read,omitempty"`
}

// Limits bounds what a user may hold open at once, across the whole broker.
// +structType=atomic
type Limits struct {
	// The most connections; 0 allows none. If unset: no limit.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Connections *int32 `json:"connections,omitempty"`

	// The most channels, over all connections; 0 allows none. If unset: no limit.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Channels *int32 `json:"channels,omitempty"`
}
