package vault

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// file writes content to a temporary file and returns its path.
func (f *fixture) file(content string) string {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "file")
	f.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (f *fixture) syncsByFlags(opts ...harness.Option) {
	f.t.Helper()
	tenant := f.Namespace()
	f.operator(append(opts, harness.Watch(tenant))...)
	f.waitValue(f.define(tenant, f.path, nil), "first")
}

func TestAppRoleByFlags(t *testing.T) {
	f := newFixture(t)
	mount := f.enable("approle")
	credentials := f.appRole(mount, nil)
	f.syncsByFlags(harness.Flags("--vault.url="+f.proxy.URL, "--vault.approle-path="+mount),
		harness.Env("VAULT_ROLE_ID="+credentials["role_id"], "VAULT_SECRET_ID="+credentials["secret_id"]))
	f.wantCount("logins", 1, logins)
}

func TestTokenByFlagsWithTheUsualVariables(t *testing.T) {
	f := newFixture(t)
	ca := f.CA()
	f.proxy = f.Proxy(f.Stack.Vault.URL, harness.ServeTLS(ca))
	f.syncsByFlags(harness.Flags("--vault.auth-method=token"), harness.Env(
		"VAULT_ADDR="+f.proxy.URL, "VAULT_CACERT="+f.file(string(ca.CertPEM)),
		"VAULT_NAMESPACE=shop", "VAULT_TOKEN="+f.token(api.TokenCreateRequest{})))
	f.wantCount("requests outside the namespace", 0, func(r harness.Request) bool { return r.Header.Get(api.NamespaceHeaderName) != "shop" })
}

func TestKubernetesByFlags(t *testing.T) {
	f := newFixture(t)
	mount, own := f.enableKubernetes(), f.Namespace()
	f.write("auth/"+mount+"/role/"+f.name, object{
		"bound_service_account_names": "credkeel", "bound_service_account_namespaces": own, "token_policies": f.name,
	})
	f.syncsByFlags(harness.InNamespace(own), harness.Flags(
		"--vault.url="+f.proxy.URL, "--vault.auth-method=kubernetes", "--vault.kubernetes-path="+mount,
		"--vault.kubernetes-role="+f.name, "--service-account-token-file="+f.file(f.Token(own, "credkeel"))))
}
