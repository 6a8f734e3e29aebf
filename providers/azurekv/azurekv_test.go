package azurekv

import (
	"errors"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

// Open does no I/O, and nothing here uses what it returns.
func TestWhatALocalBackendMayNotBe(t *testing.T) {
	secret := map[string]string{"AZURE_CLIENT_SECRET": "s"}
	for _, tc := range []struct {
		url         corev1alpha1.URL
		tenant      string
		credentials map[string]string
		class       error
		want        string
	}{
		{"https://x.vault.azure.net", "t", nil, providers.ErrDenied, "operator's Azure identity"},
		{"https://x.vault.azure.net", "t", map[string]string{}, providers.ErrInvalid, "AZURE_CLIENT_SECRET"},
		{"https://x.vault.azure.net", "", secret, providers.ErrInvalid, "tenantID"},
		{"http://x.vault.azure.net", "t", secret, providers.ErrInvalid, "https://"},
		{"https://x.vault.azure.net.example.com", "t", secret, providers.ErrDenied, "only to a key vault"},
		{"https://xvault.azure.net", "t", secret, providers.ErrDenied, "only to a key vault"},
		{"https://example.com/x.vault.azure.net", "t", secret, providers.ErrDenied, "only to a key vault"},
	} {
		_, err := Open(providers.Connection{
			Spec:        corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{URL: tc.url, TenantID: tc.tenant, ClientID: "c"}},
			Credentials: tc.credentials,
		})
		if !errors.Is(err, tc.class) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q with %q", tc.url, err, tc.class, tc.want)
		}
	}
}
