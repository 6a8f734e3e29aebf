package user

import (
	"testing"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// No event of a Secret reaches this operator, so none can make up for what a pass got wrong.
func TestWhileTheWatchOfSecretsLags(t *testing.T) {
	t.Parallel()
	kube := harness.New(t).KubernetesProxy()
	holdSecretWatch := kube.Lag("secrets")
	w := newWorld(t, harness.Through(kube))
	v := w.vhost()
	w.ready(spec{}) // By now the watch has started.
	holdSecretWatch()

	w.run("a Secret that moves keeps its password", func(w *world) {
		u := w.ready(spec{})
		password := w.password(u)
		w.edit(u, func(s *spec) { s.Secret = &brokerv1alpha1.GeneratedSecret{Name: harness.Name("moved")} })
		w.WaitReady(u)
		w.equal("the password stays", true, w.password(u) == password)
		w.noSecret(w.generated(u))
	})

	w.run("an immutable Secret is replaced only for new content, and never by a rotation", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		old, secret := w.login(u), w.generated(u)
		w.Update(secret, func() { secret.Immutable = new(true) })
		uid := secret.UID
		w.Reconcile(u)
		w.Must(w.Get(secret))
		w.equal("the Secret", uid, secret.UID)
		w.askRotation(u, "1")
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "is immutable")
		w.equal("password", old.password, w.login(u).password)

		// A new vhost changes the uri. The replacement is mutable, so the rotation goes ahead.
		w.edit(u, func(s *spec) { s.Secret = &brokerv1alpha1.GeneratedSecret{VHost: "other"} })
		w.rotationIs(u, "1", old.name)
		w.work(v, old, w.login(u))
	})
}
