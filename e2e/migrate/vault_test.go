package migrate_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

func TestConvertedManifestsAreAccepted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, samples := h.Namespace(), filepath.Join(h.Root, "cmd", "credkeel", "internal", "migrate", "testdata")
	out, err := exec.CommandContext(t.Context(), h.Binary, "migrate", "--operator-namespace", ns,
		"-f", filepath.Join(samples, "operators.yaml"), filepath.Join(samples, "vault.yaml")).Output()
	h.Must(err)
	h.Must(h.Apply(strings.ReplaceAll(string(out), "namespace: shop", "namespace: "+ns), "--validate=strict"))
	created, err := h.Kubectl("get", "credkeel", "-n", ns, "-o", "name")
	h.Must(err)
	if got := len(strings.Fields(created)); got != 11 {
		t.Errorf("got %d objects, want 11:\n%s", got, created)
	}

	leftovers := exec.CommandContext(t.Context(), h.Binary, "migrate", "-f", filepath.Join(samples, "leftovers.yaml"))
	if out, _ := leftovers.CombinedOutput(); leftovers.ProcessState.ExitCode() != 2 || !bytes.Contains(out, []byte("leftovers.yaml:1: Permission shop/guest: left as it is")) {
		t.Errorf("want exit code 2 and a report with lines, got %v:\n%s", leftovers.ProcessState, out)
	}
}

func TestVaultOperatorsAreHandedOver(t *testing.T) {
	f := newFixture(t)
	originals.InstallVaultKinds(f.Harness)
	root, mount := f.Vault(), harness.Name("approle")
	write := func(path string, data map[string]any) map[string]any {
		reply, err := root.Logical().Write(path, data)
		if f.Must(err); reply == nil {
			return nil
		}
		return reply.Data
	}
	write("sys/auth/"+mount, map[string]any{"type": "approle"})
	write("sys/policies/acl/"+f.ns, map[string]any{"policy": `path "secret/data/` + f.ns + `/*" {capabilities = ["read"]}`})
	write("auth/"+mount+"/role/shop", map[string]any{"role_id": "shop", "token_policies": f.ns})
	secretID := write("auth/"+mount+"/role/shop/secret-id", nil)["secret_id"]
	f.PutKV(f.ns+"/db", map[string]any{"user": "app", "password": "p&ss", "admin_password": "root", "pool": map[string]any{"size": 5}})

	f.Must(f.Apply(fmt.Sprintf(`---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {token: %[1]q, role_id: shop, secret_id: %[2]q}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: store},
 spec: {provider: {vault: {server: %[3]q, path: secret, version: v2, auth: {tokenSecretRef: {name: login, key: token}}}}}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: external},
 spec: {secretStoreRef: {name: store}, target: {template: {mergePolicy: Merge, data: {url: "{{ .password | urlquery }}@db"}}},
  data: [{secretKey: password, remoteRef: {key: %[4]s/db, property: password}}],
  dataFrom: [{extract: {key: secret/data/%[4]s/db, property: pool}, rewrite: [{regexp: {source: "(.*)", target: "POOL_$1"}}]}]}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultConnection, metadata: {name: vault}, spec: {address: %[3]q}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultAuth, metadata: {name: auth},
 spec: {vaultConnectionRef: vault, method: appRole, mount: %[5]s, appRole: {roleId: shop, secretRef: login}}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultStaticSecret, metadata: {name: static},
 spec: {vaultAuthRef: auth, type: kv-v2, mount: secret, path: %[4]s/db,
  destination: {name: static, create: true, transformation: {excludeRaw: true, excludes: ["^admin_"]}}}}
`, f.Stack.Vault.Token, secretID, f.Stack.Vault.URL, f.ns, mount), "-n", f.ns))
	relics := []relic{
		f.synced(originals.ExternalSecrets.WithKind("ExternalSecret"), "external", map[string]string{"password": "p&ss", "POOL_size": "5", "url": "p%26ss@db"}),
		f.synced(originals.VaultOperator.WithKind("VaultStaticSecret"), "static", map[string]string{"user": "app", "password": "p&ss", "pool": `{"size":5}`}),
	}
	f.Operator(harness.Watch(f.ns), harness.Controllers("secretdefinition"))

	f.migrate(0, apply(), "0 handed over, 0 left")
	dir, kinds := t.TempDir(), "--kinds=externalsecret, vaultstaticsecret"
	f.migrate(0, []string{kinds, "-o", dir}, "needs Backend "+f.ns+"/store")
	for _, name := range []string{"store", "auth"} {
		_, err := f.Kubectl("apply", "-f", filepath.Join(dir, f.ns, "backend-"+name+".yaml"))
		f.Must(err)
		f.WaitReady(&corev1alpha1.Backend{ObjectMeta: harness.Meta(f.ns, name)})
	}
	f.migrate(0, apply(kinds), "2 handed over, 0 left")
	for _, r := range relics {
		f.wantHandedOver(r)
	}
}
