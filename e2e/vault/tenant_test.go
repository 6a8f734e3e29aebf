package vault

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func tenantLogin(mount string) *corev1alpha1.VaultJWTAuth {
	return &corev1alpha1.VaultJWTAuth{VaultMount: corev1alpha1.VaultMount{MountPath: mount}, Role: "tenant-{namespace}", ServiceAccountName: "vault-reader"}
}

// tenantJWTRole gives a tenantLogin the policy of the tenant's name.
func (f *fixture) tenantJWTRole(mount, tenant, audience string) {
	f.t.Helper()
	f.write("auth/"+mount+"/role/tenant-"+tenant, object{
		"role_type": "jwt", "user_claim": "sub", "bound_subject": "system:serviceaccount:" + tenant + ":vault-reader",
		"bound_audiences": audience, "token_policies": tenant,
	})
}

func TestEachTenantLogsInAsItself(t *testing.T) {
	outer := newFixture(t)
	own, shop, billing := outer.Namespace(), outer.Namespace(), outer.Namespace()
	tenants := []string{shop, billing}
	for _, tenant := range tenants {
		outer.Create(
			&corev1.ServiceAccount{ObjectMeta: harness.Meta(tenant, "vault-reader")},
			&corev1.ServiceAccount{ObjectMeta: harness.Meta(tenant, "deployer")},
		)
		outer.bind(own, tenant, rbacv1.PolicyRule{
			APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, ResourceNames: []string{"vault-reader", "uncreated"}, Verbs: []string{"create"},
		})
		outer.allow(tenant, outer.PutKV(tenant, object{"value": tenant}))
	}
	// With so long an interval, an answer that tenants shared would still be there to take.
	outer.operator(harness.InNamespace(own), harness.Watch(tenants...), harness.As(outer.operatorAccount(own, tenants...)),
		harness.Flags("--refresh-interval=1h"))

	keptApart := func(f *fixture, auth corev1alpha1.VaultAuth) {
		backend := f.share(f.backend(own, auth))
		f.WaitReady(backend)
		f.wantCount("logins before any tenant asked", 0, logins)
		for _, tenant := range tenants {
			path := "secret/data/" + tenant
			f.waitValue(f.define(tenant, path, backend), tenant)
			f.waitValue(f.define(tenant, path, backend), tenant)
			token, err := f.root.Auth().Token().Lookup(f.tokensFor(path)[0])
			f.Must(err)
			if name, _ := token.Data["display_name"].(string); !strings.Contains(name, tenant) || !strings.Contains(name, "vault-reader") {
				f.t.Errorf("Vault knows the token of %s as %q", tenant, name)
			}
		}
		f.waitRefusal(f.define(billing, "secret/data/"+shop, backend), corev1alpha1.ReasonBackendRejected, "denies reading")
		f.wantCount("logins", len(tenants), logins)
	}

	t.Run("Kubernetes", func(t *testing.T) {
		f := newFixture(t)
		mount := f.enableKubernetes()
		for _, tenant := range tenants {
			f.write("auth/"+mount+"/role/tenant-"+tenant, object{
				"bound_service_account_names": "vault-reader", "bound_service_account_namespaces": tenant,
				"audience": "vault", "token_policies": tenant,
			})
		}
		keptApart(f, corev1alpha1.VaultAuth{Kubernetes: tenantLogin(mount)})
	})

	t.Run("JWT", func(t *testing.T) {
		f := newFixture(t)
		mount := f.enableJWT()
		for _, tenant := range tenants {
			f.tenantJWTRole(mount, tenant, "our-vault")
		}
		auth := tenantLogin(mount)
		auth.Audience = "our-vault"
		keptApart(f, corev1alpha1.VaultAuth{JWT: auth})
	})

	t.Run("no token leaves that the API server would accept", func(t *testing.T) {
		f := newFixture(t)
		auth := tenantLogin("kubernetes")
		auth.Audience = f.Stack.Kubernetes.URL
		backend := f.share(f.backend(own, corev1alpha1.VaultAuth{Kubernetes: auth}))
		f.waitRefusal(f.define(shop, "secret/data/"+shop, backend), corev1alpha1.ReasonDenied, "audience")
		f.wantCount("logins", 0, logins)
	})

	t.Run("RBAC holds the operator to the names it lists", func(t *testing.T) {
		f := newFixture(t)
		auth := tenantLogin("kubernetes")
		auth.ServiceAccountName = "deployer"
		backend := f.share(f.backend(own, corev1alpha1.VaultAuth{Kubernetes: auth}))
		f.waitRefusal(f.define(shop, "secret/data/"+shop, backend), corev1alpha1.ReasonBackendRejected, "deployer")
		f.wantCount("logins", 0, logins)
	})

	t.Run("a missing ServiceAccount does not pass for a missing optional key", func(t *testing.T) {
		f := newFixture(t)
		auth := tenantLogin("kubernetes")
		auth.ServiceAccountName = "uncreated"
		backend := f.backend(own, corev1alpha1.VaultAuth{Kubernetes: auth})
		definition := f.define(shop, "secret/data/"+shop, backend)
		f.Update(definition, func() {
			key := definition.Spec.KeysMap["value"]
			key.Optional = true
			definition.Spec.KeysMap["value"] = key
		})
		f.share(backend)
		f.waitRefusal(definition, corev1alpha1.ReasonBackendRejected, "does not exist")
	})

	t.Run("a local Backend gets no token minted", func(t *testing.T) {
		f := newFixture(t)
		backend := f.backend(shop, corev1alpha1.VaultAuth{Kubernetes: tenantLogin("kubernetes")})
		f.Create(backend)
		f.waitRefusal(f.define(shop, "secret/data/"+shop, backend), corev1alpha1.ReasonDenied, "secretRef")
		f.wantCount("logins", 0, logins)
	})
}
