package secretdefinition

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestTemplateSources(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"ConfigMaps": templatesFromConfigMaps,
		"a Secret":   templatesFromASecret,
		"sample":     templateSample,
	})
}

func (f *fixture) configMap(data texts) *corev1.ConfigMap {
	f.t.Helper()
	configMap := &corev1.ConfigMap{ObjectMeta: harness.Meta(f.ns, harness.Name("templates")), Data: data}
	f.Create(configMap)
	return configMap
}

func templatesFromConfigMaps(f *fixture) {
	first, second := f.configMap(texts{"a": "first", "b": "first", "c": "first"}), f.configMap(texts{"b": "{{ len .password }}", "unused": "{{"})
	f.Update(first, func() { first.BinaryData = map[string][]byte{"binary": []byte("\xff{{ 1 }}")} })
	d, _ := f.synced(fmt.Sprintf("whenMissing: Delete\ntemplate: {includeInputs: false, data: {c: inline}, from: [{configMap: {name: %s}}, {configMap: {name: %s, keys: [b]}}]}", first.Name, second.Name))
	want := texts{"a": "first", "b": "14", "c": "inline", "binary": "\xff1"}
	f.waitData(d.Name, want)

	f.Update(first, func() { first.Data["a"] = "edited" })
	want["a"] = "edited"
	f.waitData(d.Name, want)

	before := f.secret(d.Name)
	f.Update(second, func() { second.Data["b"] = "{{ nonsense }}" })
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, `template "b"`, `no function "nonsense"`)
	f.Update(second, func() { delete(second.Data, "b") })
	f.waitFailure(d, corev1alpha1.ReasonNotFound, "template.from[1]", second.Name, `no key "b"`)
	f.Delete(second)
	f.waitFailure(d, corev1alpha1.ReasonNotFound, second.Name, "does not exist")
	f.checkUntouched(before)

	f.Create(&corev1.ConfigMap{ObjectMeta: harness.Meta(f.ns, second.Name), Data: texts{"b": "back"}})
	want["b"] = "back"
	f.waitData(d.Name, want)
}

func templatesFromASecret(f *fixture) {
	source := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, harness.Name("templates")), StringData: texts{"hidden-name": planted + "{{ 1 }}"}}
	f.Create(source)
	d := f.define("keysMap: {p: {path: %s, key: p}}\ntemplate: {from: [{secret: {name: %s, keys: [absent]}}]}", f.put(fields{"p": "p"}), source.Name)
	f.waitFailure(d, corev1alpha1.ReasonDenied, secretsv1alpha1.ExportableAnnotation)
	f.NotShown(f.operator, d, "hidden-name", "no key")
	f.checkAbsent(d.Name)

	f.Update(d, func() { d.Spec.Template.From[0].Secret.Keys = nil })
	f.WaitReason(d, corev1alpha1.ReasonDenied)
	f.Update(source, func() { metav1.SetMetaDataAnnotation(&source.ObjectMeta, secretsv1alpha1.ExportableAnnotation, "true") })
	f.waitData(d.Name, texts{"p": "p", "hidden-name": planted + "1"})

	// The fixture checks that the planted text is in no status, event or log.
	before := f.secret(d.Name)
	f.Update(source, func() { source.Data["hidden-name"] = fmt.Appendf(nil, "\n{{ index . %q }}", planted) })
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "line 2", "does not exist")
	f.Update(source, func() { delete(source.Annotations, secretsv1alpha1.ExportableAnnotation) })
	f.WaitReason(d, corev1alpha1.ReasonDenied)
	f.checkUntouched(before)

	f.Update(d, func() { d.Spec.Exportable, d.Spec.Template.From[0].Secret.Name = true, d.Name })
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "cannot also be its template")
}

func templateSample(f *fixture) {
	f.sample("secretdefinition-template.yaml", "secret/data/shop/db", fields{"username": "app", "password": planted + `"`})
	f.waitData("app-config", texts{"app.yaml": "database:\n  user: \"app\"\n  password: \"" + planted + "\\\"\"\n"})
}

func TestAConfigMapIsWatchedByNameWithItsRightAndWhileItIsUsed(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	f, home, kube := &fixture{Harness: h, t: t, ns: h.Namespace()}, h.Namespace(), h.KubernetesProxy()
	permit := func(namespace string, rules []rbacv1.PolicyRule) {
		role := &rbacv1.Role{ObjectMeta: harness.Meta(namespace, harness.Name("role")), Rules: rules}
		h.Create(role, &rbacv1.RoleBinding{
			ObjectMeta: harness.Meta(namespace, role.Name),
			RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
			Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: home, Name: "operator"}},
		})
	}
	text, err := os.ReadFile(filepath.Join(h.Root, "config/helm/credkeel/files/rbac.yaml"))
	h.Must(err)
	var catalog map[string]struct{ Tenant, Operator []rbacv1.PolicyRule }
	h.Must(yaml.Unmarshal(text, &catalog))
	shipped := slices.Concat(catalog["core"].Tenant, catalog["secretdefinition"].Tenant)
	permit(home, slices.Concat(catalog["core"].Operator, catalog["secretdefinition"].Operator))
	permit(f.ns, slices.DeleteFunc(slices.Clone(shipped), func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "configmaps") }))

	configMaps := harness.Path("/namespaces/" + f.ns + "/configmaps")
	var open atomic.Int32
	kube.Intercept(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		open.Add(1)
		defer open.Add(-1)
		forward.ServeHTTP(w, r)
	}, configMaps)
	waitOpen := func(want int32) {
		t.Helper()
		h.Eventually(func() error {
			if got := open.Load(); got != want {
				return fmt.Errorf("%d requests for ConfigMaps are open, want %d", got, want)
			}
			return nil
		})
	}
	h.Operator(harness.Controllers("secretdefinition"), harness.Watch(f.ns), harness.InNamespace(home), h.WithVault(),
		harness.As(h.Token(home, "operator")), harness.Through(kube), harness.Flags("--refresh-interval=1h"))

	source := f.configMap(texts{"out": "first"})
	spec := fmt.Sprintf("keysMap: {p: {path: %s, key: p}}\ntemplate: {includeInputs: false, from: [{configMap: {name: %s}}]}", f.put(fields{"p": "p"}), source.Name)
	one, other := f.define("%s", spec), f.define("%s", spec)
	f.waitFailure(one, corev1alpha1.ReasonDenied, source.Name, "get and watch ConfigMaps")
	f.synced("")

	permit(f.ns, shipped)
	f.waitData(one.Name, texts{"out": "first"})
	f.Update(source, func() { source.Data["out"] = "second" })
	f.waitData(one.Name, texts{"out": "second"})
	f.waitData(other.Name, texts{"out": "second"})
	waitOpen(1)

	f.Update(one, func() { one.Spec.Template = nil })
	f.waitData(one.Name, texts{"p": "p"})
	waitOpen(1)
	f.Delete(other)
	waitOpen(0)
	for _, request := range kube.Requests(configMaps) {
		if !strings.HasSuffix(request.Path, "/"+source.Name) && request.Query.Get("fieldSelector") != "metadata.name="+source.Name {
			t.Errorf("%v?%v is about other ConfigMaps too", request, request.Query)
		}
	}
}

func TestSaltedOutputChangesOnlyWithItsInput(t *testing.T) {
	f := alone(t)
	path := f.put(fields{"password": planted})
	const spec = `{dataFrom: [{path: %s}], deletionPolicy: Retain, template: {data: {hash: "{{ bcrypt .password }}", keys: "{{ keys . }}"}}}`
	d, twin := f.define(spec, path), f.define(spec, path)
	f.WaitReady(d)
	f.WaitReady(twin)
	before := f.secret(d.Name)
	f.Must(bcrypt.CompareHashAndPassword(before.Data["hash"], []byte(planted)))
	if len(before.Data) != 3 || string(before.Data["keys"]) != "[password]" {
		t.Errorf("the seed shows: %d keys, and the input %s", len(before.Data), before.Data["keys"])
	}
	if slices.Equal(before.Data["hash"], f.secret(twin.Name).Data["hash"]) {
		t.Error("two definitions have the same salt")
	}

	f.operator.Restart()
	f.Reconcile(d)
	f.checkUntouched(before)

	// A restore brings the object back under another UID.
	f.Delete(d)
	f.WaitGone(d)
	restored := f.draft(spec, path)
	restored.Name = d.Name
	f.Create(restored)
	f.WaitReady(restored)
	f.checkUntouched(before)

	f.overwrite(path, fields{"password": "other"})
	f.Reconcile(restored)
	f.Must(bcrypt.CompareHashAndPassword(f.secret(d.Name).Data["hash"], []byte("other")))
}
