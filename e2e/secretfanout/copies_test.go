package secretfanout

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestCopies(t *testing.T) {
	f := start(t, 3)
	a, b, c := f.tenants[0], f.tenants[1], f.tenants[2]
	f.each(map[string]func(*fixture){
		"follow the store and the list, and go with the fanout": func(f *fixture) {
			fan, path := f.synced("secret: {labels: {team: all}}")
			f.waitStatus(fan, 3)
			f.waitPassword(fan.Name, planted, a, b, c)
			got := f.secret(a, fan.Name)
			if got.Annotations[corev1alpha1.OwnerAnnotation] != "SecretFanout/"+f.home+"/"+fan.Name || len(got.OwnerReferences) > 0 || got.Labels["team"] != "all" {
				f.t.Errorf("the copy's metadata is %v", got.ObjectMeta)
			}
			original := f.secret(f.home, fan.Name+"-original")
			if len(original.Labels) > 0 {
				f.t.Errorf("the original has the labels %v", original.Labels)
			}

			f.put(path, "next")
			f.Reconcile(fan)
			f.waitPassword(fan.Name, "next", a, b, c)

			f.Update(fan, func() { fan.Spec.Namespaces = []string{a, b} })
			f.waitStatus(fan, 2)
			f.checkAbsent(fan.Name, c, f.home)
			f.NoLeak(f.operator, fan, planted)

			f.Delete(fan)
			f.WaitGone(fan)
			f.checkAbsent(fan.Name, a, b)
			f.WaitGone(original)
		},
		"are repaired at once": func(f *fixture) {
			fan, _ := f.synced("")
			edited, frozen := f.secret(a, fan.Name), f.secret(b, fan.Name)
			f.Update(edited, func() { edited.Data["extra"], edited.Labels = []byte("x"), texts{"mine": "kept"} })
			f.Update(frozen, func() { frozen.Data["password"], frozen.Immutable = []byte("x"), new(true) })
			f.Delete(f.secret(c, fan.Name))
			f.waitPassword(fan.Name, planted, a, b, c)
			if labels := f.secret(a, fan.Name).Labels; labels["mine"] != "kept" {
				f.t.Errorf("the tenant's label is gone: %v", labels)
			}
		},
		"change their name and type": func(f *fixture) {
			fan, _ := f.synced("")
			taken := f.plant(b, fan.Name+"-new", nil)
			f.Update(fan, func() { fan.Spec.Secret.Name = taken.Name })
			f.waitStatus(fan, 2, b+" Conflict")
			f.checkAbsent(fan.Name, a, c)
			f.waitPassword(fan.Name, planted, b)

			f.Delete(taken)
			f.waitStatus(fan, 3)
			f.checkAbsent(fan.Name, b)

			f.Update(fan, func() { fan.Spec.Secret.Type = corev1.SecretTypeBasicAuth })
			f.WaitReady(fan)
			f.waitPassword(taken.Name, planted, a, b, c)
			if got := f.secret(c, taken.Name).Type; got != corev1.SecretTypeBasicAuth {
				f.t.Errorf("the type is %s", got)
			}
		},
		"never replace what is somebody else's, unless it is offered": func(f *fixture) {
			first, _ := f.synced("namespaces: [%s]", b)
			own, others := f.plant(a, first.Name, nil), f.secret(b, first.Name)
			fan, path := f.draft("secret: {name: %s}", first.Name)
			f.put(path, "second")
			f.Create(fan)
			f.waitStatus(fan, 1, a+" Conflict", b+" Conflict")
			f.waitFailure(fan, corev1alpha1.ReasonConflict, "namespace "+a)
			f.waitPassword(first.Name, "second", c)
			f.checkUntouched(own, others)

			f.Update(own, func() { own.Annotations = texts{corev1alpha1.AdoptAnnotation: "true"} })
			f.waitStatus(fan, 2, b+" Conflict")
			adopted := f.secret(a, first.Name)
			if adopted.UID != own.UID || string(adopted.Data["password"]) != "second" {
				f.t.Errorf("the Secret was not adopted in place: %v", adopted.ObjectMeta)
			}

			f.Delete(fan)
			f.WaitGone(fan)
			f.checkAbsent(first.Name, c)
			f.checkUntouched(adopted, others)
		},
		"are told from a tenant's clones": func(f *fixture) {
			fan, _ := f.synced("namespaces: [%s]", a)
			marks := f.secret(a, fan.Name).Annotations
			elsewhere, renamed := f.plant(b, fan.Name, marks), f.plant(a, fan.Name+"-backup", marks)
			f.Reconcile(fan)
			f.Update(fan, func() { fan.Spec.Namespaces = []string{a, b} })
			f.waitStatus(fan, 1, b+" Conflict")
			f.Delete(fan)
			f.WaitGone(fan)
			f.checkUntouched(elsewhere, renamed)
		},
		"are not held up by a tenant's finalizer or a failing namespace": func(f *fixture) {
			fan, path := f.synced("")
			held := f.secret(a, fan.Name)
			f.Update(held, func() { held.Immutable, held.Finalizers = new(true), []string{"example.com/hold"} })
			mend := f.api.Fail(http.StatusInternalServerError, "a webhook is down", harness.Writes, harness.Path(b+"/secrets/"+fan.Name))
			f.put(path, "next")
			f.Reconcile(fan)
			f.waitStatus(fan, 1, a+" Conflict", b+" KubernetesUnavailable")
			f.waitPassword(fan.Name, "next", c)

			mend()
			f.waitPassword(fan.Name, "next", b)
			f.Delete(fan)
			f.WaitGone(fan)
			if f.secret(a, fan.Name).DeletionTimestamp == nil {
				f.t.Error("the copy with a finalizer was not deleted")
			}
		},
		"stay under Retain": func(f *fixture) {
			fan, _ := f.synced("deletionPolicy: Retain")
			f.Update(fan, func() { fan.Spec.Namespaces = []string{a} })
			f.waitStatus(fan, 1)
			f.waitPassword(fan.Name, planted, b)
			released, kept := f.secret(b, fan.Name), f.secret(a, fan.Name)
			if len(released.Annotations) > 0 {
				f.t.Errorf("the released Secret has the annotations %v", released.Annotations)
			}
			f.Delete(fan)
			f.WaitGone(fan)

			again := &fanout{ObjectMeta: harness.Meta(f.home, fan.Name), Spec: fan.Spec}
			f.Create(again)
			f.waitStatus(again, 1)
			f.checkUntouched(released, kept)
		},
		"stay while the store is down, and the last values still spread": func(f *fixture) {
			fan, path := f.synced("namespaces: [%s, %s]", a, b)
			kept := f.secret(a, fan.Name)
			mend := f.vault.Fail(http.StatusServiceUnavailable, "", harness.Path(path))
			f.Reconcile(fan)
			f.WaitReason(fan, corev1alpha1.ReasonBackendUnavailable)
			f.Delete(f.secret(b, fan.Name))
			f.waitPassword(fan.Name, planted, b)

			// The original is from the spec before, so it may not be meant for these namespaces.
			f.Update(fan, func() { fan.Spec.Namespaces = []string{b, c} })
			f.WaitReason(fan, corev1alpha1.ReasonBackendUnavailable)
			f.checkUntouched(kept)
			f.checkAbsent(fan.Name, c)

			mend()
			f.WaitReady(fan)
			f.waitPassword(fan.Name, planted, c)
			f.checkAbsent(fan.Name, a)
		},
		"heed the mode": func(f *fixture) {
			fan, path := f.draft("mode: Observe")
			f.Create(fan)
			f.waitFailure(fan, corev1alpha1.ReasonDrifted, `create Secret "`+fan.Name+`" in namespace `+a)
			f.checkAbsent(fan.Name, a, b, c)
			f.checkAbsent(fan.Name+"-original", f.home)

			setMode := func(mode corev1alpha1.Mode) { f.Update(fan, func() { fan.Spec.Mode = mode }) }
			setMode(corev1alpha1.ModeEnforce)
			f.WaitReady(fan)
			kept := f.secret(a, fan.Name)
			setMode(corev1alpha1.ModeObserve)
			f.WaitReady(fan)
			f.waitStatus(fan, 3)

			setMode(corev1alpha1.ModeSuspend)
			f.put(path, "next")
			f.Delete(fan)
			f.waitFailure(fan, corev1alpha1.ReasonSuspended, "the deletion is held back")
			setMode(corev1alpha1.ModeObserve)
			f.WaitGone(fan)
			f.checkUntouched(kept)
		},
		"go without their Backend, but heed its mode": func(f *fixture) {
			backend := f.vaultBackend()
			fan, _ := f.synced("backendRef: {name: %s}", backend.Name)
			f.Update(backend, func() { backend.Spec.Mode = corev1alpha1.ModeSuspend })
			f.WaitReason(fan, corev1alpha1.ReasonSuspended)
			f.Delete(fan)
			f.waitFailure(fan, corev1alpha1.ReasonSuspended, "the deletion is held back")
			f.waitPassword(fan.Name, planted, a)

			f.Delete(backend)
			f.WaitGone(fan)
			f.checkAbsent(fan.Name, a, b, c)
		},
	})
}

func (f *fixture) vaultBackend() *corev1alpha1.Backend {
	name := harness.Name("vault")
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.home, name), StringData: texts{"token": f.Stack.Vault.Token}})
	f.Must(f.Apply(`{apiVersion: credkeel.io/v1alpha1, kind: Backend, metadata: {name: `+name+`},
		spec: {vault: {url: "`+f.vault.URL+`", auth: {token: {secretRef: {name: `+name+`}}}}}}`, "--namespace="+f.home))
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.home, name)}
	f.WaitReady(backend)
	return backend
}

func TestAFullQuotaHoldsUpNoOtherNamespace(t *testing.T) {
	f := start(t, 2)
	full := corev1.ResourceList{corev1.ResourceSecrets: resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: harness.Meta(f.tenants[0], "none"), Spec: corev1.ResourceQuotaSpec{Hard: full}}
	f.Create(quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: full, Used: full}
	f.Must(f.Client.Status().Update(f.Context(), quota))

	fan, _ := f.draft("refreshInterval: 5s")
	f.Create(fan)
	f.waitStatus(fan, 1, f.tenants[0]+" QuotaExceeded")
	f.Delete(quota)
	f.waitStatus(fan, 2)
	f.WaitReady(fan)
	if diff := cmp.Diff(f.secret(f.tenants[0], fan.Name).Data, f.secret(f.tenants[1], fan.Name).Data); diff != "" {
		t.Error("the copies differ")
	}
}

func TestADeletionFindsCopiesThatTheWatchHasYetToReport(t *testing.T) {
	t.Parallel()
	f := prepare(t, harness.New(t), 2)
	hold := f.api.Lag("secrets")
	f.run(harness.Watch(f.tenants...))
	defer hold()()

	fan, _ := f.synced("")
	f.waitPassword(fan.Name, planted, f.tenants...)
	f.Delete(fan)
	f.WaitGone(fan)
	f.checkAbsent(fan.Name, f.tenants...)
}
