package rabbitmq

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// User is a RabbitMQ user with its credentials and limits.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=rabbitmq
// +kubebuilder:printcolumn:name="Username",type=string,JSONPath=`.status.username`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type User struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What the broker user should be.
	// +optional
	Spec UserSpec `json:"spec,omitzero"`

	// What the broker user is, and where its credentials are.
	// +optional
	Status UserStatus `json:"status,omitzero"`
}

// UserList is a list of Users.
// +kubebuilder:object:root=true
type UserList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []User `json:"items"`
}

// UserSpec declares a broker user.
type UserSpec struct {
	// The user's tags, such as management or monitoring. Absent means none.
	// +optional
	Tags []string `json:"tags,omitempty"`

	// The broker.
	RabbitmqClusterReference ClusterReference `json:"rabbitmqClusterReference"`

	// A Secret to take the credentials from, with the keys username and password or passwordHash.
	// +optional
	ImportCredentialsSecret *SecretRef `json:"importCredentialsSecret,omitempty"`

	// What the user may hold open at once.
	// +optional
	Limits *Limits `json:"limits,omitempty"`
}

// ClusterReference names a broker by its RabbitmqCluster or by a connection Secret.
type ClusterReference struct {
	// The name of a RabbitmqCluster.
	// +optional
	Name string `json:"name,omitempty"`

	// The namespace of the RabbitmqCluster or the Secret. If unset: this object's.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// A Secret with the keys uri, username and password: the management API and an administrator.
	// +optional
	ConnectionSecret *SecretRef `json:"connectionSecret,omitempty"`
}

// SecretRef names a Secret.
// +structType=atomic
type SecretRef struct {
	// The Secret's name.
	// +optional
	Name string `json:"name,omitempty"`
}

// Limits bounds what a user may hold open at once.
type Limits struct {
	// The most connections. If unset or negative: no limit.
	// +optional
	Connections *int32 `json:"connections,omitempty"`

	// The most channels, over all connections. If unset or negative: no limit.
	// +optional
	Channels *int32 `json:"channels,omitempty"`
}

// UserStatus reports a broker user.
type UserStatus struct {
	// The metadata.generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready, whose message says what to do.
	// +optional
	Conditions []Condition `json:"conditions,omitempty"`

	// The Secret that holds the credentials.
	// +optional
	Credentials *SecretRef `json:"credentials,omitempty"`

	// The user's name on the broker.
	// +optional
	Username string `json:"username,omitempty"`

	// Whether Credkeel has begun to take the object over from the topology operator, and has yet to sync it.
	// +optional
	TakingOver bool `json:"takingOver,omitempty"`

	// What Credkeel reports for its own kind.
	// +optional
	Credkeel *brokerv1alpha1.UserStatus `json:"credkeel,omitempty"`
}

// Condition is one aspect of a User's state.
type Condition struct {
	// The aspect, such as Ready.
	Type string `json:"type"`

	// True, False or Unknown.
	Status string `json:"status"`

	// When the status last changed.
	// +optional
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`

	// The cause, in one word.
	// +optional
	Reason string `json:"reason,omitempty"`

	// The cause, for people.
	// +optional
	Message string `json:"message,omitempty"`
}

// Convert returns the spec that makes Credkeel do what the topology operator does with this
// object. Whether to adopt, and under which username, is left to the caller.
func (u *User) Convert() brokerv1alpha1.UserSpec {
	broker := u.Spec.RabbitmqClusterReference
	spec := brokerv1alpha1.UserSpec{
		SyncSpec: corev1alpha1.SyncSpec{DeletionPolicy: corev1alpha1.DeletionPolicyDelete},
		RabbitmqClusterReference: &brokerv1alpha1.RabbitmqClusterReference{
			Name: broker.Name, Namespace: broker.Namespace, ConnectionSecret: broker.ConnectionSecret.convert(),
		},
		Tags:                    slices.Clone(u.Spec.Tags),
		ImportCredentialsSecret: u.Spec.ImportCredentialsSecret.convert(),
	}
	if spec.ImportCredentialsSecret != nil {
		// Before 1.20 the topology operator copies imported credentials to <name>-user-credentials.
		// A caller that knows of no such copy drops this.
		spec.Secret = &brokerv1alpha1.GeneratedSecret{}
	}
	if limits := u.Spec.Limits; limits != nil {
		spec.Limits = &brokerv1alpha1.Limits{Connections: limit(limits.Connections), Channels: limit(limits.Channels)}
	}
	return spec
}

func (r *SecretRef) convert() *corev1alpha1.SecretRef {
	if r == nil || r.Name == "" {
		return nil
	}
	return &corev1alpha1.SecretRef{Name: r.Name}
}

func limit(n *int32) *int32 {
	if n == nil || *n < 0 {
		return nil
	}
	return new(*n)
}
