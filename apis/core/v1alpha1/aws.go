package v1alpha1

// AWS describes an AWS account.
// +kubebuilder:validation:XValidation:rule="!has(self.externalID) || has(self.roleARN)",message="externalID needs roleARN"
// +kubebuilder:validation:XValidation:rule="!has(self.serviceAccountName) || (has(self.roleARN) && !has(self.secretRef) && !has(self.externalID))",message="serviceAccountName needs roleARN, and goes with neither secretRef nor externalID"
// +kubebuilder:validation:XValidation:rule="!has(self.serviceAccountName) || !(has(self.blockedUsers) || has(self.oidcProviderARN) || has(self.podIdentityClusterARN))",message="with serviceAccountName a Backend serves no IAM kind; put blockedUsers, oidcProviderARN and podIdentityClusterARN on another"
// +kubebuilder:validation:XValidation:rule="!has(self.audience) || has(self.serviceAccountName)",message="audience needs serviceAccountName"
type AWS struct {
	// The region, such as eu-west-1. It also selects the partition.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[a-z0-9]+(-[a-z0-9]+)+$`
	Region string `json:"region"`

	// An address to send every request to, in place of AWS's own endpoints.
	// +optional
	Endpoint URL `json:"endpoint,omitempty"`

	TLS `json:",inline"`

	// A Secret with the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, optionally,
	// AWS_SESSION_TOKEN. Without it or serviceAccountName: the operator's own identity (IRSA, Pod Identity),
	// which only a shared Backend may use.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	// Log in to roleARN as the ServiceAccount of this name in each tenant's namespace, so that IAM's
	// policies and CloudTrail see the tenant. Only for shared Backends, which then serve secrets alone.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// The audience of the tenants' tokens; never one that the API server accepts. If unset: sts.amazonaws.com.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Audience string `json:"audience,omitempty"`

	// A role to assume. With serviceAccountName, {namespace} stands for the tenant's namespace.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^arn:[a-z-]+:iam::[0-9]{12}:role/.+$`
	// +optional
	RoleARN string `json:"roleARN,omitempty"`

	// The external id that the role's trust policy asks for.
	// +kubebuilder:validation:MaxLength=1224
	// +optional
	ExternalID string `json:"externalID,omitempty"`

	// The account that the credentials must belong to. With any other, nothing is read or written.
	// +kubebuilder:validation:Pattern=`^[0-9]{12}$`
	// +optional
	AccountID string `json:"accountID,omitempty"`

	// The cluster's OpenID Connect provider in IAM, through which an IAMRole trusts its ServiceAccounts (IRSA).
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^arn:[a-z-]+:iam::[0-9]{12}:oidc-provider/[A-Za-z0-9._~/-]+$`
	// +optional
	OIDCProviderARN string `json:"oidcProviderARN,omitempty"`

	// This EKS cluster, whose Pod Identity an IAMRole trusts for its ServiceAccounts.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^arn:[a-z-]+:eks:[a-z0-9-]+:[0-9]{12}:cluster/[A-Za-z0-9_-]+$`
	// +optional
	PodIdentityClusterARN string `json:"podIdentityClusterARN,omitempty"`

	// IAM users, in any letter case, to keep out of every group that Credkeel owns or has
	// a claim on, whatever any object declares.
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:Pattern=`^[\w+=,.@-]{1,64}$`
	// +optional
	BlockedUsers []string `json:"blockedUsers,omitempty"`
}
