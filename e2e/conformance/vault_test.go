package conformance

import (
	"testing"

	"github.com/hashicorp/vault/api"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
	"github.com/credkeel/credkeel/providers/vault"
)

func vaultConnection(h *harness.Harness) providers.Connection {
	return providers.Connection{
		Spec: corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{
			URL:  corev1alpha1.URL(h.Stack.Vault.URL),
			Auth: corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{}},
		}},
		Credentials: map[string]string{"token": h.Stack.Vault.Token},
	}
}

func vaultSubject(h *harness.Harness, prefix string, write func(name, value string)) storeSubject {
	return asStore(prefix, storeSubject{
		open:             new(vault.Logins).Open,
		conn:             vaultConnection(h),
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

func TestWritingVaultKV1(t *testing.T) {
	mount, h := harness.Name("kv1"), harness.New(t)
	h.Must(h.Vault().Sys().Mount(mount, &api.MountInput{Type: "kv"}))
	runWritable(t, func(t *testing.T, h *harness.Harness) writable {
		return writable{
			open: new(vault.Logins).Open, conn: vaultConnection(h), root: mount + "/", separator: "/",
			abilities: store.Abilities{Fields: true, MaxSize: 1 << 20},
			seed: func(name, value string, _ tags) {
				h.Must(h.Vault().KVv1(mount).Put(t.Context(), name, map[string]any{"value": value}))
			},
		}
	})
}

// The mount has two segments, and requires check-and-set.
func TestWritingVaultKV2(t *testing.T) {
	mount, h := harness.Name("kv2")+"/apps", harness.New(t)
	h.Must(h.Vault().Sys().Mount(mount, &api.MountInput{Type: "kv-v2"}))
	h.Eventually(func() error {
		_, err := h.Vault().Logical().Write(mount+"/config", map[string]any{"cas_required": true})
		return err
	})
	runWritable(t, func(t *testing.T, h *harness.Harness) writable {
		kv := h.Vault().KVv2(mount)
		return writable{
			open: new(vault.Logins).Open, conn: vaultConnection(h), root: mount + "/data/", separator: "/",
			abilities: store.Abilities{Fields: true, MaxSize: 1 << 20, Marks: true, CreateOnly: true, CheckAndSet: true, Recoverable: true},
			seed: func(name, value string, has tags) {
				_, err := kv.Put(t.Context(), name, map[string]any{"value": value}, api.WithCheckAndSet(0))
				h.Must(err)
				_, err = h.Vault().Logical().Write(mount+"/metadata/"+name, map[string]any{"custom_metadata": has})
				h.Must(err)
			},
			tags: func(name string) tags {
				metadata, err := kv.GetMetadata(t.Context(), name)
				h.Must(err)
				has := tags{}
				for key, value := range metadata.CustomMetadata {
					has[key] = value.(string)
				}
				return has
			},
		}
	})
}
