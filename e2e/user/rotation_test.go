package user

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

type login struct{ name, password string }

func (w *world) login(u *user) login {
	w.t.Helper()
	data := w.data(w.generated(u))
	return login{data["username"], data["password"]}
}

func overlapOf(d time.Duration) *brokerv1alpha1.Rotation {
	return &brokerv1alpha1.Rotation{Overlap: &metav1.Duration{Duration: d}}
}

func (w *world) askRotation(u *user, request string) {
	w.t.Helper()
	w.Update(u, func() { metav1.SetMetaDataAnnotation(&u.ObjectMeta, brokerv1alpha1.RotateAtAnnotation, request) })
}

func (w *world) rotationIs(u *user, request, previous string) {
	w.t.Helper()
	w.Eventually(func() error {
		err := w.Get(u)
		if got := u.Status.Rotation; got.Request != request || got.PreviousUsername != previous {
			return errors.Join(fmt.Errorf("status.rotation = %+v, want request %q and previous user %q; %v", got, request, previous, u.Status.Conditions), err)
		}
		return nil
	})
}

// overlapping returns a User that has just been rotated, with an hour of overlap to come.
func (w *world) overlapping(s spec) (u *user, old, current login) {
	w.t.Helper()
	s.Rotation = overlapOf(time.Hour)
	u = w.ready(s)
	old = w.login(u)
	w.askRotation(u, "1")
	w.rotationIs(u, "1", old.name)
	current = w.login(u)
	w.equal("the user in service", []string{old.name + "~alt", old.name + "~alt"}, []string{current.name, u.Status.Username})
	return u, old, current
}

func (w *world) work(in vhost, logins ...login) {
	w.t.Helper()
	for _, l := range logins {
		w.logsIn(l.name, l.password, in)
	}
}

func (w *world) dueIs(u *user, at time.Time) {
	w.t.Helper()
	w.Eventually(func() error {
		return w.op.MetricIs(float64(at.Unix()), "credkeel_credentials_due_timestamp_seconds", "name="+u.Name)
	})
}

func TestRotation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()

	w.run("the second user is a copy, and the first goes after the overlap", func(w *world) {
		u := w.ready(spec{Tags: []string{"own"}})
		old := w.login(u)
		facts := append(w.furnish(old.name, v), "owned", "tag own")
		conn := w.dial(old.name, old.password, v)
		w.askRotation(u, "1")
		w.rotationIs(u, "1", old.name)
		current := w.login(u)
		w.holds(current.name, facts...)
		w.work(v, old, current)
		w.spared(conn, old.name)
		w.equal("the uri follows", true, strings.Contains(w.data(w.generated(u))["uri"], current.name+":"+current.password+"@"))
		w.equal("the default overlap", time.Hour, u.Status.Rotation.OverlapEnds.Sub(u.Status.Rotation.Last.Time))

		w.askRotation(u, "2")
		w.Reconcile(u)
		w.equal("a second request waits for the overlap", true, w.login(u) == current)
		w.dueIs(u, u.Status.Rotation.OverlapEnds.Time)
		w.edit(u, func(s *spec) { s.Rotation = overlapOf(0) })
		w.rotationIs(u, "2", "")
		w.cutOff(conn)
		w.gone(current.name)
		w.shutOut(old.name, old.password)
		w.holds(old.name, facts...)
		w.work(v, w.login(u))
		w.noSecret(w.secretNamed(u.Name + "-user-previous"))
	})

	w.run("edits, drift repair and deletion cover both users", func(w *world) {
		other := w.vhost()
		u, old, current := w.overlapping(spec{Permissions: append(all(v), all(other)...)})
		conn := w.dial(old.name, old.password, other)
		w.edit(u, func(s *spec) { s.Permissions, s.Tags = all(v), []string{"own"} })
		w.cutOff(conn)
		w.holds(old.name, fullRights(v), "owned", "tag own")
		w.WaitReady(u)

		w.did(w.Broker().DeleteUser(old.name))
		w.did(w.Broker().DeleteUser(current.name))
		w.Reconcile(u)
		w.work(v, old, current)
		w.holds(old.name, fullRights(v), "owned", "tag own")
		w.remove(u)
		w.gone(old.name, current.name)
	})

	w.run("revoke-at ends the overlap", func(w *world) {
		u, old, current := w.overlapping(spec{Permissions: all(v)})
		conn := w.dial(old.name, old.password, v)
		w.revoke(u, "now")
		w.revoked(u, "now")
		w.shutOut(old.name, old.password)
		w.shutOut(current.name, current.password)
		w.cutOff(conn)
		w.gone(old.name)
		w.work(v, w.login(u))
	})

	w.run("turning rotation off and losing the Secret keep both names", func(w *world) {
		u, old, current := w.overlapping(spec{Permissions: all(v)})
		w.edit(u, func(s *spec) { s.Rotation = nil })
		w.WaitReady(u)
		w.equal("the credentials stay", true, w.login(u) == current)

		w.Delete(w.generated(u))
		w.Reconcile(u)
		w.WaitReady(u)
		w.equal("the user in service", current.name, w.login(u).name)
		w.work(v, old, w.login(u))
	})

	w.run("a rename replaces both", func(w *world) {
		u, old, current := w.overlapping(spec{Permissions: all(v)})
		name := harness.Name("renamed")
		w.edit(u, func(s *spec) { s.Username = name })
		w.gone(old.name, current.name)
		w.work(v, login{name, current.password})
		w.rotationIs(u, "1", "")
	})

	w.run("Retain releases both, and adoption resumes", func(w *world) {
		u, old, current := w.overlapping(spec{Permissions: all(v), SyncSpec: corev1alpha1.SyncSpec{DeletionPolicy: corev1alpha1.DeletionPolicyRetain}})
		w.remove(u)
		w.holds(old.name, fullRights(v))
		w.holds(current.name, fullRights(v))
		w.work(v, old, current)

		again := &user{ObjectMeta: harness.Meta(w.ns, u.Name), Spec: spec{Permissions: all(v), Adopt: true, Rotation: overlapOf(0)}}
		w.Create(again)
		w.WaitReady(again)
		w.gone(old.name)
		w.equal("the credentials stay", true, w.login(again) == current)
		w.holds(current.name, fullRights(v), "owned")
	})

	w.run("somebody else's ~alt is left alone", func(w *world) {
		u := w.ready(spec{Permissions: all(v), Adopt: true})
		before := w.login(u)
		w.did(w.Broker().PutUser(before.name+"~alt", rabbithole.UserSettings{Password: "theirs"}))
		w.askRotation(u, "1")
		w.refused(u, corev1alpha1.ReasonConflict, before.name+"~alt")
		w.holds(before.name + "~alt")
		w.work(v, before)

		w.did(w.Broker().DeleteUser(before.name + "~alt"))
		w.Reconcile(u)
		w.rotationIs(u, "1", before.name)
	})

	w.run("the base name stays taken while ~alt is in service", func(w *world) {
		u := w.ready(spec{Rotation: overlapOf(0)})
		name := u.Status.Username
		w.askRotation(u, "1")
		w.gone(name)
		w.refused(w.create(spec{Username: name}), corev1alpha1.ReasonConflict, "has rotated")
	})

	w.run("also for a Backend that listed the broker before the rotation", func(w *world) {
		second := w.localBackend(w.Stack.RabbitMQ.URL)
		w.ready(spec{SyncSpec: second})
		u := w.ready(spec{Rotation: overlapOf(0)})
		name := u.Status.Username
		w.askRotation(u, "1")
		w.gone(name)
		rival := w.create(spec{SyncSpec: second, Username: name})
		w.Reconcile(rival)
		w.equal("the rival's user", "", rival.Status.Username)
		w.refused(rival, corev1alpha1.ReasonConflict, "has rotated")
	})

	w.run("a refused entry holds no rotation up", func(w *world) {
		u := w.create(spec{Permissions: append(all(v), all("missing")...)})
		w.refused(u, corev1alpha1.ReasonNotFound, "missing")
		w.askRotation(u, "1")
		w.rotationIs(u, "1", w.ns+"."+u.Name)
		w.work(v, w.login(u))
	})

	w.run("what cannot rotate is refused", func(w *world) {
		hour := &metav1.Duration{Duration: time.Hour}
		imported := &corev1alpha1.SecretRef{Name: w.createSecret(map[string]string{"password": "mine"}).Name}
		long := harness.Name("long") + strings.Repeat("x", 255)
		for problem, s := range map[string]spec{
			"imported credentials cannot be rotated": {Rotation: overlapOf(0), ImportCredentialsSecret: imported},
			"251 bytes":                              {Rotation: overlapOf(0), Username: strings.Repeat("é", 126)},
			"shorter than interval":                  {Rotation: &brokerv1alpha1.Rotation{Interval: hour, Overlap: hour}},
			"at least 5s":                            {Rotation: &brokerv1alpha1.Rotation{Interval: &metav1.Duration{Duration: time.Second}}},
		} {
			if err := w.Client.Create(w.Context(), &user{ObjectMeta: harness.Meta(w.ns, "refused"), Spec: s}); err == nil || !strings.Contains(err.Error(), problem) {
				w.t.Errorf("got %v, want %q", err, problem)
			}
		}
		for problem, s := range map[string]spec{"imported credentials": {ImportCredentialsSecret: imported}, "choose a shorter one": {Username: long[:255]}} {
			u := w.ready(s)
			w.askRotation(u, "1")
			w.refused(u, corev1alpha1.ReasonInvalidSpec, problem)
		}
		w.overlapping(spec{Username: long[:251]})
	})

	w.run("a long outage causes one rotation, and Observe none", func(w *world) {
		u := w.ready(spec{Rotation: &brokerv1alpha1.Rotation{Interval: &metav1.Duration{Duration: time.Hour}, Overlap: &metav1.Duration{}}})
		before, secret := w.login(u), w.generated(u)
		w.dueIs(u, u.Status.Rotation.Next.Time)
		w.edit(u, func(s *spec) { s.Mode = corev1alpha1.ModeObserve })
		w.WaitReady(u)
		longAgo := time.Now().Add(-100 * time.Hour)
		w.Update(secret, func() { secret.Annotations["credkeel.io/password-since"] = longAgo.Format(time.RFC3339) })
		w.refused(u, corev1alpha1.ReasonDrifted, "would rotate to user")
		w.dueIs(u, longAgo.Add(time.Hour))
		w.gone(before.name + "~alt")

		w.edit(u, func(s *spec) { s.Mode = corev1alpha1.ModeEnforce })
		w.gone(before.name)
		w.Reconcile(u)
		w.WaitReady(u)
		w.equal("users created", 1, w.proxy.Count(harness.Method("PUT"), harness.Path("/users/"+before.name+"~alt")))
		w.equal("the user in service", before.name+"~alt", u.Status.Username)
		w.equal("the time to the next", time.Hour, u.Status.Rotation.Next.Sub(u.Status.Rotation.Last.Time))
		w.dueIs(u, u.Status.Rotation.Next.Time)
	})

	w.run("the schedule needs no drift check to wake it", func(w *world) {
		u := w.ready(spec{Permissions: all(v), Rotation: &brokerv1alpha1.Rotation{Interval: &metav1.Duration{Duration: 5 * time.Second}}})
		first := w.login(u)
		w.WaitEvent(u, "Rotated")
		w.gone(first.name)
		w.shutOut(first.name, first.password)
		w.remove(u)
	})

	w.run("a grant for the base name covers both", func(w *world) {
		name := harness.Name("granted")
		backend := w.sharedBackend(corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(w.proxy.URL)}, corev1alpha1.UsersGrant{Names: corev1alpha1.Patterns{name}})
		u, _, _ := w.overlapping(spec{Username: name, SyncSpec: corev1alpha1.SyncSpec{BackendRef: &corev1alpha1.BackendRef{Name: backend.Name}}})
		w.Reconcile(u)
		w.WaitReady(u)
	})
}

func TestRotationSurvivesRestoreAndTakeOver(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Flags("--cluster-name=blue"))
	v := w.vhost()
	u, old, current := w.overlapping(spec{Permissions: all(v)})
	status := u.Status.Rotation

	w.op.Stop()
	restore := w.backup(u, w.generated(u))
	w.lose(u, w.generated(u))
	u = restore(w)
	w.proxy.Reset()
	w.op.Restart()
	w.WaitReady(u)
	w.equal("status.rotation", status, u.Status.Rotation)
	w.equal("writes to the broker", 0, w.proxy.Count(harness.Writes))

	w.op.Restart(harness.Flags("--cluster-name=green", "--take-over-from=blue"))
	w.Reconcile(u)
	w.equal("the credentials stay", true, w.login(u) == current)
	w.work(v, old, current)
	w.remove(u)
	w.gone(old.name, current.name)
}
