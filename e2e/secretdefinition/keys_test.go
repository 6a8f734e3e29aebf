package secretdefinition

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestSharingASecret(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"the sample":         sharedSample,
		"many writers":       sharedByMany,
		"one owner a key":    oneOwnerForEachKey,
		"switching":          switchingOwnership,
		"with a certificate": sharedCertificate,
		"restart":            sharedRestart,
	})
}

// open creates a Secret that has a key of somebody else, and takes those of definitions.
func (f *fixture) open() *corev1.Secret {
	secret := f.foreign()
	f.Update(secret, func() { secret.Annotations = texts{secretsv1alpha1.MergeAnnotation: "true"} })
	return secret
}

// sharer defines a key whose value is its name.
func (f *fixture) sharer(secret *corev1.Secret, key, more string) (d *definition, path string) {
	f.t.Helper()
	path = f.put(fields{"data": key})
	return f.define("name: %s\nownership: Keys\nkeysMap: {%s: {path: %s}}\n%s", secret.Name, key, path, more), path
}

func sharedSample(f *fixture) {
	f.sample("secretdefinition-keys.yaml", "secret/data/shop/sso", fields{"clientSecret": planted})
	d := &definition{ObjectMeta: harness.Meta(f.ns, "sso")}
	f.waitFailure(d, corev1alpha1.ReasonNotFound, "argocd-secret")
	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, "argocd-secret"), Type: "example.com/theirs", StringData: texts{"theirs": "x"}}
	f.Create(secret)
	f.waitFailure(d, corev1alpha1.ReasonConflict, secretsv1alpha1.MergeAnnotation)
	f.Update(secret, func() { secret.Annotations = texts{secretsv1alpha1.MergeAnnotation: "true"} })
	f.Update(d, func() { d.Labels = texts{"team": "shop"} })
	f.WaitReady(d)
	f.waitData(secret.Name, texts{"theirs": "x", "oidc.clientSecret": planted})

	after := f.secret(secret.Name)
	if after.UID != secret.UID || after.Type != secret.Type || len(after.OwnerReferences)+len(after.Labels) > 0 || d.Status.KeyCount != 1 {
		f.t.Errorf("got %d keys in a Secret of type %s with %v", d.Status.KeyCount, after.Type, after.ObjectMeta)
	}
	f.Reconcile(d)
	f.checkUntouched(after)
}

func sharedByMany(f *fixture) {
	secret, all, foreign := f.open(), texts{"theirs": "x"}, texts{"theirs": "x"}
	var definitions []*definition
	for i := range 6 {
		key, other := fmt.Sprint("key", i), fmt.Sprint("other", i)
		d, _ := f.sharer(secret, key, "refreshPolicy: OnChange")
		f.Update(secret, func() { secret.StringData = texts{other: other} })
		definitions, all[key], all[other], foreign[other] = append(definitions, d), key, other, other
	}
	f.waitData(secret.Name, all)
	f.Update(secret, func() {
		secret.Data["key0"] = []byte("tampered")
		delete(secret.Data, "key1")
	})
	f.waitData(secret.Name, all)

	for _, d := range definitions {
		f.Delete(d)
	}
	f.waitData(secret.Name, foreign)
	if diff := cmp.Diff(texts{secretsv1alpha1.MergeAnnotation: "true"}, f.secret(secret.Name).Annotations); diff != "" {
		f.t.Errorf("annotations (-want +got):\n%s", diff)
	}
}

func oneOwnerForEachKey(f *fixture) {
	secret := f.open()
	first, _ := f.sharer(secret, "key", "")
	f.WaitReady(first)
	before := f.secret(secret.Name)

	second := f.define(`{name: %s, ownership: Keys, template: {data: {key: second, more: second}}}`, secret.Name)
	f.waitFailure(second, corev1alpha1.ReasonConflict, `"key"`, first.Name)
	guess := f.define(`{name: %s, ownership: Keys, template: {data: {theirs: x}}}`, secret.Name)
	f.waitFailure(guess, corev1alpha1.ReasonConflict, `"theirs"`)
	f.waitFailure(f.define(`{name: %s, ownership: Keys, template: {data: {copy: "{{ .theirs }}"}}}`, secret.Name), corev1alpha1.ReasonInvalidSpec)
	f.waitFailure(f.define(`{name: %s, exportable: true, refreshPolicy: Once, template: {data: {a: b}}}`, secret.Name), corev1alpha1.ReasonConflict)
	f.Delete(guess)
	f.WaitGone(guess)
	f.checkUntouched(before)

	f.Delete(first)
	f.waitData(secret.Name, texts{"theirs": "x", "key": "second", "more": "second"})
}

func TestOnlyItsOwnKeysLeaveASharedSecret(t *testing.T) {
	f := alone(t)
	secret, next := f.open(), f.open()
	d, path := f.sharer(secret, "key", "whenMissing: Delete")
	f.WaitReady(d)

	// Neither status nor memory is left to find the earlier Secret by.
	f.operator.Stop()
	d.Status.SecretName = ""
	f.Must(f.Client.Status().Update(f.Context(), d))
	f.Update(d, func() { d.Spec.Name = next.Name })
	f.operator.Restart()
	f.waitData(next.Name, texts{"theirs": "x", "key": "key"})
	f.waitData(secret.Name, texts{"theirs": "x"})

	f.softlyDelete(d, path)
	f.waitData(next.Name, texts{"theirs": "x"})

	retained, _ := f.sharer(secret, "kept", "deletionPolicy: Retain")
	f.WaitReady(retained)
	f.checkOutlives(retained, secret.Name)
	restored := &definition{ObjectMeta: harness.Meta(f.ns, retained.Name), Spec: retained.Spec}
	restored.Spec.DeletionPolicy = ""
	f.Create(restored)
	f.WaitReady(restored)
	f.Delete(restored)
	f.waitData(secret.Name, texts{"theirs": "x"})
}

func switchingOwnership(f *fixture) {
	d, data := f.drawn("exportable: true")
	f.Update(d, func() { d.Spec.Ownership, d.Spec.Exportable = secretsv1alpha1.OwnershipKeys, false })
	f.WaitReady(d)
	secret := f.secret(d.Name)
	if len(secret.OwnerReferences) > 0 || secret.Annotations[secretsv1alpha1.ExportableAnnotation] != "" {
		f.t.Errorf("the shared Secret has %v", secret.ObjectMeta)
	}
	other, _ := f.sharer(secret, "other", "")
	both := texts{"password": data["password"], "other": "other"}
	f.waitData(d.Name, both)

	f.Update(secret, func() { secret.Annotations[corev1alpha1.AdoptAnnotation] = "true" })
	f.Update(d, func() {
		d.Spec.Ownership, d.Spec.DeletionPolicy = secretsv1alpha1.OwnershipSecret, corev1alpha1.DeletionPolicyDelete
	})
	f.waitFailure(d, corev1alpha1.ReasonConflict, "keys of others")
	f.waitData(d.Name, both)
	f.Delete(other)
	f.WaitReady(d)
	f.waitData(d.Name, data)
	if whole := f.secret(d.Name); whole.UID != secret.UID || !metav1.IsControlledBy(whole, d) || whole.Annotations[secretsv1alpha1.MergeAnnotation] != "" {
		f.t.Errorf("the Secret that was taken back has %v", whole.ObjectMeta)
	}
}

func sharedCertificate(f *fixture) {
	e, _ := f.pkiEngine("1h")
	secret := f.open()
	d := e.define("name: %s\nownership: Keys\ntype: Opaque\ncertificate: {path: %s, commonName: a.example.com}\ntemplate: {includeInputs: false, data: {pem: '{{ index . \"tls.crt\" }}'}}", secret.Name, e.path)
	f.WaitReady(d)
	f.Update(secret, func() { secret.StringData = texts{"theirs": "changed"} })
	f.Reconcile(d)
	e.checkIssued(1)
	f.Delete(d)
	f.waitData(secret.Name, texts{"theirs": "changed"})
}

func sharedRestart(f *fixture) {
	secret, name := f.open(), harness.Name("app")
	f.Must(f.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {a: b}},
 template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: app}]}}}}`, name), "-n", f.ns))
	// A definition that restarts nothing must leave the other's pending restart alone.
	bystander, _ := f.sharer(secret, "bystander", "")
	f.WaitReady(bystander)
	f.sharer(secret, "key", "restart: [{kind: Deployment, name: "+name+"}]")
	deployment := &appsv1.Deployment{ObjectMeta: harness.Meta(f.ns, name)}
	f.Eventually(func() error {
		if f.Must(f.Get(deployment)); deployment.Spec.Template.Annotations["credkeel.io/restarted-at"] == "" {
			return fmt.Errorf("%s has not been restarted", name)
		}
		return nil
	})
}
