package backendtype

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

const (
	defaultQPS = 500
	// IAM throttles early and publishes no rate.
	awsQPS = 10

	// parameterPrefix is store.ParameterPrefix. That package imports this one.
	parameterPrefix  = "ssm:"
	maxAWSSecretName = 512
)

// Of returns the type of a spec. One that this version does not know is named "unknown", and serves nothing.
func Of(spec *corev1alpha1.BackendSpec) Type {
	secrets := []corev1alpha1.Kind{corev1alpha1.KindSecretDefinition}
	switch {
	case spec.Vault != nil:
		return withVaultLogin(&spec.Vault.Auth, Type{
			Name: "vault", Serves: secrets, QPS: defaultQPS,
			URL: spec.Vault.URL, TLS: spec.Vault.TLS,
			SpellPath: dropSpareSlashes, CheckPath: checkVault, Folder: vaultFolder,
		})
	case spec.RabbitMQ != nil:
		return Type{
			Name: "rabbitmq", Serves: []corev1alpha1.Kind{corev1alpha1.KindUser}, QPS: defaultQPS,
			URL: spec.RabbitMQ.URL, TLS: spec.RabbitMQ.TLS,
			Login: spec.RabbitMQ.SecretRef, LoginKeys: []string{"username", "password"},
		}
	case spec.AWS != nil:
		serves := secrets
		// IAM is read and swept for a whole account, which is no tenant's to do.
		if spec.AWS.ServiceAccountName == "" {
			serves = []corev1alpha1.Kind{corev1alpha1.KindGroup, corev1alpha1.KindSecretDefinition}
		}
		return Type{
			Name: "aws", Serves: serves, QPS: awsQPS,
			URL: spec.AWS.Endpoint, TLS: spec.AWS.TLS,
			Login: spec.AWS.SecretRef, LoginKeys: awsKeys(),
			Tenant:    Tenant{ServiceAccountName: spec.AWS.ServiceAccountName, Audience: cmp.Or(spec.AWS.Audience, "sts.amazonaws.com")},
			SpellPath: spellAWS, CheckPath: checkAWS, Folder: awsFolder,
		}
	case spec.AzureKeyVault != nil:
		return Type{
			Name: "azureKeyVault", Serves: secrets, QPS: defaultQPS,
			URL: spec.AzureKeyVault.URL, TLS: spec.AzureKeyVault.TLS,
			Login: spec.AzureKeyVault.SecretRef, LoginKeys: []string{"AZURE_CLIENT_SECRET"}, Tenant: azureTenant(spec.AzureKeyVault),
			SpellPath: spellAzure, CheckPath: checkAzure, Folder: azureFolder,
		}
	case spec.GCP != nil:
		return gcp(spec.GCP)
	case spec.Kubernetes != nil:
		return kubernetes(spec.Kubernetes)
	default:
		return Type{Name: "unknown"}
	}
}

func withVaultLogin(auth *corev1alpha1.VaultAuth, t Type) Type {
	switch t.JWT = cmp.Or(auth.Kubernetes, auth.JWT); {
	case t.JWT != nil:
		t.Login, t.LoginKeys = t.JWT.SecretRef, []string{"token"}
		t.Tenant = Tenant{ServiceAccountName: t.JWT.ServiceAccountName, Audience: cmp.Or(t.JWT.Audience, "vault")}
	case auth.AppRole != nil:
		t.Login, t.LoginKeys = &auth.AppRole.SecretRef, []string{"role_id", "secret_id"}
	case auth.Token != nil:
		t.Login, t.LoginKeys = &auth.Token.SecretRef, []string{"token"}
	case auth.Cert != nil:
		t.Login = &auth.Cert.SecretRef
		t.TLS.ClientCertSecretRef = t.Login
	case auth.AWS != nil:
		t.Login, t.LoginKeys = auth.AWS.SecretRef, awsKeys()
	case auth.GCP != nil:
		t.Login, t.LoginKeys = auth.GCP.SecretRef, []string{"credentials.json"}
	}
	return t
}

func awsKeys() []string { return []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} }

func azureTenant(spec *corev1alpha1.AzureKeyVault) Tenant {
	tenant := Tenant{ServiceAccountName: spec.ServiceAccountName, Audience: cmp.Or(spec.Audience, "api://AzureADTokenExchange")}
	if spec.ClientID == "" {
		tenant.Annotation = "azure.workload.identity/client-id"
	}
	return tenant
}

func dropSpareSlashes(path string) string {
	return strings.Join(strings.FieldsFunc(path, func(r rune) bool { return r == '/' }), "/")
}

func hasDotSegment(path string) bool {
	segments := strings.Split(path, "/")
	return slices.Contains(segments, ".") || slices.Contains(segments, "..")
}

// Vault's client resolves dot segments and its server decodes escapes, so a path with either
// would be granted as one secret and read as another.
func checkVault(path string) error {
	if hasDotSegment(path) {
		return providers.Errorf(providers.ErrInvalid, "path %q has a . or .. segment; write the path in full", path)
	}
	if strings.ContainsAny(path, "%?#") {
		return providers.Errorf(providers.ErrInvalid, "path %q holds %%, ? or #; write it unescaped, and pin a version with the version field", path)
	}
	first, _, _ := strings.Cut(path, "/")
	switch strings.ToLower(first) {
	case "auth", "sys", "identity", "cubbyhole":
		return providers.Errorf(providers.ErrDenied, "path %q is under %s/, which Credkeel never reads; keep secrets in a KV mount", path, first)
	}
	return nil
}

var (
	azureName     = regexp.MustCompile(`^[a-z0-9-]{1,127}$`)
	awsSecretName = regexp.MustCompile(`^[A-Za-z0-9/_+=.@!-]+$`)
	parameterName = regexp.MustCompile(`^/[A-Za-z0-9/_.-]+$`)
)

func spellAzure(path string) string {
	return strings.ToLower(dropSpareSlashes(path))
}

func checkAzure(path string) error {
	if !azureName.MatchString(path) {
		return providers.Errorf(providers.ErrInvalid, "path %q is not the name of a Key Vault secret, which is 1 to 127 letters, digits and dashes; pin a version with the version field", path)
	}
	return nil
}

func spellAWS(path string) string {
	path = dropSpareSlashes(path)
	if n := len(parameterPrefix); len(path) >= n && strings.EqualFold(path[:n], parameterPrefix) {
		return parameterPrefix + "/" + dropSpareSlashes(path[n:])
	}
	return path
}

// An ARN or a selector is a second spelling of a name, and the parameters under
// /aws/reference are a second way into Secrets Manager.
func checkAWS(path string) error {
	name, isParameter := strings.CutPrefix(path, parameterPrefix)
	switch {
	case strings.Contains(name, ":"):
		return providers.Errorf(providers.ErrInvalid, "path %q is an ARN or has a selector; give the plain name, and pin a version with the version field", path)
	case hasDotSegment(name):
		return providers.Errorf(providers.ErrInvalid, "path %q has a . or .. segment; write the path in full", path)
	case isParameter && strings.HasPrefix(strings.ToLower(name)+"/", "/aws/reference/"):
		return providers.Errorf(providers.ErrDenied, "path %q reaches Secrets Manager through Parameter Store; name the secret itself, without %s", path, parameterPrefix)
	case isParameter && !parameterName.MatchString(name):
		return providers.Errorf(providers.ErrInvalid, "path %q is not the name of a parameter, which has only letters, digits and /_.-", path)
	case !isParameter && (len(name) > maxAWSSecretName || !awsSecretName.MatchString(name)):
		return providers.Errorf(providers.ErrInvalid, "path %q is not the name of a Secrets Manager secret, which is up to 512 letters, digits and /_+=.@!-", path)
	}
	return nil
}
