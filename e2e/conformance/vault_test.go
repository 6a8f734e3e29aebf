package conformance

import (
	"testing"

	"github.com/hashicorp/vault/api"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/vault"
)

func vaultSubject(h *harness.Harness, prefix string, write func(name, value string)) storeSubject {
	return asStore(prefix, storeSubject{
		open: new(vault.Logins).Open,
		conn: providers.Connection{
			Spec: corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{
				URL:  corev1alpha1.URL(h.Stack.Vault.URL),
				Auth: corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{}},
			}},
			Credentials: map[string]string{"token": h.Stack.Vault.Token},
		},
		wrongCredentials: map[string]string{"token": "not-this-one"},
		write:            write,
	})
}

func TestVaultKV1(t *testing.T) {
	mount, h := harness.Name("kv1"), harness.New(t)
	h.Must(h.Vault().Sys().Mount(mount, &api.MountInput{Type: "kv"}))
	run(t, func(t *testing.T, h *harness.Harness) storeSubject {
		return vaultSubject(h, mount+"/", func(name, value string) {
			h.Must(h.Vault().KVv1(mount).Put(t.Context(), name, map[string]any{"value": value}))
		})
	})
}

func TestVaultKV2(t *testing.T) {
	run(t, func(_ *testing.T, h *harness.Harness) storeSubject {
		return vaultSubject(h, "secret/data/", func(name, value string) { h.PutKV(name, map[string]any{"value": value}) })
	})
}
