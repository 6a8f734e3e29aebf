package user

import (
	"fmt"
	"maps"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// saved is a Secret as a backup holds it.
type saved struct{ *corev1.Secret }

func (w *world) save(secret *corev1.Secret) saved {
	w.t.Helper()
	w.Must(w.Get(secret))
	return saved{secret.DeepCopy()}
}

// replace puts a Secret back whole, as kubectl replace does.
func (w *world) replace(s saved) {
	w.t.Helper()
	secret := w.secretNamed(s.Name)
	w.Update(secret, func() { secret.Data, secret.Annotations = s.Data, s.Annotations })
}

// merge puts a Secret back and keeps what it has gained since, as kubectl apply does.
func (w *world) merge(s saved) {
	w.t.Helper()
	secret := w.secretNamed(s.Name)
	w.Update(secret, func() {
		maps.Copy(secret.Data, s.Data)
		maps.Copy(secret.Annotations, s.Annotations)
	})
}

func (w *world) revokeNow(u *user, request string) {
	w.t.Helper()
	w.revoke(u, request)
	w.revoked(u, request)
}

func (w *world) dropAnnotation(u *user) {
	w.t.Helper()
	w.Update(u, func() { delete(u.Annotations, brokerv1alpha1.RevokeAtAnnotation) })
}

func (w *world) dropStatus(u *user) {
	w.t.Helper()
	w.Eventually(func() error {
		w.Must(w.Get(u))
		u.Status = user{}.Status
		return w.Client.Status().Update(w.Context(), u)
	})
}

func (w *world) record(u *user) *corev1.Secret { return w.secretNamed(u.Name + "-user-revocation") }

// unseal leaves of a revocation only what the first release kept: status, and the note on the Secret.
func (w *world) unseal(u *user) {
	w.t.Helper()
	secret := w.generated(u)
	w.Update(secret, func() { delete(secret.Annotations, "credkeel.io/revocation-seal") })
	if record := w.record(u); w.Get(record) == nil {
		w.Delete(record)
	}
}

// atOnce has the operator see all of a change or none.
func (w *world) atOnce(u *user, change func()) {
	w.t.Helper()
	w.edit(u, func(s *spec) { s.Mode = corev1alpha1.ModeSuspend })
	w.WaitReason(u, corev1alpha1.ReasonSuspended)
	change()
	w.edit(u, func(s *spec) { s.Mode = corev1alpha1.ModeEnforce })
}

// staysRevoked requires that the User works, with a password that stays and is not the leaked one.
func (w *world) staysRevoked(u *user, in vhost, leaked ...login) {
	w.t.Helper()
	w.Reconcile(u)
	w.WaitReady(u)
	current := w.login(u)
	for _, l := range leaked {
		w.shutOut(l.name, l.password)
		w.shutOut(current.name, l.password)
	}
	w.Reconcile(u)
	w.equal("the new password stays", true, current == w.login(u))
	w.work(in, current)
}

func TestARestoredSecretRevivesNoRevokedPassword(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()

	type event = func(*world, *user)
	nothing := func(*world, *user) {}
	rotate := func(w *world, u *user) {
		request := harness.Name("rotation")
		w.askRotation(u, request)
		w.rotationIs(u, request, "")
		// An older Secret would otherwise be rotated away for not having met the request.
		w.Update(u, func() { delete(u.Annotations, brokerv1alpha1.RotateAtAnnotation) })
	}
	// The backup is taken between before and since. The revocation follows, and the restore comes together with alongside.
	for name, tc := range map[string]struct{ before, since, alongside event }{
		"just so":                  {nothing, nothing, nothing},
		"without status":           {nothing, nothing, (*world).dropStatus},
		"without the annotation":   {nothing, nothing, (*world).dropAnnotation},
		"without either":           {nothing, nothing, func(w *world, u *user) { w.dropAnnotation(u); w.dropStatus(u) }},
		"on a wiped broker":        {nothing, nothing, func(w *world, u *user) { w.did(w.Broker().DeleteUser(u.Status.Username)) }},
		"from before a rotation":   {nothing, rotate, nothing},
		"from two revocations ago": {nothing, func(w *world, u *user) { w.revokeNow(u, "earlier") }, nothing},
		"with an older request":    {func(w *world, u *user) { w.revokeNow(u, "earlier") }, nothing, nothing},
		"with an older request, on the User too": {
			func(w *world, u *user) { w.revokeNow(u, "earlier") }, nothing, func(w *world, u *user) { w.unseal(u); w.revoke(u, "earlier") },
		},
		"with a password that was typed in": {func(w *world, u *user) { w.setKey(w.generated(u), "password", "typed"); w.Reconcile(u) }, nothing, nothing},
		"unsealed":                          {nothing, nothing, (*world).unseal},
		"unsealed, without the annotation":  {nothing, nothing, func(w *world, u *user) { w.unseal(u); w.dropAnnotation(u) }},
		"unsealed, from before a rotation":  {nothing, rotate, (*world).unseal},
	} {
		for how, restore := range map[string]func(*world, saved){"replaced": (*world).replace, "merged": (*world).merge} {
			w.run(how+" "+name, func(w *world) {
				u := w.ready(spec{Permissions: all(v), Rotation: overlapOf(0)})
				tc.before(w, u)
				leaked, backup := w.login(u), w.save(w.generated(u))
				tc.since(w, u)
				w.revokeNow(u, "now")
				w.atOnce(u, func() {
					tc.alongside(w, u)
					restore(w, backup)
				})
				w.staysRevoked(u, v, leaked)
			})
		}
	}

	w.run("the User is told, and its connections stay", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		leaked, backup := w.login(u), w.save(w.generated(u))
		w.revokeNow(u, "now")
		conn := w.dial(leaked.name, w.password(u), v)
		w.merge(backup)
		w.WaitEvent(u, "RevokedPasswordReturned")
		w.staysRevoked(u, v, leaked)
		w.Must(declare(conn, harness.Name("q")))
	})

	w.run("both Secrets of an overlap", func(w *world) {
		u, old, current := w.overlapping(spec{Permissions: all(v)})
		generated, previous := w.save(w.generated(u)), w.save(w.secretNamed(u.Name+"-user-previous"))
		w.revokeNow(u, "now")
		w.atOnce(u, func() {
			w.merge(generated)
			previous.ResourceVersion = ""
			w.Create(previous.Secret)
		})
		w.staysRevoked(u, v, old, current)
		w.gone(old.name)
	})

	for how, restore := range map[string]func(*world, saved){"replaced": (*world).replace, "merged": (*world).merge} {
		w.run("the previous password's hash, "+how+" in a later overlap", func(w *world) {
			u, leaked, _ := w.overlapping(spec{Permissions: all(v)})
			backup := w.save(w.secretNamed(u.Name + "-user-previous"))
			w.revokeNow(u, "now")
			w.edit(u, func(s *spec) { s.Rotation = overlapOf(0) })
			rotate(w, u)
			previous := w.login(u)
			w.edit(u, func(s *spec) { s.Rotation = overlapOf(time.Hour) })
			w.askRotation(u, "again")
			w.rotationIs(u, "again", leaked.name)
			w.did(w.Broker().DeleteUser(previous.name))
			w.Reconcile(u)
			w.work(v, previous)

			restore(w, backup)
			w.staysRevoked(u, v, leaked)
			w.work(v, previous)
		})
	}

	w.run("what comes after a revocation is left alone", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		w.revokeNow(u, "now")
		drawn, backup := w.login(u), w.save(w.generated(u))
		w.setKey(w.generated(u), "password", "typed")
		w.logsIn(drawn.name, "typed", v)
		w.merge(backup)
		w.work(v, drawn)
		w.edit(u, func(s *spec) { s.Secret = &brokerv1alpha1.GeneratedSecret{Name: harness.Name("moved")} })
		w.WaitGone(w.generated(u))
		w.Reconcile(u)
		w.equal("the password has moved", true, w.password(u) == drawn.password)
	})

	w.run("a record that cannot be made holds no revocation up", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		leaked := w.login(u)
		w.Create(w.record(u))
		w.revokeNow(u, "now")
		w.WaitEvent(u, "RevocationNotRecorded")
		w.staysRevoked(u, v, leaked)
	})
}

func TestARestoredImportRevivesNoRevokedPassword(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()
	// The passwords first and second are revoked, and the record is saved in between.
	for name, then := range map[string]func(w *world, u *user, secret *corev1.Secret, record saved) (leaked string){
		"the password before last": func(w *world, _ *user, secret *corev1.Secret, _ saved) string {
			w.setKey(secret, "password", "first")
			return "first"
		},
		"an older record, while locked": func(w *world, _ *user, _ *corev1.Secret, record saved) string {
			w.replace(record)
			return "second"
		},
		"an older record and request, with the password": func(w *world, u *user, secret *corev1.Secret, record saved) string {
			w.setKey(secret, "password", "third")
			w.WaitReady(u)
			w.atOnce(u, func() {
				w.replace(record)
				w.revoke(u, "1")
				w.setKey(secret, "password", "second")
			})
			return "second"
		},
	} {
		w.run(name, func(w *world) {
			username := harness.Name("leaky")
			secret := w.createSecret(map[string]string{"username": username, "password": "first"})
			u := w.ready(importing(secret, v))
			w.revokeNow(u, "1")
			record := w.save(w.record(u))
			w.setKey(secret, "password", "second")
			w.WaitReady(u)
			w.revokeNow(u, "2")

			leaked := then(w, u, secret, record)
			w.Reconcile(u)
			w.shutOut(username, leaked)
			w.refused(u, corev1alpha1.ReasonDenied, "locked")
			w.setKey(secret, "password", "new")
			w.WaitReady(u)
			w.logsIn(username, "new", v)
		})
	}
}

func TestUnsealedRevocationsAcrossARestart(t *testing.T) {
	t.Parallel()
	f := newFragile(t)
	v := f.vhost()
	users := map[string]*user{}
	for _, name := range []string{"untouched", "regenerated", "drifted", "restored"} {
		users[name] = f.ready(spec{Permissions: all(v)})
	}
	leaked, backup := f.login(users["restored"]), f.save(f.generated(users["restored"]))
	logins := map[string]login{}
	for name, u := range users {
		f.revokeNow(u, "now")
		logins[name] = f.login(u)
	}

	f.op.Stop()
	for _, u := range users {
		f.unseal(u)
	}
	// A Secret that was lost after the annotation had been removed came back without the note.
	f.dropAnnotation(users["regenerated"])
	secret := f.generated(users["regenerated"])
	f.Update(secret, func() { delete(secret.Annotations, "credkeel.io/revoked-at") })
	info, err := f.Broker().GetUser(logins["drifted"].name)
	f.Must(err)
	f.did(f.Broker().PutUser(info.Name, rabbithole.UserSettings{Password: "by-hand", Tags: info.Tags}))
	f.merge(backup)
	f.kube.Reset()
	f.op.Restart()

	f.staysRevoked(users["restored"], v, leaked)
	delete(users, "restored")
	for name, u := range users {
		f.Reconcile(u)
		f.work(v, logins[name])
		written := f.kube.Count(harness.Writes, harness.Path("/secrets"), harness.Body(u.Name))
		f.equal(fmt.Sprintf("writes to the %s User's Secrets", name), 0, written)
	}
}
