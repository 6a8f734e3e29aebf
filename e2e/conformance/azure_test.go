package conformance

import (
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/azurekv"
	"github.com/credkeel/credkeel/providers/store"
)

func azureConnection(azure *fakeazure.Server) providers.Connection {
	return providers.Connection{
		Spec: corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{
			URL: fakeazure.VaultURL, TenantID: fakeazure.TenantID, ClientID: fakeazure.ClientID,
		}},
		Credentials: map[string]string{"AZURE_CLIENT_SECRET": fakeazure.ClientSecret},
		HTTP:        azure.Client(),
	}
}

func TestAzureKeyVault(t *testing.T) {
	run(t, func(t *testing.T, _ *harness.Harness) storeSubject {
		azure := fakeazure.Start(t)
		return asStore("", storeSubject{
			open:             azurekv.Open,
			conn:             azureConnection(azure),
			wrongCredentials: map[string]string{"AZURE_CLIENT_SECRET": "not-this-one"},
			write:            func(name, value string) { azure.Put(name, value) },
			harmless:         harness.Path("/oauth2/"),
		})
	})
}

func TestWritingAzureKeyVault(t *testing.T) {
	runWritable(t, func(t *testing.T, _ *harness.Harness) writable {
		azure := fakeazure.Start(t)
		azure.ShortPages(2)
		return writable{
			open: azurekv.Open, conn: azureConnection(azure), separator: "--",
			abilities: store.Abilities{MaxSize: 25 << 10, Marks: true, Recoverable: true},
			seed:      func(name, value string, has tags) { azure.PutVersion(name, fakeazure.Version{Value: value, Tags: has}) },
			tags: func(name string) tags {
				versions, _ := azure.Versions(name)
				return versions[len(versions)-1].Tags
			},
		}
	})
}
