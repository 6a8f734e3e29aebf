package dropin_test

import (
	"fmt"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

// appRole makes a role that may read path, and returns its mount and credentials.
func (f fixture) appRole(path string) (mount, roleID, secretID string) {
	mount = harness.Name("approle")
	vault, role := f.Vault().Logical(), "auth/"+mount+"/role/reader"
	write := func(path string, data map[string]any) {
		_, err := vault.Write(path, data)
		f.Must(err)
	}
	write("sys/auth/"+mount, map[string]any{"type": "approle"})
	write("sys/policies/acl/"+mount, map[string]any{"policy": fmt.Sprintf(`path %q { capabilities = ["read"] }`, path)})
	write(role, map[string]any{"token_policies": mount, "token_ttl": "1h", "role_id": mount + "-role"})
	write(role+"/custom-secret-id", map[string]any{"secret_id": mount + "-planted"})
	return mount, mount + "-role", mount + "-planted"
}

func TestSecretsManagersCommandLineForVault(t *testing.T) {
	f := begin(t)
	store := harness.Name("kv")
	path := f.PutKV(store, map[string]any{"k": "first"})
	mount, roleID, secretID := f.appRole(path)
	good, bad := f.definition("good", path, "k"), f.definition("bad", path, "absent")
	originals.SecretDefinition(f.Harness, good, map[string]string{"value": "first"})
	f.Create(bad)

	op := f.Operator(
		harness.Env("POD_NAMESPACE="+f.Namespace(), "VAULT_ADDR="+f.Stack.Vault.URL, "VAULT_SECRET_ID="+secretID),
		harness.Args("-vault.url=http://127.0.0.1:1", "-vault.role-id", roleID, "--vault.secret-id=outdated", "-vault.approle-path="+mount,
			"-watch-namespaces="+f.tenant, "-exclude-namespaces=", "-reconcile-period=1s", "-enable-leader-election", "-enable-debug-log",
			"-vault.engine=kv2", "-vault.max-token-ttl=300"))
	f.synced(good)
	f.PutKV(store, map[string]any{"k": "second"})
	f.waitValue("good", "second")
	f.expect(bad, "NotFound", "absent")

	const status, errorCount = "secrets_manager_controller_last_sync_status", "secrets_manager_controller_sync_errors_total"
	f.Must(op.MetricIs(1, status, "namespace="+f.tenant, "name=good"))
	f.Must(op.MetricIs(0, status, "name=bad"))
	f.Must(op.MetricIs(0, errorCount, "name=good"))
	if count, _ := op.Metric(errorCount, "name=bad"); count < 1 {
		t.Errorf("%s is %v for the definition that fails", errorCount, count)
	}
	if ttl, _ := op.Metric("secrets_manager_vault_token_ttl"); ttl < 3000 || ttl > 3600 {
		t.Errorf("the token's TTL is %v, want nearly an hour", ttl)
	}
	f.Must(op.Logged("no longer matters", "vault.engine"))
	f.Must(op.Logged("no longer matters", "vault.max-token-ttl"))
	if op.Logged(secretID) == nil {
		t.Error("the secret id is in the log")
	}

	f.Delete(good)
	f.Eventually(func() error {
		if _, found := op.Metric(status, "name=good"); found {
			return fmt.Errorf("a deleted definition still has its %s", status)
		}
		return nil
	})
	f.Must(op.Logged(`"audit"`, "delete Secret", "deletion"))
}

func TestSecretsManagersCommandLineForAzure(t *testing.T) {
	f := begin(t)
	azure := fakeazure.Start(t)
	azure.Put("database", `{"k": "a field"}`)
	f.Create(f.definition("database", "database", "k"))
	f.Operator(harness.Watch(f.tenant), harness.Env(azure.Env()...),
		harness.Env("VAULT_ADDR="+f.Stack.Vault.URL, "AZURE_CLIENT_SECRET="+fakeazure.ClientSecret),
		harness.Args("-backend=azure-kv", "-azure-kv.name="+azure.URL, "-azure-kv.tenant-id="+fakeazure.TenantID, "-azure-kv.client-id="+fakeazure.ClientID))
	f.waitValue("database", `{"k": "a field"}`)
}
