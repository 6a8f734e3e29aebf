package vault

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
)

// terse has the proxy answer a dead token as OpenBao does, and Vault before 1.17.
func (f *fixture) terse() {
	f.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r)
		w.WriteHeader(answer.Code)
		if answer.Code == http.StatusForbidden && bytes.Contains(answer.Body.Bytes(), []byte("invalid token")) {
			fmt.Fprint(w, `{"errors":["permission denied"]}`)
		} else {
			_, _ = answer.Body.WriteTo(w)
		}
	})
}

func TestADeadTokenIsToldFromADeniedPath(t *testing.T) {
	t.Parallel()
	for name, noDefault := range map[string]bool{"with the default policy": false, "without": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.terse()
			f.Must(f.open(f.withToken("wrong")).refuses(at(f.path), providers.ErrRejected, "replace it"))

			token := f.token(api.TokenCreateRequest{NoDefaultPolicy: noDefault})
			given := f.open(f.withToken(token))
			f.Must(given.Check(t.Context()))
			f.Must(given.refuses(at(f.path+"-other"), providers.ErrRejected, "denies reading"))
			f.Must(f.root.Auth().Token().RevokeTree(token))
			f.Must(given.refuses(at(f.path), providers.ErrRejected, "replace it"))

			f.proxy.Reset()
			mount := f.enable("approle")
			r := f.open(f.withAppRole(mount, f.appRole(mount, object{"token_no_default_policy": noDefault})))
			f.Must(r.holds(at(f.path), "first"))
			f.Must(r.refuses(at(f.path+"-other"), providers.ErrRejected, "denies reading"))
			f.wantCount("logins after a denied path", 1, logins)
			f.Must(f.root.Auth().Token().RevokeTree(f.tokensFor(f.path)[0]))
			f.Must(r.holds(at(f.path), "first"))
			f.wantCount("logins after a revocation", 2, logins)
		})
	}
}

func TestBackendsOnAServerThatDoesNotNameADeadToken(t *testing.T) {
	f := newFixture(t)
	f.terse()
	tenant := f.Namespace()
	own := f.operator(harness.Watch(tenant)).Namespace

	wrong := f.backend(own, corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: f.secret(own, map[string]string{"token": "wrong"})}})
	wrong.Name = harness.Name("wrong")
	f.WaitReason(f.share(wrong), corev1alpha1.ReasonBackendRejected)

	mount := f.enableJWT()
	f.Create(&corev1.ServiceAccount{ObjectMeta: harness.Meta(tenant, "vault-reader")})
	f.allow(tenant, f.path)
	f.tenantJWTRole(mount, tenant, "vault")
	definition := f.define(tenant, f.path, f.share(f.backend(own, corev1alpha1.VaultAuth{JWT: tenantLogin(mount)})))
	f.waitValue(definition, "first")
	f.Must(f.root.Auth().Token().RevokeTree(f.tokensFor(f.path)[0]))
	f.put("second")
	f.waitValue(definition, "second")
	f.wantCount("logins", 2, logins)
}
