package migrate_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

// steps returns the shell blocks under the manual's heading "Steps".
func (f *fixture) steps() (blocks []string) {
	page, err := os.ReadFile(filepath.Join(f.Root, "docs", "guides", "migrate.md"))
	f.Must(err)
	_, section, _ := strings.Cut(string(page), "\n## Steps\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// shell returns a function that runs commands in one empty directory, as the cluster's administrator.
func (f *fixture) shell() func(commands string) string {
	bin, dir := f.t.TempDir(), f.t.TempDir()
	f.Must(os.Symlink(f.Binary, filepath.Join(bin, "credkeel")))
	f.Must(os.Symlink(f.Tool("kubectl"), filepath.Join(bin, "kubectl")))
	return func(commands string) string {
		f.t.Helper()
		command := exec.CommandContext(f.t.Context(), "sh", "-ec", commands)
		command.Dir = dir
		command.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + bin, "KUBECONFIG=" + f.kubeconfig, "AWS_EC2_METADATA_DISABLED=true"}
		out, err := command.CombinedOutput()
		if err != nil {
			f.t.Fatalf("%s: %v\n%s", commands, err, out)
		}
		return string(out)
	}
}

// appRole returns the mount and the secret id of a role "shop" that reads the namespace's secrets.
func (f *fixture) appRole() (mount, secretID string) {
	vault, mount := f.Vault().Logical(), harness.Name("approle")
	write := func(path string, data map[string]any) {
		_, err := vault.Write(path, data)
		f.Must(err)
	}
	write("sys/auth/"+mount, map[string]any{"type": "approle"})
	write("sys/policies/acl/"+f.ns, map[string]any{"policy": `path "secret/data/` + f.ns + `/*" {capabilities = ["read"]}`})
	write("auth/"+mount+"/role/shop", map[string]any{"role_id": "shop", "token_policies": f.ns})
	reply, err := vault.Write("auth/"+mount+"/role/shop/secret-id", nil)
	f.Must(err)
	return mount, reply.Data["secret_id"].(string)
}

// The manual's commands work on a whole cluster, with the operator in its default namespace.
func TestTheManualsSteps(t *testing.T) {
	t.Parallel()
	f := on(t, harness.New(t).PrivateCluster("*"))
	const own = "credkeel-system"
	f.Create(&corev1.Namespace{ObjectMeta: harness.Meta("", own)})
	f.sharedBackends(own)
	f.Operator(harness.InNamespace(own))
	originals.InstallVaultKinds(f.Harness)

	mount, secretID := f.appRole()
	f.PutKV(f.ns+"/db", map[string]any{"password": "p"})
	f.Must(f.Apply(fmt.Sprintf(`---
{apiVersion: v1, kind: Secret, metadata: {name: local-login}, stringData: {vault-token: %[1]q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: shared-login}, stringData: {secret-id: %[2]q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: static-login}, stringData: {id: %[2]q}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: local},
 spec: {provider: {vault: {server: %[3]q, path: secret, auth: {tokenSecretRef: {name: local-login, key: vault-token}}}}}}
---
{apiVersion: external-secrets.io/v1, kind: ClusterSecretStore, metadata: {name: shared},
 spec: {provider: {vault: {server: %[3]q, path: secret,
  auth: {appRole: {path: %[5]s, roleId: shop, secretRef: {namespace: %[4]s, name: shared-login, key: secret-id}}}}}}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: local},
 spec: {secretStoreRef: {name: local}, data: [{secretKey: password, remoteRef: {key: %[4]s/db, property: password}}]}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: shared},
 spec: {secretStoreRef: {kind: ClusterSecretStore, name: shared}, data: [{secretKey: password, remoteRef: {key: %[4]s/db, property: password}}]}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultConnection, metadata: {name: vault}, spec: {address: %[3]q}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultAuth, metadata: {name: static},
 spec: {vaultConnectionRef: vault, method: appRole, mount: %[5]s, appRole: {roleId: shop, secretRef: static-login}}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultStaticSecret, metadata: {name: static},
 spec: {vaultAuthRef: static, type: kv-v2, mount: secret, path: %[4]s/db, destination: {name: static, create: true, transformation: {excludeRaw: true}}}}
`, f.Stack.Vault.Token, secretID, f.Stack.Vault.URL, f.ns, mount), "-n", f.ns))
	password := map[string]string{"password": "p"}
	relics := []relic{
		f.synced(originals.ExternalSecrets.WithKind("ExternalSecret"), "local", password),
		f.synced(originals.ExternalSecrets.WithKind("ExternalSecret"), "shared", password),
		f.synced(originals.VaultOperator.WithKind("VaultStaticSecret"), "static", password),
		f.user("orders"), f.user("billing", f.importing("billing", "password", "p")), f.definition("database"), f.group("developers", "alice"),
	}

	run := f.shell()
	for _, commands := range f.steps() {
		out := run(commands)
		if strings.Contains(out, secretID) || strings.Contains(out, f.Stack.Vault.Token) {
			t.Errorf("%s prints a login:\n%s", commands, out)
		}
	}
	for _, r := range relics {
		f.wantHandedOver(r)
	}
}
