package migrate_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

func TestValuesOfExternalSecretsStayTheSame(t *testing.T) {
	f := newFixture(t)
	var recorded struct {
		Stored string
		Cases  map[string]struct {
			Spec     json.RawMessage
			KV1, KV2 map[string]string
		}
	}
	text, err := os.ReadFile(filepath.Join("testdata", "external-secrets.yaml"))
	f.Must(err)
	f.Must(yaml.UnmarshalStrict(text, &recorded))

	external := schema.GroupVersion{Group: "external-secrets.io", Version: "v1"}
	originals.InstallKind(f.Harness, "externalsecrets", external.WithKind("ExternalSecret"))
	originals.InstallKind(f.Harness, "secretstores", external.WithKind("SecretStore"))
	f.Must(f.Vault().Sys().Mount(f.ns, &vault.MountInput{Type: "kv"}))
	_, errV1 := f.Vault().Logical().WriteBytes(f.ns+"/values", []byte(recorded.Stored))
	_, errV2 := f.Vault().Logical().WriteBytes("secret/data/"+f.ns+"/values", []byte(`{"data": `+recorded.Stored+"}"))
	f.Must(cmp.Or(errV1, errV2))
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "login"), StringData: map[string]string{"token": f.Stack.Vault.Token}})

	var relics []relic
	stores := []struct{ version, mount, key string }{{"v1", f.ns, "values"}, {"v2", "secret", f.ns + "/values"}}
	for _, store := range stores {
		f.Must(f.Apply(fmt.Sprintf(`---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: %[1]s},
 spec: {provider: {vault: {server: %[2]q, path: %[3]s, version: %[1]s, auth: {tokenSecretRef: {name: login, key: token}}}}}}`,
			store.version, f.Stack.Vault.URL, store.mount), "-n", f.ns))
		for name, c := range recorded.Cases {
			name += "-" + store.version
			spec := map[string]any{"secretStoreRef": map[string]any{"name": store.version}}
			f.Must(json.Unmarshal([]byte(strings.ReplaceAll(string(c.Spec), "KEY", store.key)), &spec))
			old := &unstructured.Unstructured{Object: map[string]any{"spec": spec, "metadata": map[string]any{"namespace": f.ns, "name": name}}}
			old.SetGroupVersionKind(external.WithKind("ExternalSecret"))
			f.Create(old)

			secret := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, name), StringData: maps.Clone(c.KV1)}
			if store.version == "v2" {
				maps.Copy(secret.StringData, c.KV2)
			}
			secret.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(old, old.GroupVersionKind())}
			f.Create(secret)
			relics = append(relics, newRelic(&secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(f.ns, name)}, func() any { return f.secretState(name) }, old))
		}
	}
	f.Operator(harness.Watch(f.ns), harness.Controllers("secretdefinition"))

	dir, kinds := t.TempDir(), "--kinds=externalsecret"
	f.migrate(0, []string{kinds, "-o", dir})
	for _, store := range stores {
		_, err := f.Kubectl("apply", "-f", filepath.Join(dir, f.ns, "backend-"+store.version+".yaml"))
		f.Must(err)
		f.WaitReady(&corev1alpha1.Backend{ObjectMeta: harness.Meta(f.ns, store.version)})
	}
	f.migrate(0, apply(kinds), fmt.Sprint(len(relics), " handed over, 0 left"))
	for _, r := range relics {
		f.wantHandedOver(r)
	}
}
