package migrate_test

import (
	"errors"
	"path/filepath"
	"strings"

	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

// withClusterStore mounts a KV v2 engine, and makes a ClusterSecretStore for it. Both have the
// namespace's name. It returns a namespace for the operator.
func (f *fixture) withClusterStore() (own string) {
	originals.InstallVaultKinds(f.Harness)
	f.Must(f.Vault().Sys().Mount(f.ns, &vault.MountInput{Type: "kv-v2"}))
	f.Eventually(func() error {
		_, err := f.Vault().Logical().Read(f.ns + "/data/any")
		return err
	})
	f.given(`{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {token: "` + f.Stack.Vault.Token + `"}}
---
{apiVersion: external-secrets.io/v1, kind: ClusterSecretStore, metadata: {name: NAMESPACE},
 spec: {provider: {vault: {server: VAULT, path: NAMESPACE, auth: {tokenSecretRef: {namespace: NAMESPACE, name: login, key: token}}}}}}`)
	return f.Namespace()
}

// given applies manifests in the namespace, after filling in NAMESPACE, VAULT and STORE.
func (f *fixture) given(manifests string) {
	f.t.Helper()
	filled := strings.NewReplacer("NAMESPACE", f.ns, "VAULT", `"`+f.Stack.Vault.URL+`"`, "STORE", "{kind: ClusterSecretStore, name: "+f.ns+"}").Replace(manifests)
	f.Must(f.Apply("---\n"+filled, "-n", f.ns))
}

func (f *fixture) write(path string, data map[string]any) *vault.Secret {
	f.t.Helper()
	reply, err := f.Vault().Logical().Write(path, data)
	f.Must(err)
	return reply
}

func (f *fixture) store(name string, data map[string]any) {
	f.write(f.ns+"/data/"+name, map[string]any{"data": data})
}

// applyBackends applies the Backends that a dry run with these arguments writes, and waits until the operator has seen them.
func (f *fixture) applyBackends(args []string) {
	f.t.Helper()
	dir := f.t.TempDir()
	f.migrate(0, append([]string{"-o", dir}, args...))
	files, err := filepath.Glob(filepath.Join(dir, "*", "backend-*.yaml"))
	f.Must(err)
	for _, file := range files {
		_, err := f.Kubectl("apply", "-f", file)
		f.Must(err)
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "backend-"), ".yaml")
		backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(filepath.Base(filepath.Dir(file)), name)}
		f.Eventually(func() error {
			if f.Must(f.Get(backend)); backend.Status.ObservedGeneration != backend.Generation {
				return errors.New("the operator has not seen the Backend")
			}
			return nil
		})
	}
}

func (f *fixture) old(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	old := &unstructured.Unstructured{}
	old.SetGroupVersionKind(kind)
	old.SetNamespace(namespace)
	old.SetName(name)
	f.Must(f.Get(old))
	return old
}

// synced leaves the Secret of an object of either Vault operator that exists.
func (f *fixture) synced(kind schema.GroupVersionKind, name string, data map[string]string) relic {
	old := f.old(kind, f.ns, name)
	if kind.Kind == "ExternalSecret" {
		originals.ExternalSecret(f.Harness, old, name, data)
	} else {
		secret := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, name), StringData: data}
		secret.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(old, kind)}
		f.Create(secret)
	}
	return newRelic(&secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(f.ns, name)}, func() any { return f.secretState(name) }, old)
}

// external leaves an ExternalSecret of the cluster's store, and its Secret. spec is a mapping without its braces.
func (f *fixture) external(name, spec string, data map[string]string) relic {
	f.given("{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: " + name + "}, spec: {secretStoreRef: STORE, " + spec + "}}")
	return f.synced(originals.ExternalSecrets.WithKind("ExternalSecret"), name, data)
}

func (f *fixture) data(namespace, name string) map[string]string {
	f.t.Helper()
	data, err := f.Secret(namespace, name)
	f.Must(err)
	return data
}
