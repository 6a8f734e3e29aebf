package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// RevokeAtAnnotation retires a User's password and closes its connections, once for each new value.
const RevokeAtAnnotation = "credkeel.io/revoke-at"

// User is a RabbitMQ user with its credentials, permissions and limits.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ckuser,categories=credkeel
// +kubebuilder:metadata:labels="servicebinding.io/provisioned-service=true"
// +kubebuilder:printcolumn:name="Username",type=string,JSONPath=`.status.username`
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.status.credentials.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.status.backend.name`,priority=1
// +kubebuilder:printcolumn:name="Next rotation",type=string,JSONPath=`.status.rotation.next`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type User struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What the broker user should be. With no spec: a user with generated credentials and no access.
	// +kubebuilder:default={}
	// +optional
	Spec UserSpec `json:"spec,omitzero"`

	// What the broker user is, and where its credentials are.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status UserStatus `json:"status,omitzero"`
}

// SyncSpec returns the spec fields that every synced kind has.
func (u *User) SyncSpec() *corev1alpha1.SyncSpec { return &u.Spec.SyncSpec }

// SyncStatus returns the status fields that every synced kind has.
func (u *User) SyncStatus() *corev1alpha1.SyncStatus { return &u.Status.SyncStatus }

// Expiry returns spec.expiresAt, which may be nil.
func (u *User) Expiry() *metav1.Time { return u.Spec.ExpiresAt }

// BrokerReference returns spec.rabbitmqClusterReference, which may be nil.
func (u *User) BrokerReference() *RabbitmqClusterReference { return u.Spec.RabbitmqClusterReference }

// UserList is a list of Users.
// +kubebuilder:object:root=true
type UserList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []User `json:"items"`
}

// UserSpec declares a broker user.
// +kubebuilder:validation:XValidation:rule="!has(self.backendRef) || !has(self.rabbitmqClusterReference)",message="set backendRef or rabbitmqClusterReference, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.rotation) || !has(self.importCredentialsSecret)",message="imported credentials cannot be rotated; set rotation or importCredentialsSecret, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.rotation) || !has(self.username) || size(bytes(self.username)) <= 251",message="with rotation the username may be 251 bytes at most, to leave room for ~alt"
type UserSpec struct {
	corev1alpha1.SyncSpec `json:",inline"`

	// When the access ends, such as 2030-01-31T18:00:00Z, whatever the mode. Moving the date gives it back.
	// The user can then no longer log in, and its connections are closed.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// The broker, named as RabbitMQ's topology operator does, in place of backendRef.
	// +optional
	RabbitmqClusterReference *RabbitmqClusterReference `json:"rabbitmqClusterReference,omitempty"`

	// The name on the broker. If unset: the username in the credentials Secret, which
	// starts as <namespace>.<name>. Changing it renames the user.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="!self.matches('[[:cntrl:]]')",message="must not hold a newline or another control character"
	// +kubebuilder:validation:XValidation:rule="!(self in ['.', '..', 'bulk-delete', 'without-permissions'])",message="RabbitMQ's management API cannot address a user of this name"
	// +kubebuilder:validation:XValidation:rule="!self.endsWith('~alt')",message="the suffix ~alt is reserved"
	// +optional
	Username string `json:"username,omitempty"`

	// The user's tags: management, policymaker, monitoring, administrator, impersonator,
	// or your own. Always managed, so absent means none.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9_.:-]{1,64}$`
	// +kubebuilder:validation:XValidation:rule="self.all(t, t != 'protected' && !t.startsWith('credkeel:'))",message="the tag protected and the prefix credkeel: are reserved"
	// +optional
	Tags []string `json:"tags,omitempty"`

	// A Secret to take the credentials from, with the keys username and password or
	// passwordHash. An empty passwordHash means no password; with neither key, one is
	// generated. The Secret is watched, may be created later, and is never written to.
	// +optional
	ImportCredentialsSecret *corev1alpha1.SecretRef `json:"importCredentialsSecret,omitempty"`

	// The user's limits. If absent they are not managed; {} means none.
	// +optional
	Limits *Limits `json:"limits,omitempty"`

	// What the user may do, with one entry per virtual host. If absent they are not
	// managed; [] means none.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.vhost == b.vhost))",message="a vhost may appear only once"
	// +optional
	Permissions []Permission `json:"permissions,omitzero"`

	// The routing keys that the user is confined to, with one entry per topic exchange. An
	// exchange without an entry is not restricted. If absent they are not managed; [] means none.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.vhost == b.vhost && a.exchange == b.exchange))",message="an exchange may appear only once per vhost"
	// +optional
	TopicPermissions []TopicPermission `json:"topicPermissions,omitzero"`

	// The Secret that Credkeel writes for applications. With an imported password, it is
	// written only if this field is present.
	// +optional
	Secret *GeneratedSecret `json:"secret,omitempty"`

	// Replaces the credentials with no failed login, by taking turns between the user and a
	// second one, <username>~alt. Applications must read the username from the Secret too.
	// +optional
	Rotation *Rotation `json:"rotation,omitempty"`

	// The workloads to restart when the generated Secret's content changes. The operator
	// needs its opt-in right to do so.
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Restart []corev1alpha1.Workload `json:"restart,omitempty"`

	// Whether to take over a user of this name that exists and has no owner. Its password
	// and tags are replaced by this object's.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
}

// RabbitmqClusterReference names a broker by its RabbitmqCluster or by a connection Secret.
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.connectionSecret)",message="set exactly one of name and connectionSecret"
type RabbitmqClusterReference struct {
	// The name of a RabbitmqCluster.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Name string `json:"name,omitempty"`

	// The namespace of the RabbitmqCluster or the Secret. If unset: this object's. With another, the
	// target's annotation rabbitmq.com/topology-allowed-namespaces must allow this object's
	// namespace, and a shared Backend for that broker must have a grant that covers the object.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// A Secret with the keys uri, username and password: the management API and an administrator.
	// +optional
	ConnectionSecret *corev1alpha1.SecretRef `json:"connectionSecret,omitempty"`
}

// GeneratedSecret shapes the Secret that Credkeel writes for a User.
type GeneratedSecret struct {
	// The Secret's name. If unset: <name>-user-credentials.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	Name string `json:"name,omitempty"`

	// The virtual host in the Secret's uri. If unset: the first in permissions, or else /.
	// +optional
	VHost Name `json:"vhost,omitempty"`

	// Labels to put on the Secret. Those that others put there stay.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations to put on the Secret. Those that others put there stay.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}
