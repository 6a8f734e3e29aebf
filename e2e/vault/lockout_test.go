package vault

import (
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestTenantsWithWrongSecretIDsLockNobodyOut(t *testing.T) {
	f := newFixture(t)
	tenants := []string{f.Namespace(), f.Namespace(), f.Namespace()}
	own := f.operator(harness.Watch(tenants...)).Namespace
	mount := f.enable("approle")
	right := f.appRole(mount, nil)
	definition := f.define(tenants[0], f.path, f.share(f.backend(own, f.appRoleAuth(own, mount, right))))
	f.waitValue(definition, "first")

	for _, tenant := range append(tenants, tenants...) {
		backend := f.backend(tenant, f.appRoleAuth(tenant, mount, map[string]string{"role_id": right["role_id"], "secret_id": harness.Name("wrong")}))
		backend.Name = harness.Name("wrong")
		f.Create(backend)
		f.WaitReason(backend, corev1alpha1.ReasonBackendRejected)
	}
	if refused := f.proxy.Count(logins) - 1; refused > 4 {
		t.Fatalf("%d wrong logins reached Vault, and five lock the role", refused)
	}

	f.Must(f.root.Auth().Token().RevokeTree(f.tokensFor(f.path)[0]))
	f.put("second")
	f.waitValue(definition, "second")
}
