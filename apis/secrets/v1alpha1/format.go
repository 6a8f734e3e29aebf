package v1alpha1

const (
	// ValueFormatAnnotation on a SecretDefinition has values and imported names spelled as another
	// operator spells them, so that a Secret which it takes over stays the same.
	ValueFormatAnnotation = "credkeel.io/value-format"
	// ValueFormatExternalSecrets is the spelling of External Secrets.
	ValueFormatExternalSecrets = "external-secrets"
	// ValueFormatVaultSecretsOperator is the spelling of the Vault Secrets Operator.
	ValueFormatVaultSecretsOperator = "vault-secrets-operator"
)
