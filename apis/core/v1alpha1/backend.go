package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Backend describes one external system and how to log in to it. In the operator's
// namespace it is shared, and serves other namespaces as far as its grants allow.
// Anywhere else it is local, and serves its own namespace alone.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ckbackend,categories=credkeel
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.status.type`
// +kubebuilder:printcolumn:name="Default",type=string,JSONPath=`.spec.defaultFor`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Backend struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The system, the login and the grants.
	Spec BackendSpec `json:"spec"`

	// The result of the last health check.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status BackendStatus `json:"status,omitzero"`
}

// BackendList is a list of Backends.
// +kubebuilder:object:root=true
type BackendList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Backend `json:"items"`
}

// Kind is a kind that a Backend can serve.
// +kubebuilder:validation:Enum=User;Group;SecretDefinition
type Kind string

// The kinds that a Backend can serve. Group covers Membership.
const (
	KindUser             Kind = "User"
	KindGroup            Kind = "Group"
	KindSecretDefinition Kind = "SecretDefinition"
)

// BackendSpec describes exactly one external system.
//
// +kubebuilder:validation:XValidation:rule="[has(self.vault), has(self.rabbitmq), has(self.aws), has(self.azureKeyVault), has(self.gcp), has(self.kubernetes)].exists_one(x, x)",message="set exactly one of vault, rabbitmq, aws, azureKeyVault, gcp and kubernetes"
// +kubebuilder:validation:XValidation:rule="!has(self.defaultFor) || self.defaultFor.all(k, k == 'User' ? has(self.rabbitmq) : k == 'Group' ? has(self.aws) : !has(self.rabbitmq))",message="defaultFor names a kind that this type of backend cannot serve"
type BackendSpec struct {
	// The kinds that use this Backend when they have no backendRef. Group covers
	// Membership. Only for shared Backends, and for one Backend per kind.
	// +listType=set
	// +kubebuilder:validation:MaxItems=3
	// +optional
	DefaultFor []Kind `json:"defaultFor,omitempty"`

	// Observe or Suspend here overrides the mode of every object that uses this
	// Backend, and holds their deletions, expiry and revocation back.
	// +kubebuilder:default=Enforce
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// The most requests per second to send; 0 is unlimited. If unset: 10 for aws, 500 otherwise.
	// +kubebuilder:validation:Minimum=0
	// +optional
	QPS *int32 `json:"qps,omitempty"`

	// How long one request may take, from 1s to 1m. If unset: 10s.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m))+$') && duration(self) >= duration('1s') && duration(self) <= duration('1m')",message="must be a duration from 1s to 1m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// A HashiCorp Vault server, for SecretDefinitions.
	// +optional
	Vault *Vault `json:"vault,omitempty"`

	// A RabbitMQ broker, for Users and Vhosts.
	// +optional
	RabbitMQ *RabbitMQ `json:"rabbitmq,omitempty"`

	// An AWS account, for IAM and as a secret store.
	// +optional
	AWS *AWS `json:"aws,omitempty"`

	// An Azure key vault, for SecretDefinitions.
	// +optional
	AzureKeyVault *AzureKeyVault `json:"azureKeyVault,omitempty"`

	// A project in Google Cloud's Secret Manager, for SecretDefinitions.
	// +optional
	GCP *GCP `json:"gcp,omitempty"`

	// The Secrets of this cluster or of another, for SecretDefinitions. They are only read.
	// +optional
	Kubernetes *Kubernetes `json:"kubernetes,omitempty"`

	// What other namespaces may do through this Backend. One grant must cover the whole
	// of an object, and whatever none names is denied. Only for shared Backends.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Grants []Grant `json:"grants,omitempty"`

	// What happens to access that a namespace holds and that no grant covers any longer. If unset:
	// it is kept.
	// +optional
	OnDenied *OnDenied `json:"onDenied,omitempty"`

	// Holds back deletions and revocations past this rate, until the Backend is annotated
	// credkeel.io/release-at. It never delays an expiry or a revoke-at request. If unset: no limit.
	// +optional
	RemovalLimit *RemovalLimit `json:"removalLimit,omitempty"`
}

// BackendStatus reports a Backend's health.
type BackendStatus struct {
	Status `json:",inline"`

	// The type of system: vault, rabbitmq, aws, azureKeyVault, gcp or kubernetes.
	// +optional
	Type string `json:"type,omitempty"`
}

// URL is an http or https address with no credentials, query or fragment.
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)https?://[^/?#@ ]+(/[^?# ]*)?$')",message="must be an http:// or https:// URL with no credentials, query or fragment"
type URL string

// TLS says whom to trust and which certificate to present.
type TLS struct {
	// The PEM certificates of the authorities to trust, in place of the system's.
	// +kubebuilder:validation:MaxLength=524288
	// +optional
	CABundle string `json:"caBundle,omitempty"`

	// A Secret with the keys tls.crt and tls.key, for servers that ask for a client certificate.
	// +optional
	ClientCertSecretRef *SecretRef `json:"clientCertSecretRef,omitempty"`
}
