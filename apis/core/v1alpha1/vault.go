package v1alpha1

// Vault describes a HashiCorp Vault server.
// +kubebuilder:validation:XValidation:rule="!has(self.auth.cert) || !has(self.clientCertSecretRef)",message="auth.cert already names the client certificate; drop clientCertSecretRef"
type Vault struct {
	// The server's address, such as https://vault.example.com:8200.
	URL URL `json:"url"`

	TLS `json:",inline"`

	// The Vault namespace to log in to and read from.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_./-]*$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// How to log in.
	Auth VaultAuth `json:"auth"`
}

// VaultAuth holds exactly one way to log in.
// +kubebuilder:validation:XValidation:rule="[has(self.appRole), has(self.token), has(self.kubernetes), has(self.jwt), has(self.cert), has(self.aws), has(self.gcp)].exists_one(x, x)",message="set exactly one of appRole, token, kubernetes, jwt, cert, aws and gcp"
type VaultAuth struct {
	// Log in with a role id and a secret id.
	// +optional
	AppRole *VaultAppRoleAuth `json:"appRole,omitempty"`

	// Use a Vault token as it is.
	// +optional
	Token *VaultTokenAuth `json:"token,omitempty"`

	// Log in to the Kubernetes auth method with a ServiceAccount token.
	// +optional
	Kubernetes *VaultJWTAuth `json:"kubernetes,omitempty"`

	// Log in to the JWT auth method with a ServiceAccount token or another JWT.
	// +optional
	JWT *VaultJWTAuth `json:"jwt,omitempty"`

	// Log in with a TLS client certificate.
	// +optional
	Cert *VaultCertAuth `json:"cert,omitempty"`

	// Log in to the AWS auth method with an IAM identity.
	// +optional
	AWS *VaultAWSAuth `json:"aws,omitempty"`

	// Log in to the Google Cloud auth method with a service account.
	// +optional
	GCP *VaultGCPAuth `json:"gcp,omitempty"`
}

// VaultMount says where an auth method is mounted.
type VaultMount struct {
	// The path under auth/ where the method is mounted. If unset: approle, kubernetes, jwt, cert, aws or gcp.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_./-]*$`
	// +optional
	MountPath string `json:"mountPath,omitempty"`
}

// VaultAppRoleAuth is a login to the AppRole auth method.
type VaultAppRoleAuth struct {
	VaultMount `json:",inline"`

	// A Secret with the keys role_id and secret_id.
	SecretRef SecretRef `json:"secretRef"`
}

// VaultTokenAuth is a Vault token that was issued elsewhere.
type VaultTokenAuth struct {
	// A Secret with the key token.
	SecretRef SecretRef `json:"secretRef"`
}

// VaultJWTAuth is a login with a JWT. With neither secretRef nor serviceAccountName, it
// is the operator's own ServiceAccount token, which only a shared Backend may use.
//
// +kubebuilder:validation:XValidation:rule="!has(self.secretRef) || !has(self.serviceAccountName)",message="set secretRef or serviceAccountName, not both"
// +kubebuilder:validation:XValidation:rule="has(self.serviceAccountName) || !(has(self.audience) || self.role.contains('{namespace}'))",message="audience, and {namespace} in role, need serviceAccountName"
type VaultJWTAuth struct {
	VaultMount `json:",inline"`

	// The Vault role. With serviceAccountName, {namespace} stands for the tenant's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Role string `json:"role"`

	// Log in as the ServiceAccount of this name in each tenant's namespace, so that Vault's
	// policies and audit log see the tenant. Only for shared Backends.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// The audience of the tenants' tokens; never one that the API server accepts. If unset: vault.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Audience string `json:"audience,omitempty"`

	// A Secret whose key token holds the JWT.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}

// VaultCertAuth is a login to the TLS certificate auth method.
type VaultCertAuth struct {
	VaultMount `json:",inline"`

	// A Secret with the keys tls.crt and tls.key.
	SecretRef SecretRef `json:"secretRef"`

	// The certificate role. If unset, Vault tries them all.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Role string `json:"role,omitempty"`
}

// VaultAWSAuth is a login to the AWS auth method.
type VaultAWSAuth struct {
	VaultMount `json:",inline"`

	// The Vault role, whose auth_type is iam.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Role string `json:"role"`

	// The region of the STS endpoint that Vault asks. If unset: the global endpoint, as in Vault.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[a-z0-9]+(-[a-z0-9]+)+$`
	// +optional
	Region string `json:"region,omitempty"`

	// The method's iam_server_id_header_value, which keeps the login from being used at another Vault.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[ -~]*$`
	// +optional
	ServerID string `json:"serverID,omitempty"`

	// A Secret with the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, optionally,
	// AWS_SESSION_TOKEN. If unset: the operator's own identity, which only a shared Backend may use.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}

// VaultGCPAuth is a login to the Google Cloud auth method.
// +kubebuilder:validation:XValidation:rule="!has(self.secretRef) || !has(self.serviceAccountEmail)",message="a key names its own service account; drop serviceAccountEmail"
type VaultGCPAuth struct {
	VaultMount `json:",inline"`

	// The Vault role, whose type is iam.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Role string `json:"role"`

	// The Google service account that the operator's own identity signs as. If unset: its own.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[a-z0-9._-]+@[a-z0-9.-]+$`
	// +optional
	ServiceAccountEmail string `json:"serviceAccountEmail,omitempty"`

	// A Secret whose key credentials.json holds a service account key. If unset: the operator's
	// own identity, which only a shared Backend may use.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}
