package vault

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/pki"
)

func (f *fixture) appRoleAuth(namespace, mount string, credentials map[string]string) corev1alpha1.VaultAuth {
	return corev1alpha1.VaultAuth{AppRole: &corev1alpha1.VaultAppRoleAuth{
		VaultMount: corev1alpha1.VaultMount{MountPath: mount},
		SecretRef:  f.secret(namespace, credentials),
	}}
}

func (f *fixture) tokenAuth(namespace string) corev1alpha1.VaultAuth {
	token := f.token(api.TokenCreateRequest{})
	return corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: f.secret(namespace, map[string]string{"token": token})}}
}

func (f *fixture) jwtAuth(mount string) *corev1alpha1.VaultJWTAuth {
	return &corev1alpha1.VaultJWTAuth{VaultMount: corev1alpha1.VaultMount{MountPath: mount}, Role: f.name}
}

func TestBackends(t *testing.T) {
	outer := newFixture(t)
	own, tenant := outer.Namespace(), outer.Namespace()
	// Each of these would break a login or show in a request, if any Backend inherited it.
	decoy := outer.Proxy(outer.Stack.Vault.URL)
	account := outer.operatorAccount(own, tenant)
	op := outer.operator(harness.InNamespace(own), harness.Watch(tenant), harness.As(account),
		harness.Flags("--zap-log-level=debug", "--service-account-token-file="+outer.file(account)),
		harness.Env("VAULT_TOKEN=inherited", "VAULT_NAMESPACE=inherited", `VAULT_HEADERS={"X-Extra":"inherited"}`,
			"VAULT_WRAP_TTL=1m", "VAULT_SKIP_VERIFY=true", "VAULT_AGENT_ADDR="+decoy.URL, "VAULT_PROXY_ADDR="+decoy.URL))
	t.Cleanup(func() {
		if sent := decoy.Requests(); len(sent) > 0 {
			t.Errorf("the address in the environment got %v", sent)
		}
		if op.Logged("hvs.") == nil {
			t.Error("the log holds a Vault token")
		}
	})
	run := func(name string, test func(*fixture)) {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			test(f)
			f.wantCount("requests with a header from the environment", 0, func(r harness.Request) bool {
				return r.Header.Get("X-Extra") != "" || r.Header.Get(api.AuthHeaderName) == "inherited" || r.Header.Get(api.NamespaceHeaderName) == "inherited"
			})
		})
	}
	syncs := func(f *fixture, backend *corev1alpha1.Backend) {
		f.t.Helper()
		f.waitValue(f.define(tenant, f.path, backend), "first")
		f.WaitReady(backend)
	}

	run("token", func(f *fixture) {
		syncs(f, f.share(f.backend(own, f.tokenAuth(own))))
	})

	run("AppRole in a local Backend", func(f *fixture) {
		mount := f.enable("approle")
		backend := f.backend(tenant, f.appRoleAuth(tenant, mount, f.appRole(mount, nil)))
		f.Create(backend)
		syncs(f, backend)
		f.wantCount("logins", 1, logins)
	})

	run("Kubernetes as the operator, which a local Backend may not be", func(f *fixture) {
		mount := f.enableKubernetes()
		f.write("auth/"+mount+"/role/"+f.name, object{
			"bound_service_account_names": "credkeel", "bound_service_account_namespaces": own, "token_policies": f.name,
		})
		auth := corev1alpha1.VaultAuth{Kubernetes: f.jwtAuth(mount)}
		local := f.backend(tenant, auth)
		f.Create(local)
		f.waitRefusal(f.define(tenant, f.path, local), corev1alpha1.ReasonDenied, "secretRef")
		f.wantCount("logins by the local Backend", 0, logins)
		syncs(f, f.share(f.backend(own, auth)))
	})

	run("JWT from a Secret", func(f *fixture) {
		mount := f.enableJWT()
		f.write("auth/"+mount+"/role/"+f.name, object{"role_type": "jwt", "user_claim": "sub", "bound_audiences": "issued", "token_policies": f.name})
		auth := f.jwtAuth(mount)
		auth.SecretRef = new(f.secret(own, map[string]string{"token": f.Token(own, "issued", "issued") + "\n"}))
		syncs(f, f.share(f.backend(own, corev1alpha1.VaultAuth{JWT: auth})))
	})

	run("certificate, over TLS with a private CA", func(f *fixture) {
		ca := f.CA()
		f = fixtureOn(f.t, f.PrivateVaultTLS(ca))
		mount := f.enable("cert")
		f.write("auth/"+mount+"/certs/operator", object{"certificate": string(ca.CertPEM), "allowed_common_names": "credkeel", "token_policies": f.name})
		certificate := func(commonName string) corev1alpha1.SecretRef {
			pair, err := ca.Issue(commonName)
			f.Must(err)
			return f.secret(own, tlsData(pair))
		}
		backend := f.backend(own, corev1alpha1.VaultAuth{Cert: &corev1alpha1.VaultCertAuth{
			VaultMount: corev1alpha1.VaultMount{MountPath: mount}, Role: "operator", SecretRef: certificate("stranger"),
		}})
		backend.Spec.Vault.URL = corev1alpha1.URL(f.Stack.Vault.URL)
		definition := f.define(tenant, f.path, f.share(backend))
		f.waitRefusal(definition, corev1alpha1.ReasonBackendUnavailable, "caBundle")

		f.Update(backend, func() { backend.Spec.Vault.CABundle = string(ca.CertPEM) })
		f.waitRefusal(definition, corev1alpha1.ReasonBackendRejected, "trusts the Backend's certificate")

		right := certificate("credkeel")
		f.Update(backend, func() { backend.Spec.Vault.Auth.Cert.SecretRef = right })
		f.waitValue(definition, "first")
	})

	run("a Vault namespace is named in every request", func(f *fixture) {
		mount := f.enable("approle")
		backend := f.backend(own, f.appRoleAuth(own, mount, f.appRole(mount, nil)))
		// The community edition has no namespaces, and ignores the header.
		backend.Spec.Vault.Namespace = "/admin/shop/"
		syncs(f, f.share(backend))
		f.wantCount("requests outside the namespace", 0, func(r harness.Request) bool { return r.Header.Get(api.NamespaceHeaderName) != "admin/shop" })
	})

	run("a redirect takes the token nowhere", func(f *fixture) {
		f.proxy.Handle(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, decoy.URL+r.URL.Path, http.StatusTemporaryRedirect)
		}, reads(f.path))
		f.waitRefusal(f.define(tenant, f.path, f.share(f.backend(own, f.tokenAuth(own)))), corev1alpha1.ReasonDenied, "redirected")
	})

	run("one token is renewed, and replaced once it is revoked", func(f *fixture) {
		mount := f.enable("approle")
		backend := f.share(f.backend(own, f.appRoleAuth(own, mount, f.appRole(mount, object{"token_ttl": 6}))))
		definition := f.define(tenant, f.path, backend)
		f.waitCount("renewals", 2, renewals)
		f.waitValue(definition, "first")
		f.wantCount("logins", 1, logins)
		if expiry, _ := op.Metric("credkeel_backend_token_expiry_timestamp_seconds", "backend="+own+"/"+backend.Name); expiry == 0 {
			f.t.Error("the token's expiry is not exported")
		}

		f.Must(f.root.Auth().Token().RevokeTree(f.tokensFor(f.path)[0]))
		f.put("second")
		f.waitValue(definition, "second")
		f.wantCount("logins", 2, logins)
	})

	run("a wrong secret id locks nothing, and its correction counts at once", func(f *fixture) {
		mount := f.enable("approle")
		right := f.appRole(mount, nil)
		auth := f.appRoleAuth(own, mount, map[string]string{"role_id": right["role_id"], "secret_id": "mistyped"})
		backend := f.share(f.backend(own, auth))
		for i := range 6 {
			f.waitRefusal(f.define(tenant, f.path, backend), corev1alpha1.ReasonBackendRejected, "secret_id")
			// Onboarding a tenant must not cost another attempt.
			f.Update(backend, func() {
				backend.Spec.Grants[0].Namespaces = corev1alpha1.Patterns{"*", strings.Repeat("x", i+1)}
			})
			f.WaitReason(backend, corev1alpha1.ReasonBackendRejected)
		}
		// Nor must another Backend with the same credentials.
		for range 5 {
			twin := f.backend(own, auth)
			twin.Name = harness.Name("twin")
			f.WaitReason(f.share(twin), corev1alpha1.ReasonBackendRejected)
		}
		if attempts := f.proxy.Count(logins); attempts > 2 {
			f.t.Errorf("%d attempts with one wrong secret id", attempts)
		}

		secret := &corev1.Secret{ObjectMeta: harness.Meta(own, auth.AppRole.SecretRef.Name)}
		f.Update(secret, func() { secret.StringData = right })
		syncs(f, backend)
	})
}

func tlsData(pair pki.KeyPair) map[string]string {
	return map[string]string{corev1.TLSCertKey: string(pair.CertPEM), corev1.TLSPrivateKeyKey: string(pair.KeyPEM)}
}
