package secretdefinition

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestOwnership(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"deleted with its definition": deletedWithDefinition,
		"retained and picked up":      retainedAndPickedUp,
		"retained during an outage":   retainedDuringOutage,
		"adoption":                    adoption,
		"two claimants":               twoClaimants,
		"status proves nothing":       statusProvesNothing,
		"ServiceAccount token":        serviceAccountToken,
		"Observe":                     observeMode,
		"Suspend":                     suspendMode,
	})
}

// foreign creates a Secret that is not Credkeel's.
func (f *fixture) foreign() *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, harness.Name("foreign")), Data: map[string][]byte{"theirs": []byte("x")}}
	f.Create(secret)
	return secret
}

func (f *fixture) waitFinalizers(d *definition, want int) {
	f.t.Helper()
	f.Eventually(func() error {
		if f.Must(f.Get(d)); len(d.Finalizers) != want {
			return fmt.Errorf("finalizers are %v, want %d", d.Finalizers, want)
		}
		return nil
	})
}

func deletedWithDefinition(f *fixture) {
	d, _ := f.synced("")
	secret := f.secret(d.Name)
	if len(d.Finalizers) > 0 || !metav1.IsControlledBy(secret, d) || secret.Annotations[corev1alpha1.OwnerAnnotation] != "SecretDefinition/"+d.Name {
		f.t.Errorf("got finalizers %v and Secret %v", d.Finalizers, secret.ObjectMeta)
	}
	f.Delete(d)
	f.WaitGone(secret)
}

func retainedAndPickedUp(f *fixture) {
	d, path := f.synced("deletionPolicy: Retain")
	f.waitFinalizers(d, 0)
	f.checkOutlives(d, d.Name)

	// As after a restore: the same name, another UID, and no status.
	f.overwrite(path, fields{"password": "next"})
	restored := &definition{ObjectMeta: harness.Meta(f.ns, d.Name), Spec: d.Spec}
	f.Create(restored)
	f.WaitReady(restored)
	f.Reconcile(restored)
	f.waitData(d.Name, texts{"password": "next"})
}

func retainedDuringOutage(f *fixture) {
	d, path := f.synced("")
	f.proxy.Fail(404, `{"errors": []}`, harness.Path(path))
	f.Reconcile(d)
	f.Update(d, func() { d.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	f.waitFailure(d, corev1alpha1.ReasonNotFound)
	f.checkOutlives(d, d.Name)

	d, _ = f.synced("")
	f.Update(d, func() {
		d.Spec.DeletionPolicy, d.Spec.BackendRef = corev1alpha1.DeletionPolicyRetain, &corev1alpha1.BackendRef{Name: "gone"}
	})
	f.waitFailure(d, corev1alpha1.ReasonBackendNotFound)
	f.checkOutlives(d, d.Name)
}

func adoption(f *fixture) {
	secret := f.foreign()
	d := f.define(`{name: %s, keysMap: {a: {path: %s}}}`, secret.Name, f.put(fields{"data": planted}))
	f.waitFailure(d, corev1alpha1.ReasonConflict, secret.Name, corev1alpha1.AdoptAnnotation)
	f.checkUntouched(secret)

	f.Update(secret, func() { secret.Annotations = texts{corev1alpha1.AdoptAnnotation: "true"} })
	f.WaitReady(d)
	f.waitData(secret.Name, texts{"a": planted})
	f.checkOutlives(d, secret.Name)
}

func twoClaimants(f *fixture) {
	first, _ := f.synced("")
	secret := f.secret(first.Name)
	second := f.define(`{name: %s, keysMap: {second: {path: %s}}}`, secret.Name, f.put(fields{"data": planted}))
	f.waitFailure(second, corev1alpha1.ReasonConflict, first.Name)
	f.checkUntouched(secret)

	f.Delete(first)
	f.WaitReady(second)
	f.waitData(secret.Name, texts{"second": planted})
}

func statusProvesNothing(f *fixture) {
	d, _ := f.synced("")
	secret := f.foreign()
	d.Status.SecretName = secret.Name
	f.Must(f.Client.Status().Update(f.Context(), d))
	f.Update(d, func() { d.Spec.Name = harness.Name("moved") })
	f.WaitReady(d)
	f.checkUntouched(secret)
	f.checkAbsent(d.Name)
}

func serviceAccountToken(f *fixture) {
	token := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, harness.Name("token")), Type: corev1.SecretTypeServiceAccountToken}
	token.Annotations = texts{corev1.ServiceAccountNameKey: "default", corev1alpha1.AdoptAnnotation: "true"}
	f.Create(token)
	f.waitFailure(f.define(`{name: %s, template: {data: {a: b}}}`, token.Name), corev1alpha1.ReasonDenied, token.Name)
	f.checkUntouched(token)
}

func observeMode(f *fixture) {
	never := f.define(`{mode: Observe, keysMap: {a: {path: %s}}}`, f.put(fields{"data": planted}))
	f.waitFailure(never, corev1alpha1.ReasonDrifted, "create Secret")
	f.checkAbsent(never.Name)
	f.waitFinalizers(never, 0)

	d, path := f.synced("")
	before := f.secret(d.Name)
	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeObserve })
	f.WaitReady(d)
	f.overwrite(path, fields{"password": planted + "2"})
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonDrifted, "password")
	f.checkUntouched(before)
	f.checkOutlives(d, d.Name)
}

func suspendMode(f *fixture) {
	d, path := f.synced("")
	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeSuspend })
	f.waitFailure(d, corev1alpha1.ReasonSuspended)
	f.waitFinalizers(d, 1)
	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeEnforce })
	f.WaitReady(d)
	f.waitFinalizers(d, 0)

	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeSuspend })
	f.waitFailure(d, corev1alpha1.ReasonSuspended)
	reads := f.reads(path)
	before := f.secret(d.Name)
	f.Delete(d)
	f.Update(d, func() { d.Spec.KeysMap["more"] = d.Spec.KeysMap["password"] })
	f.waitFailure(d, corev1alpha1.ReasonSuspended)
	f.checkUntouched(before)
	if got := f.reads(path); got != reads {
		f.t.Errorf("Vault was read %d times while suspended", got-reads)
	}

	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeEnforce })
	f.WaitGone(d)
	f.WaitGone(before)
}
