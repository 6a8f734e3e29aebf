package user

import (
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestKeptPassword(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()
	supply := func(w *world, u *user, password string) {
		secret := w.secretNamed(u.Spec.ImportCredentialsSecret.Name)
		secret.StringData = map[string]string{"password": password}
		w.Create(secret)
	}

	w.run("it follows the broker and a rename, until the Secret is there", func(w *world) {
		u, l := w.keeping(v)
		w.work(v, l)
		w.noSecret(w.generated(u))
		info, err := w.Broker().GetUser(l.name)
		w.Must(err)
		w.did(w.Broker().PutUser(l.name, rabbithole.UserSettings{Password: "changed", Tags: info.Tags}))
		before := w.writes(l.name)
		w.Reconcile(u)
		w.equal("writes", before, w.writes(l.name))

		name := harness.Name("renamed")
		w.edit(u, func(s *spec) { s.Username = name })
		w.gone(l.name)
		w.logsIn(name, "changed", v)
		supply(w, u, "supplied")
		w.logsIn(name, "supplied", v)
	})

	w.run("revoke-at locks the user until it is given another", func(w *world) {
		u, l := w.keeping(v)
		conn := w.dial(l.name, l.password, v)
		w.revoke(u, "leak")
		w.cutOff(conn)
		w.shutOut(l.name, l.password)
		w.Reconcile(u)
		w.refused(u, corev1alpha1.ReasonDenied, "is locked", u.Spec.ImportCredentialsSecret.Name)
		supply(w, u, "supplied")
		w.WaitReady(u)
		w.logsIn(l.name, "supplied", v)
	})

	w.run("without the import, a password is generated", func(w *world) {
		u, l := w.keeping(v)
		w.edit(u, func(s *spec) { s.ImportCredentialsSecret = nil })
		w.WaitEvent(u, "PasswordNotKept")
		w.WaitReady(u)
		w.shutOut(l.name, l.password)
		w.logsIn(l.name, w.password(u), v)
	})

	w.run("a user that is gone is not made up", func(w *world) {
		u, l := w.keeping(v)
		w.did(w.Broker().DeleteUser(l.name))
		w.Reconcile(u)
		w.refused(u, corev1alpha1.ReasonNotFound, "no password to keep")
		w.gone(l.name)
	})
}
