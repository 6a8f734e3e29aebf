package v1alpha1

// RabbitMQ describes a broker, by address or by the RabbitmqCluster that runs it.
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) ? !has(self.url) && !has(self.secretRef) : has(self.url) && has(self.secretRef)",message="set url and secretRef, or else clusterRef"
type RabbitMQ struct {
	// The address of the management API, such as https://rabbitmq.example.com:15671.
	// +optional
	URL URL `json:"url,omitempty"`

	// A Secret with the keys username and password, of a broker administrator.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	// The RabbitmqCluster to take the address and credentials from.
	// +optional
	ClusterRef *ClusterRef `json:"clusterRef,omitempty"`

	TLS `json:",inline"`

	// The address that applications connect to, written into the Users' Secrets. If unset: the
	// management API's host, on port 5672, or with amqps on 5671 when that API uses https.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)amqps?://[^/?#@ ]+/?$')",message="must be amqp://host[:port] or amqps://host[:port]"
	// +optional
	AMQPURL string `json:"amqpURL,omitempty"`
}

// ClusterRef names a RabbitmqCluster of the RabbitMQ cluster operator.
type ClusterRef struct {
	// The RabbitmqCluster's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// Its namespace. If unset: the Backend's, which is the only one a local Backend may name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`
}
