package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Patterns is a list of patterns. In each, * matches any run of characters (in a path,
// within one segment), ** also spans a path's segments, and {namespace} stands for the
// namespace of the object being judged. Every other character stands for itself.
//
// +kubebuilder:validation:MaxItems=256
// +kubebuilder:validation:items:MinLength=1
// +kubebuilder:validation:items:MaxLength=1024
type Patterns []string

// Grant lets some namespaces do some things through a shared Backend.
// +kubebuilder:validation:XValidation:rule="has(self.namespaces) != has(self.namespaceSelector)",message="set exactly one of namespaces and namespaceSelector"
type Grant struct {
	// The namespaces that this grant is for, by name or pattern.
	// +optional
	Namespaces Patterns `json:"namespaces,omitempty"`

	// The namespaces that this grant is for, by label. Only in cluster-wide installs.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Whether deleting one of their Users, Groups, Memberships, IAMUsers or IAMRoles always removes
	// what it owns, whatever its mode, deletionPolicy and finalizers say.
	// +optional
	MustCleanUp bool `json:"mustCleanUp,omitempty"`

	// If set, the grant covers only objects whose spec.expiresAt is at most this far ahead, such
	// as 8h. It then covers no kind that lacks that field.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",message="must be a duration of at least 1s in ms, s, m or h, such as 8h"
	// +optional
	MaxLifetime *metav1.Duration `json:"maxLifetime,omitempty"`

	// What their SecretDefinitions may read, and their SecretPushes write.
	// +optional
	Secrets *SecretsGrant `json:"secrets,omitempty"`

	// What their Users may be.
	// +optional
	Users *UsersGrant `json:"users,omitempty"`

	// What their Vhosts may be.
	// +optional
	VHosts *VHostsGrant `json:"vhosts,omitempty"`

	// What their Groups and Memberships may be.
	// +optional
	Groups *GroupsGrant `json:"groups,omitempty"`

	// What their IAMUsers may be.
	// +optional
	IAMUsers *IAMUsersGrant `json:"iamUsers,omitempty"`

	// What their IAMRoles may be.
	// +optional
	IAMRoles *IAMRolesGrant `json:"iamRoles,omitempty"`
}

// SecretsGrant bounds SecretDefinitions and SecretPushes.
type SecretsGrant struct {
	// The paths that may be read, as the store's API spells them: secret/data/... on Vault's
	// KV v2. There, {namespace} may not stand for a mount or for the data segment.
	// +optional
	Paths Patterns `json:"paths,omitempty"`

	// The Vault paths that spec.dynamic may have leased credentials issued from, such as
	// database/creds/{namespace}. {namespace} is bound as in paths.
	// +optional
	DynamicPaths Patterns `json:"dynamicPaths,omitempty"`

	// The Vault paths that spec.certificate may have certificates issued from, such as
	// pki/issue/{namespace}. {namespace} is bound as in paths.
	// +optional
	CertificatePaths Patterns `json:"certificatePaths,omitempty"`

	// The names that a certificate may be for, such as *.{namespace}.svc. An empty list allows none.
	// If unset: Vault's role alone decides.
	// +optional
	CertificateNames Patterns `json:"certificateNames,omitzero"`

	// The longest that a certificate may be valid for, such as 720h. If unset: Vault's role alone decides.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",message="must be a duration of at least 1s in ms, s, m or h, such as 720h"
	// +optional
	MaxCertificateTTL *metav1.Duration `json:"maxCertificateTTL,omitempty"`

	// The paths that may be written, by a SecretPush or by generate in keysMap. They are
	// spelled as in paths.
	// +optional
	WritePaths Patterns `json:"writePaths,omitempty"`

	// Whether a SecretPush may take over a secret that is there.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// The paths that find may list, spelled as in paths. It shows only what paths covers too.
	// +optional
	FindPaths Patterns `json:"findPaths,omitempty"`

	// The Vault paths that spec.dynamic may send a POST to, such as aws/sts/{namespace}.
	// +optional
	PostPaths Patterns `json:"postPaths,omitempty"`

	// The names of the parameters that such a POST may have.
	// +optional
	Parameters Patterns `json:"parameters,omitempty"`

	// The Vault paths that spec.dynamic may take an answer without a lease from: static roles,
	// such as database/static-creds/{namespace}, and access tokens.
	// +optional
	UnleasedPaths Patterns `json:"unleasedPaths,omitempty"`

	// Whether spec.registryToken may be used. The token has all of the Backend's rights on the registry.
	// +optional
	RegistryTokens bool `json:"registryTokens,omitempty"`
}

// UsersGrant bounds Users.
type UsersGrant struct {
	// The broker usernames that may be owned.
	// +optional
	Names Patterns `json:"names,omitempty"`

	// The virtual hosts that permissions may be given on.
	// +optional
	VHosts Patterns `json:"vhosts,omitempty"`

	// The tags that may be given. A pattern such as * also allows administrator.
	// +optional
	Tags Patterns `json:"tags,omitempty"`

	// Whether existing users may be taken over. What they already hold must fit this grant too.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
}

// GroupsGrant bounds Groups and Memberships. Group and user names match in any letter case.
type GroupsGrant struct {
	// The groups that may be owned and joined.
	// +optional
	Names Patterns `json:"names,omitempty"`

	// The groups that may only be joined.
	// +optional
	Join Patterns `json:"join,omitempty"`

	// The IAM users that may be made members.
	// +optional
	Members Patterns `json:"members,omitempty"`

	// The IAM paths, besides /, that a group may have. Policies elsewhere in the account
	// may give rights by path.
	// +optional
	Paths Patterns `json:"paths,omitempty"`

	// The ARNs of the managed policies that may be attached.
	// +optional
	Policies Patterns `json:"policies,omitempty"`

	// Whether inline policies may be set. An inline policy can give any right in the account.
	// +optional
	InlinePolicies bool `json:"inlinePolicies,omitempty"`

	// Whether existing groups may be taken over. What they already hold must fit this grant too.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
}
