package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Dynamic names credentials from one of Vault's engines.
//
// +kubebuilder:validation:XValidation:rule="!has(self.parameters) || size(self.parameters) == 0 || (has(self.method) && self.method == 'POST')",message="parameters are sent only with method POST"
type Dynamic struct {
	// The endpoint that gives them: under a lease, such as database/creds/shop; a static role's, such as
	// database/static-creds/shop; or an access token, such as gcp/roleset/shop/token. The last two need
	// the grant's unleasedPaths.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=768
	// +kubebuilder:validation:XValidation:rule="!self.matches('(^|/)[.][.]?(/|$)|[%?#[:cntrl:]]')",message="a path may hold no . or .. segment, no %, ? or #, and no control character"
	Path string `json:"path"`

	// POST is for endpoints that take parameters, and needs the grant's postPaths. If unset: GET.
	// +kubebuilder:validation:Enum=GET;POST
	// +optional
	Method string `json:"method,omitempty"`

	// What to send with a POST, such as ttl: 1h. The grant must name each parameter. Values are strings,
	// so put numbers and booleans in quotes, and commas between the items of a list. A change issues anew.
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^[A-Za-z0-9_.-]{1,64}$'))",message="a parameter's name is 1 to 64 letters, digits, '_', '.' and '-'"
	// +optional
	Parameters *Parameters `json:"parameters,omitempty"`
}

// Parameters holds the parameters of a request, by name.
// +kubebuilder:validation:MaxProperties=32
type Parameters map[string]string

// RegistryToken names a short-lived login to an image registry.
type RegistryToken struct {
	// ECR is the registry of the Backend's AWS account and region.
	// +kubebuilder:validation:Enum=ECR
	Type string `json:"type"`
}

// Certificate describes a certificate from Vault's PKI engine. Its role decides which names
// are allowed, and the type of the key.
//
// +kubebuilder:validation:XValidation:rule="has(self.commonName) || (has(self.dnsNames) && size(self.dnsNames) > 0) || (has(self.ipAddresses) && size(self.ipAddresses) > 0) || (has(self.uris) && size(self.uris) > 0)",message="set at least one of commonName, dnsNames, ipAddresses and uris"
type Certificate struct {
	// A role's issue endpoint, such as pki/issue/shop or pki/issuer/next/issue/shop.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('(^|/)[.][.]?(/|$)|[%?#[:cntrl:]]')",message="a path may hold no . or .. segment, no %, ? or #, and no control character"
	// +kubebuilder:validation:XValidation:rule="self.matches('[^/]/+issue/+[^/]+/*$')",message="must be an issue endpoint, as in pki/issue/<role>"
	Path string `json:"path"`

	// The subject's common name. Vault also makes a host name here a DNS name. Unless the role
	// says otherwise, Vault requires one.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	CommonName string `json:"commonName,omitempty"`

	// Further DNS names, one to an entry.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[^,\s]+$`
	// +listType=atomic
	// +optional
	DNSNames []string `json:"dnsNames,omitempty"`

	// IPv4 and IPv6 addresses.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=45
	// +kubebuilder:validation:items:Pattern=`^[0-9A-Fa-f.:]+$`
	// +listType=atomic
	// +optional
	IPAddresses []string `json:"ipAddresses,omitempty"`

	// URIs, such as a SPIFFE id.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=2048
	// +kubebuilder:validation:items:Pattern=`^[^,\s]+$`
	// +listType=atomic
	// +optional
	URIs []string `json:"uris,omitempty"`

	// How long the certificate lasts, such as 720h; at least 10m. The role's max_ttl caps it.
	// If unset: the role's ttl.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('10m')",message="must be a duration of at least 10m in s, m or h, such as 720h"
	// +optional
	TTL *metav1.Duration `json:"ttl,omitempty"`
}
