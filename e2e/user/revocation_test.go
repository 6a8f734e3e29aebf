package user

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func (w *world) revoked(u *user, request string) {
	w.t.Helper()
	w.Eventually(func() error {
		err := w.Get(u)
		if done := u.Status.Revocation; done == nil || done.Request != request || done.Time.IsZero() {
			return errors.Join(fmt.Errorf("status.revocation = %v, want request %q", done, request), err)
		}
		return nil
	})
}

func TestRevocation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()

	w.run("a generated password is replaced once per request", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		name := u.Status.Username
		for _, request := range []string{"first", "second"} {
			leaked := w.password(u)
			conn := w.dial(name, leaked, v)
			w.Must(declare(conn, name))
			deliveries, err := consume(conn, name)
			w.Must(err)

			w.revoke(u, request)
			w.revoked(u, request)
			w.equal("the live consumer", "closed", w.next(deliveries))
			w.shutOut(name, leaked)
			current := w.password(u)
			w.Reconcile(u)
			w.logsIn(name, current, v)

			seen := fmt.Sprint(w.op.Log(), w.op.Metrics(), w.AllEvents(w.op, u), u)
			w.equal("a password is in logs, metrics, events or the object", false, strings.Contains(seen, leaked) || strings.Contains(seen, current))
		}
		w.WaitEvent(u, "Revoked")
		w.equal("disconnections", 2, w.proxy.Count(harness.Path("/connections/username/"+name)))
	})

	w.run("an imported password locks the user until it changes", func(w *world) {
		name := harness.Name("leaky")
		secret := w.createSecret(map[string]string{"username": name, "password": "leaked"})
		u := w.ready(importing(secret, v))
		conn := w.dial(name, "leaked", v)
		w.revoke(u, "now")
		w.refused(u, corev1alpha1.ReasonDenied, "locked", secret.Name)
		w.revoked(u, "now")
		w.cutOff(conn)
		w.shutOut(name, "leaked")

		record := w.secretNamed(u.Name + "-user-revocation")
		for what, disturb := range map[string]func(){
			"touching the Secret":     func() { w.setKey(secret, "note", "x") },
			"dropping the annotation": func() { w.Update(u, func() { delete(u.Annotations, "credkeel.io/revoke-at") }) },
			"wiping the broker":       func() { w.did(w.Broker().DeleteUser(name)) },
			"deleting the record":     func() { w.Delete(record) },
		} {
			disturb()
			w.Reconcile(u)
			w.equal("locked after "+what, true, u.Status.Revocation.Locked)
			w.shutOut(name, "leaked")
		}

		w.setKey(secret, "password", "replaced")
		w.WaitReady(u)
		w.equal("locked", false, u.Status.Revocation.Locked)
		w.logsIn(name, "replaced", v)

		w.setKey(secret, "password", "leaked")
		w.refused(u, corev1alpha1.ReasonDenied, "locked")
		w.shutOut(name, "leaked")
		w.remove(u)
		w.WaitGone(record)
	})

	backend := w.sharedBackend(corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(w.proxy.URL)}, corev1alpha1.UsersGrant{
		Names: corev1alpha1.Patterns{"*"}, VHosts: corev1alpha1.Patterns{string(v)},
	})
	theirs := w.plant(v)
	for cause, tc := range map[string]struct {
		reason string
		spoil  func(*spec)
	}{
		"no grant":            {corev1alpha1.ReasonDenied, func(s *spec) { s.Tags = []string{"administrator"} }},
		"someone else's name": {corev1alpha1.ReasonConflict, func(s *spec) { s.Username = theirs }},
		"a missing import": {corev1alpha1.ReasonNotFound, func(s *spec) {
			s.Rotation, s.ImportCredentialsSecret = nil, &corev1alpha1.SecretRef{Name: "never-made"}
		}},
		"a Secret that is refused": {corev1alpha1.ReasonInvalidSpec, func(s *spec) {
			s.Secret = &brokerv1alpha1.GeneratedSecret{Labels: map[string]string{"not a label": ""}}
		}},
	} {
		w.run("both users are locked while a revocation waits on "+cause, func(w *world) {
			u, old, current := w.overlapping(spec{SyncSpec: corev1alpha1.SyncSpec{BackendRef: &corev1alpha1.BackendRef{Name: backend.Name}}, Permissions: all(v)})
			sound := *u.Spec.DeepCopy()
			first, second := w.dial(old.name, old.password, v), w.dial(current.name, current.password, v)
			w.edit(u, tc.spoil)
			w.WaitReason(u, tc.reason)
			w.revoke(u, "now")
			w.refused(u, tc.reason, "no password")
			if tc.reason != corev1alpha1.ReasonInvalidSpec { // That lock is part of a step that failed.
				w.WaitEvent(u, "Locked")
			}
			w.cutOff(first)
			w.cutOff(second)
			w.shutOut(old.name, old.password)
			w.shutOut(current.name, current.password)
			w.logsIn(theirs, "by-hand", v)
			writes := w.writes(old.name)
			w.Reconcile(u)
			w.equal("writes after a retry", writes, w.writes(old.name))

			w.edit(u, func(s *spec) { *s = sound })
			w.revoked(u, "now")
			w.gone(old.name)
			w.shutOut(current.name, current.password)
			w.work(v, w.login(u))
		})
	}

	w.run("a bad entry does not hold a revocation up", func(w *world) {
		u := w.create(spec{Permissions: append(all("never-made"), all(v)...)})
		w.WaitReason(u, corev1alpha1.ReasonNotFound)
		leaked := w.password(u)
		conn := w.dial(u.Status.Username, leaked, v)
		w.revoke(u, "now")
		w.revoked(u, "now")
		w.cutOff(conn)
		w.shutOut(u.Status.Username, leaked)
	})
}
