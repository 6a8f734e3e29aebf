package secretdefinition

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestSecret(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"repaired at once":       repairedAtOnce,
		"TLS":                    tlsSecret,
		"changed type":           changedType,
		"immutable":              immutable,
		"changed name":           changedName,
		"changed name, retained": changedNameRetained,
		"labels and annotations": labelsAndAnnotations,
	})
}

func repairedAtOnce(f *fixture) {
	d, path := f.synced("")
	secret := f.secret(d.Name)
	f.Update(secret, func() { secret.Data = map[string][]byte{"password": []byte("edited"), "extra": {}} })
	f.waitData(d.Name, texts{"password": planted})

	f.Delete(secret)
	f.waitData(d.Name, texts{"password": planted})
	if got := f.reads(path); got != 1 {
		f.t.Errorf("Vault was read %d times; repairs should not need it", got)
	}
}

func tlsSecret(f *fixture) {
	pair, err := f.CA().Issue("shop")
	f.Must(err)
	next, err := f.CA().Issue("shop")
	f.Must(err)
	path := f.put(fields{"tls.crt": string(pair.CertPEM), "tls.key": string(pair.KeyPEM)})
	d := f.define(`{type: kubernetes.io/tls, dataFrom: [{path: %s}]}`, path)
	f.waitData(d.Name, texts{"tls.crt": string(pair.CertPEM), "tls.key": string(pair.KeyPEM)})
	before := f.secret(d.Name)

	f.overwrite(path, fields{"tls.crt": string(next.CertPEM), "tls.key": string(pair.KeyPEM)})
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "tls.key")
	f.checkUntouched(before)
}

func changedType(f *fixture) {
	path := f.put(fields{".dockerconfigjson": planted})
	d := f.define(`dataFrom: [{path: %s}]`, path)
	f.WaitReady(d)
	before := f.secret(d.Name)
	f.Update(before, func() { before.Labels = texts{"other": "controller"} })

	for _, kind := range []corev1.SecretType{corev1.SecretTypeTLS, corev1.SecretTypeDockerConfigJson, corev1.SecretTypeBasicAuth} {
		f.Update(d, func() { d.Spec.Type = kind })
		f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, string(kind))
		f.checkUntouched(before)
	}

	// Only the API server knows that this label is wrong.
	f.overwrite(path, fields{"password": planted})
	f.Update(d, func() { d.Spec.Labels = map[string]secretsv1alpha1.LabelValue{"a..b/c": ""} })
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "a..b/c")
	f.checkUntouched(before)

	f.Update(d, func() { d.Spec.Labels = nil })
	f.WaitReady(d)
	if after := f.secret(d.Name); after.Type != corev1.SecretTypeBasicAuth || after.Labels["other"] != "controller" {
		f.t.Errorf("got type %s and labels %v", after.Type, after.Labels)
	}
}

func immutable(f *fixture) {
	d, path := f.synced("immutable: true")
	before := f.secret(d.Name)

	f.overwrite(path, fields{"other": "x"})
	f.Reconcile(d)
	f.checkUntouched(before)

	f.overwrite(path, fields{"password": "next"})
	f.Reconcile(d)
	f.waitData(d.Name, texts{"password": "next"})
	if after := f.secret(d.Name); after.UID == before.UID || !cmp.Equal(after.Immutable, new(true)) {
		f.t.Errorf("the Secret was not replaced by an immutable one: %v", after.ObjectMeta)
	}

	f.Update(d, func() { d.Spec.Immutable = false })
	f.WaitReady(d)
	if cmp.Equal(f.secret(d.Name).Immutable, new(true)) {
		f.t.Error("the Secret is still immutable")
	}
}

func changedName(f *fixture) {
	d, _ := f.synced("")
	old := f.secret(d.Name)
	backup := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, harness.Name("backup")), Data: old.Data}
	backup.Annotations, backup.OwnerReferences = old.Annotations, old.OwnerReferences
	taken := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, harness.Name("taken"))}
	f.Create(backup, taken)

	f.Update(d, func() { d.Spec.Name = taken.Name })
	f.waitFailure(d, corev1alpha1.ReasonConflict, taken.Name)
	f.checkUntouched(old)

	f.Update(d, func() { d.Spec.Name = harness.Name("moved") })
	f.WaitReady(d)
	f.waitData(d.Spec.Name, texts{"password": planted})
	f.checkAbsent(old.Name)
	f.checkUntouched(backup)
	if d.Status.SecretName != d.Spec.Name {
		f.t.Errorf("status names %q", d.Status.SecretName)
	}
}

func changedNameRetained(f *fixture) {
	d, _ := f.synced("deletionPolicy: Retain")
	f.Update(d, func() { d.Spec.Name = harness.Name("moved") })
	f.WaitReady(d)
	f.waitData(d.Name, texts{"password": planted})
	left := f.secret(d.Name)

	// What was left behind is no longer the definition's to delete.
	f.Update(d, func() { d.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyDelete })
	f.WaitReady(d)
	f.checkUntouched(left)
}

func labelsAndAnnotations(f *fixture) {
	d := f.draft(`keysMap: {a: {path: %s}}`, f.put(fields{"data": planted}))
	d.Labels = texts{
		"team": "shop", "argocd.argoproj.io/secret-type": "repository",
		"app.kubernetes.io/instance": "x", "app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": "x",
		"kustomize.toolkit.fluxcd.io/name": "x", "helm.toolkit.fluxcd.io/name": "x", "applyset.kubernetes.io/part-of": "x",
	}
	d.Annotations = texts{
		"note": "a", corev1.LastAppliedConfigAnnotation: "{}", "meta.helm.sh/release-name": "x", "argocd.argoproj.io/tracking-id": "x",
	}
	f.Create(d)
	f.WaitReady(d)
	f.waitMetadata(d.Name, texts{"team": "shop", "argocd.argoproj.io/secret-type": "repository"}, texts{"note": "a"})

	secret := f.secret(d.Name)
	f.Update(secret, func() {
		secret.Labels["other"], secret.Annotations["other"], secret.Labels["team"] = "l", "a", "edited"
	})
	f.waitMetadata(d.Name, texts{"team": "shop", "argocd.argoproj.io/secret-type": "repository", "other": "l"}, texts{"note": "a", "other": "a"})

	f.Update(d, func() { d.Labels, d.Annotations["note"] = texts{"team": "billing"}, "b" })
	f.waitMetadata(d.Name, texts{"team": "billing", "other": "l"}, texts{"note": "b", "other": "a"})

	f.Update(d, func() {
		d.Spec.Labels, d.Spec.Annotations = map[string]secretsv1alpha1.LabelValue{"own": "1"}, texts{}
	})
	f.waitMetadata(d.Name, texts{"own": "1", "other": "l"}, texts{"other": "a"})
}

// waitMetadata waits for a Secret's labels and annotations, apart from Credkeel's own.
func (f *fixture) waitMetadata(name string, labels, annotations texts) {
	f.t.Helper()
	f.Eventually(func() error {
		secret := f.secret(name)
		maps.DeleteFunc(secret.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "credkeel.io/") })
		got := metav1.ObjectMeta{Labels: secret.Labels, Annotations: secret.Annotations}
		if diff := cmp.Diff(metav1.ObjectMeta{Labels: labels, Annotations: annotations}, got); diff != "" {
			return errors.New("metadata (-want +got):\n" + diff)
		}
		return nil
	})
}
