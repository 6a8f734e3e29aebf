package conformance

import (
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/azurekv"
)

func TestAzureKeyVault(t *testing.T) {
	run(t, func(t *testing.T, _ *harness.Harness) storeSubject {
		azure := fakeazure.Start(t)
		return asStore("", storeSubject{
			open: azurekv.Open,
			conn: providers.Connection{
				Spec: corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{
					URL: fakeazure.VaultURL, TenantID: fakeazure.TenantID, ClientID: fakeazure.ClientID,
				}},
				Credentials: map[string]string{"AZURE_CLIENT_SECRET": fakeazure.ClientSecret},
				HTTP:        azure.Client(),
			},
			wrongCredentials: map[string]string{"AZURE_CLIENT_SECRET": "not-this-one"},
			write:            func(name, value string) { azure.Put(name, value) },
			harmless:         harness.Path("/oauth2/"),
		})
	})
}
