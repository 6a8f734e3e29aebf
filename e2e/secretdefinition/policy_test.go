package secretdefinition

import (
	"errors"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestPolicies(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"OnChange":               readOnChange,
		"OnChange, empty value":  unreadWithAnEmptyValue,
		"Once":                   readOnce,
		"Once, adopting":         adoptedOnce,
		"whenMissing":            deletedWhenMissing,
		"whenMissing, optional":  deletedWhenAllOptionalAreMissing,
		"whenMissing, no answer": keptWithoutAnAnswer,
	})
}

func readOnChange(f *fixture) {
	d, path := f.synced("refreshPolicy: OnChange")
	for _, change := range []struct {
		value string
		make  func()
	}{
		{"after reconcile-at", func() { f.Reconcile(d) }},
		{"after an edit", func() { f.Update(d, func() { d.Spec.Labels = map[string]secretsv1alpha1.LabelValue{"a": "b"} }) }},
		{"after tampering", func() { f.putBack(d, texts{"password": "tampered"}) }},
		{"after deletion", func() { f.Delete(f.secret(d.Name)) }},
	} {
		f.overwrite(path, fields{"password": change.value})
		change.make()
		f.waitData(d.Name, texts{"password": change.value})
	}
}

func unreadWithAnEmptyValue(f *fixture) {
	d, path := f.synced("refreshPolicy: OnChange\ntemplate: {data: {blank: ''}}")
	first := f.data(d)
	f.overwrite(path, fields{"password": "next"})
	f.Update(d, func() { d.Labels = texts{"a": "b"} })
	f.Eventually(func() error {
		if f.secret(d.Name).Labels["a"] != "b" {
			return errors.New("the Secret lacks the label")
		}
		return nil
	})
	f.waitData(d.Name, first)
}

func readOnce(f *fixture) {
	d, path := f.synced("refreshPolicy: Once\ngenerate: {id: {type: UUID}}")
	first, reads := f.data(d), f.reads(path)
	f.overwrite(path, fields{"password": "next"})
	f.Update(d, func() { d.Spec.Labels = map[string]secretsv1alpha1.LabelValue{"a": "b"} })
	f.Reconcile(d)
	f.waitData(d.Name, first)
	if got := f.reads(path) - reads; got != 0 || f.secret(d.Name).Labels["a"] != "b" {
		f.t.Errorf("want the label set with no read, got %d", got)
	}
	f.Delete(f.secret(d.Name))
	f.waitData(d.Name, texts{"password": "next", "id": first["id"]})
	if f.request(d, rotateAt)["id"] == first["id"] {
		f.t.Error("rotate-at drew nothing")
	}
}

func adoptedOnce(f *fixture) {
	secret, path := f.foreign(), f.put(fields{"data": planted})
	f.Update(secret, func() { secret.Annotations = texts{corev1alpha1.AdoptAnnotation: "true"} })
	f.WaitReady(f.define(`{name: %s, refreshPolicy: Once, keysMap: {theirs: {path: %s}}}`, secret.Name, path))
	f.waitData(secret.Name, texts{"theirs": "x"})
}

func TestUnreadSecretsOutlastARestartAndARestoreButNotTheirGrant(t *testing.T) {
	f := alone(t, harness.Flags("--refresh-interval=1s"))
	backend, path := f.writerBackend(), f.put(fields{"password": planted})
	const spec = "backendRef: {name: writer}\ndeletionPolicy: Retain\nkeysMap: {password: {path: %s, key: password}}\nrefreshPolicy: %s"
	definitions, secrets := []*definition{f.draft(spec, path, "OnChange"), f.draft(spec, path, "Once")}, map[string]*corev1.Secret{}
	for _, d := range definitions {
		d.Annotations = texts{corev1alpha1.ReconcileAtAnnotation: "long ago"}
		f.Create(d)
		f.WaitReady(d)
		secrets[d.Name] = f.secret(d.Name)
	}
	_, periodic := f.synced("")
	f.overwrite(path, fields{"password": "next"})
	reads := f.reads(path)

	f.operator.Stop()
	for i, d := range definitions {
		f.Delete(d)
		definitions[i] = &definition{ObjectMeta: harness.Meta(f.ns, d.Name), Spec: d.Spec}
		definitions[i].Annotations = d.Annotations
		f.Create(definitions[i])
	}
	f.operator.Restart()
	for _, d := range definitions {
		f.WaitReady(d)
	}
	f.waitReads(periodic, 2)
	f.Update(backend, func() { backend.Spec.Grants = nil })
	for _, d := range definitions {
		f.waitFailure(d, corev1alpha1.ReasonDenied)
		f.checkUntouched(secrets[d.Name])
	}
	if got := f.reads(path) - reads; got != 0 {
		t.Errorf("Vault was read %d times", got)
	}
}

func (f *fixture) softlyDelete(d *definition, path string) {
	f.t.Helper()
	f.Must(f.Vault().KVv2("secret").Delete(f.Context(), kvName(path)))
	f.Reconcile(d)
}

func deletedWhenMissing(f *fixture) {
	a, b := f.put(fields{"data": planted}), f.put(fields{"b": "b"})
	d := f.define(drawPassword+"whenMissing: Delete\nkeysMap: {a: {path: %s}}\ndataFrom: [{path: %s}]", a, b)
	f.WaitReady(d)
	before, data := f.secret(d.Name), f.data(d)

	f.softlyDelete(d, a)
	f.waitFailure(d, corev1alpha1.ReasonNotFound)
	f.checkUntouched(before)
	f.softlyDelete(d, b)
	f.waitFailure(d, corev1alpha1.ReasonNotFound, "whenMissing")
	f.checkAbsent(d.Name)

	f.overwrite(a, fields{"data": planted})
	f.overwrite(b, fields{"b": "b"})
	f.Reconcile(d)
	f.waitData(d.Name, data)
}

func deletedWhenAllOptionalAreMissing(f *fixture) {
	a, b := f.put(fields{"data": "a"}), f.put(fields{"data": "b"})
	d := f.define(`{whenMissing: Delete, keysMap: {a: {path: %s, optional: true}, b: {path: %s, optional: true}}}`, a, b)
	f.WaitReady(d)
	f.softlyDelete(d, a)
	f.waitData(d.Name, texts{"b": "b"})
	f.softlyDelete(d, b)
	f.checkAbsent(d.Name)
	f.Reconcile(d)
	f.checkAbsent(d.Name)
}

func keptWithoutAnAnswer(f *fixture) {
	a, b := f.put(fields{"data": "a"}), f.put(fields{"data": "b"})
	d := f.define(`{whenMissing: Delete, keysMap: {a: {path: %s}, b: {path: %s}}}`, a, b)
	f.WaitReady(d)
	before := f.secret(d.Name)
	f.proxy.Fail(http.StatusForbidden, `{"errors": ["permission denied"]}`, harness.Path("/v1/"+b))
	f.softlyDelete(d, a)
	f.waitFailure(d, corev1alpha1.ReasonBackendRejected)
	f.checkUntouched(before)
}
