package backend

import (
	"cmp"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// backendType is what differs between the types of Backend, in the same terms for all.
type backendType struct {
	name string
	// serves lists the kinds it can serve. The client of the first checks its health.
	serves []corev1alpha1.Kind
	qps    int32
	url    corev1alpha1.URL
	tls    corev1alpha1.TLS
	// login names the Secret to log in with, and the keys that it must hold.
	login *corev1alpha1.SecretRef
	keys  []string
	// jwt is set for a Kubernetes or JWT login to Vault.
	jwt *corev1alpha1.VaultJWTAuth
}

func typeOf(spec *corev1alpha1.BackendSpec) backendType {
	const (
		defaultQPS = 500
		// IAM throttles early and publishes no rate.
		awsQPS = 10
	)
	stores := []corev1alpha1.Kind{corev1alpha1.KindSecretDefinition}
	switch {
	case spec.Vault != nil:
		t := backendType{name: "vault", serves: stores, qps: defaultQPS, url: spec.Vault.URL, tls: spec.Vault.TLS}
		t.describeVaultLogin(&spec.Vault.Auth)
		return t
	case spec.RabbitMQ != nil:
		return backendType{
			name: "rabbitmq", serves: []corev1alpha1.Kind{corev1alpha1.KindUser}, qps: defaultQPS,
			url: spec.RabbitMQ.URL, tls: spec.RabbitMQ.TLS,
			login: spec.RabbitMQ.SecretRef, keys: []string{"username", "password"},
		}
	case spec.AWS != nil:
		return backendType{
			name: "aws", serves: []corev1alpha1.Kind{corev1alpha1.KindGroup, corev1alpha1.KindSecretDefinition}, qps: awsQPS,
			url: spec.AWS.Endpoint, tls: spec.AWS.TLS,
			login: spec.AWS.SecretRef, keys: []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"},
		}
	case spec.AzureKeyVault != nil:
		return backendType{
			name: "azureKeyVault", serves: stores, qps: defaultQPS,
			url: spec.AzureKeyVault.URL, tls: spec.AzureKeyVault.TLS,
			login: spec.AzureKeyVault.SecretRef, keys: []string{"AZURE_CLIENT_SECRET"},
		}
	default:
		return backendType{name: "unknown"}
	}
}

func (t *backendType) describeVaultLogin(auth *corev1alpha1.VaultAuth) {
	switch t.jwt = cmp.Or(auth.Kubernetes, auth.JWT); {
	case t.jwt != nil:
		t.login, t.keys = t.jwt.SecretRef, []string{"token"}
	case auth.AppRole != nil:
		t.login, t.keys = &auth.AppRole.SecretRef, []string{"role_id", "secret_id"}
	case auth.Token != nil:
		t.login, t.keys = &auth.Token.SecretRef, []string{"token"}
	case auth.Cert != nil:
		t.login = &auth.Cert.SecretRef
		t.tls.ClientCertSecretRef = t.login
	}
}

// perTenant reports whether each namespace logs in under an identity of its own.
func (t backendType) perTenant() bool { return t.jwt != nil && t.jwt.ServiceAccountName != "" }

// connectionSpec returns the part of a spec that a client depends on, so that a change to
// grants or mode keeps the client and its login.
func connectionSpec(spec corev1alpha1.BackendSpec) corev1alpha1.BackendSpec {
	spec.DefaultFor, spec.Mode, spec.Grants = nil, "", nil
	if spec.AWS != nil {
		aws := *spec.AWS
		aws.BlockedUsers = nil
		spec.AWS = &aws
	}
	return spec
}
