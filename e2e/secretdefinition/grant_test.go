package secretdefinition

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestThroughASharedBackend(t *testing.T) {
	f := alone(t)
	grant := func(paths ...string) corev1alpha1.Grant {
		return corev1alpha1.Grant{Namespaces: []string{f.ns}, Secrets: &corev1alpha1.SecretsGrant{Paths: paths}}
	}
	own, other := f.PutKV(f.ns+"/db", fields{"data": planted}), f.put(fields{"data": planted})
	login := &corev1.Secret{ObjectMeta: harness.Meta(f.operator.Namespace, "login"), StringData: texts{"token": f.Stack.Vault.Token}}
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.operator.Namespace, "vault"), Spec: corev1alpha1.BackendSpec{
		Vault: &corev1alpha1.Vault{
			URL:  corev1alpha1.URL(f.proxy.URL),
			Auth: corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: corev1alpha1.SecretRef{Name: login.Name}}},
		},
		Grants: []corev1alpha1.Grant{grant("secret/data/{namespace}/**"), grant("secret/data/elsewhere")},
	}}
	f.Create(login, backend)
	define := func(spec string, args ...any) *definition {
		return f.define("backendRef: {name: vault}\n"+spec, args...)
	}

	d := define(`keysMap: {a: {path: %s}}`, own)
	f.waitData(d.Name, texts{"a": planted})
	before := f.secret(d.Name)

	// Every way to name a path is judged, and one denied path stops them all.
	f.proxy.Reset()
	for _, spec := range []string{
		`keysMap: {a: {path: %s}, b: {path: %s, optional: true}}`,
		"keysMap: {a: {path: %s}}\ndataFrom: [{path: %s, include: []}]",
	} {
		denied := define(spec, own, other)
		f.waitFailure(denied, corev1alpha1.ReasonDenied, other)
		f.checkAbsent(denied.Name)
	}
	f.waitFailure(define(`keysMap: {a: {path: %s}, b: {path: secret/data/elsewhere}}`, own), corev1alpha1.ReasonDenied)
	f.waitFailure(define(`keysMap: {a: {path: %s}}`, strings.Replace(own, "/data/", "/", 1)), corev1alpha1.ReasonDenied, own)
	if got := f.reads("secret/"); got != 0 {
		t.Errorf("denied definitions caused %d reads", got)
	}

	f.Update(backend, func() { backend.Spec.Grants = nil })
	f.waitFailure(d, corev1alpha1.ReasonDenied)
	f.checkUntouched(before)

	f.Update(backend, func() {
		backend.Spec.Grants, backend.Spec.Mode = []corev1alpha1.Grant{grant(own)}, corev1alpha1.ModeSuspend
	})
	f.waitFailure(d, corev1alpha1.ReasonSuspended)
	f.waitFinalizers(d, 1)
	f.Delete(d)
	f.Update(d, func() { d.Spec.KeysMap["b"] = d.Spec.KeysMap["a"] })
	f.waitFailure(d, corev1alpha1.ReasonSuspended)
	f.checkUntouched(before)

	f.Update(backend, func() { backend.Spec.Mode = corev1alpha1.ModeEnforce })
	f.WaitGone(before)
}
