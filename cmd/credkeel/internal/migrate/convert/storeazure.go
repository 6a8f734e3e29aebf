package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

type azureProvider struct {
	URL        string           `json:"vaultUrl"`
	AuthType   string           `json:"authType"`
	TenantID   string           `json:"tenantId"`
	IdentityID string           `json:"identityId"`
	Account    *accountSelector `json:"serviceAccountRef"`
	Secrets    struct {
		ClientID     *keySelector `json:"clientId"`
		TenantID     *keySelector `json:"tenantId"`
		ClientSecret *keySelector `json:"clientSecret"`
	} `json:"authSecretRef"`
	// A Backend tells the cloud from the vault's address.
	EnvironmentType json.RawMessage `json:"environmentType"`
	UseAzureSDK     json.RawMessage `json:"useAzureSDK"`
}

func (a *azureProvider) backend(s *storeConversion) (corev1alpha1.BackendSpec, string) {
	spec := &corev1alpha1.AzureKeyVault{URL: corev1alpha1.URL(a.URL), TenantID: a.TenantID}
	switch cmp.Or(a.AuthType, "ServicePrincipal") {
	case "ServicePrincipal":
		if a.Secrets.ClientID == nil || a.Secrets.ClientSecret == nil {
			s.fail(errors.New("it has no login; give authSecretRef a clientId and a clientSecret"))
			break
		}
		spec.SecretRef, spec.ClientID = new(s.secret(*a.Secrets.ClientSecret, "AZURE_CLIENT_SECRET")), s.guid(a.Secrets.ClientID)
	case "ManagedIdentity":
		s.keyless(nil)
		spec.ClientID = a.IdentityID
		s.noteOperator("log in as the managed identity", spec.ClientID)
	case "WorkloadIdentity":
		a.workloadIdentity(s, spec)
	default:
		s.fail(unsupported("authType", a.AuthType, "say ServicePrincipal, ManagedIdentity or WorkloadIdentity"))
	}
	return corev1alpha1.BackendSpec{AzureKeyVault: spec}, "**"
}

func (a *azureProvider) workloadIdentity(s *storeConversion, spec *corev1alpha1.AzureKeyVault) {
	login := s.keyless(a.Account)
	if a.Account != nil {
		spec.ClientID, spec.TenantID = s.guid(a.Secrets.ClientID), cmp.Or(s.guid(a.Secrets.TenantID), a.TenantID)
		if spec.TenantID == "" {
			spec.TenantID = s.annotation(*a.Account, "azure.workload.identity/tenant-id")
		}
		if spec.ClientID == "" && !s.perNamespace(a.Account.Namespace) {
			spec.ClientID = s.annotation(*a.Account, "azure.workload.identity/client-id")
		}
	}
	if login == asOperator {
		s.noteOperator("log in, by a federated credential, as the client", spec.ClientID)
		return
	}
	spec.ServiceAccountName = a.Account.Name
	if spec.TenantID == "" {
		s.fail(errors.New("it takes the tenant from External Secrets' environment; give it a tenantId"))
	}
	if spec.ClientID == "" {
		s.item.note("let Credkeel read the client id from the ServiceAccount's annotation (rbac.tenantAnnotations)")
	}
}

var guidPattern = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// guid returns an id that a store keeps in a Secret and a Backend in its spec, and nothing else that a Secret may hold.
func (s *storeConversion) guid(from *keySelector) string {
	if from == nil {
		return ""
	}
	if s.perNamespace(from.Namespace) {
		s.fail(fmt.Errorf("it takes Secret %q from each namespace; give each a SecretStore instead", from.Name))
		return ""
	}
	id := strings.TrimSpace(s.data(s.item, "Secret", s.namespaceOf(from.Namespace), from.Name)[from.Key])
	if !guidPattern.MatchString(id) {
		s.fail(fmt.Errorf("a Backend has its ids in its spec, and none was found under %q in Secret %q; migrate that in the same run, or use --cluster", from.Key, from.Name))
		return ""
	}
	return id
}

func (*azureProvider) source(key, version string) (secretsv1alpha1.Source, error) {
	name := strings.TrimPrefix(key, "secret/")
	if strings.HasPrefix(key, "cert/") || strings.HasPrefix(key, "key/") {
		return secretsv1alpha1.Source{}, unsupported("the key", key, "Credkeel uses a key vault's secrets, and not its certificates or keys")
	}
	return checkedSource(corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{}}, name, version)
}

// search ignores the path, as External Secrets does.
func (*azureProvider) search(_ *Item, f findRef) (secretsv1alpha1.DataSource, error) {
	return under("/", f.byNameAndTags()), nil
}

// field ignores the property, as External Secrets does.
func (*azureProvider) field(pushedKey) (string, error) { return "", nil }

func (a *azureProvider) server() string { return strings.TrimRight(a.URL, "/") }
