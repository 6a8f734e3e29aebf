package user

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func expiresIn(d time.Duration) func(*spec) {
	return func(s *spec) { s.ExpiresAt = &metav1.Time{Time: time.Now().Add(d)} }
}

func (w *world) expire(u *user) {
	w.t.Helper()
	w.edit(u, expiresIn(-time.Minute))
	w.WaitReason(u, corev1alpha1.ReasonExpired)
}

func (w *world) extend(u *user) {
	w.t.Helper()
	w.edit(u, expiresIn(time.Hour))
	w.WaitReady(u)
}

// disabled waits until a user has none of its tags and may open no connection, and tries its password.
func (w *world) disabled(l login) {
	w.t.Helper()
	w.Eventually(func() error {
		facts, err := w.account(l.name)
		if !slices.Contains(facts, "max-connections 0") || slices.ContainsFunc(facts, func(fact string) bool { return strings.HasPrefix(fact, "tag ") }) {
			return errors.Join(fmt.Errorf("user %s has %q", l.name, facts), err)
		}
		return err
	})
	w.shutOut(l.name, l.password)
}

func (w *world) hashOf(name string) string {
	w.t.Helper()
	info, err := w.Broker().GetUser(name)
	w.Must(err)
	return string(info.HashingAlgorithm) + " " + info.PasswordHash
}

func (w *world) limitConnections(name string, limit int) string {
	w.t.Helper()
	w.did(w.Broker().PutUserLimits(name, rabbithole.UserLimitsValues{"max-connections": limit}))
	return fmt.Sprint("max-connections ", limit)
}

// keeping returns a User that has adopted a planted user, and does not know its password.
func (w *world) keeping(in vhost) (*user, login) {
	w.t.Helper()
	u := &user{ObjectMeta: harness.Meta(w.ns, harness.Name("u")), Spec: spec{
		Username: w.plant(in), Adopt: true, ImportCredentialsSecret: &corev1alpha1.SecretRef{Name: harness.Name("s")},
	}}
	u.Annotations = map[string]string{brokerv1alpha1.KeepPasswordAnnotation: "true"}
	w.Create(u)
	w.WaitReady(u)
	return u, login{u.Spec.Username, "by-hand"}
}

func TestEndingAccess(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()

	w.run("all that it had comes back, also what the spec does not manage", func(w *world) {
		u := w.ready(spec{Tags: []string{"monitoring"}})
		l := w.login(u)
		facts := append(w.furnish(l.name, v), w.limitConnections(l.name, 9), "owned", "tag monitoring")
		hash, conn := w.hashOf(l.name), w.dial(l.name, l.password, v)

		w.expire(u)
		w.cutOff(conn)
		w.disabled(l)
		if w.Login(l.name, l.password, string(v)) == nil {
			w.t.Fatal("the user logs in over AMQP")
		}
		w.Eventually(func() error {
			if err := w.Get(u); err != nil || u.Status.Binding != nil {
				return errors.Join(errors.New("status.binding still offers the Secret"), err)
			}
			return nil
		})
		before := w.writes(l.name)
		w.Reconcile(u)
		w.equal("writes when idle", before, w.writes(l.name))

		// Nothing that a tenant can write says what the user had.
		w.Must(w.Get(u))
		u.Status = user{}.Status
		w.Must(w.Client.Status().Update(w.Context(), u))
		w.extend(u)
		w.holds(l.name, facts...)
		w.equal("the hash", hash, w.hashOf(l.name))
		w.work(v, l)
	})

	w.run("a password that Credkeel does not know, and none", func(w *world) {
		kept, l := w.keeping(v)
		none := w.ready(spec{Permissions: all(v), ImportCredentialsSecret: &corev1alpha1.SecretRef{Name: w.createSecret(map[string]string{"passwordHash": ""}).Name}})
		for u, l := range map[*user]login{kept: l, none: {name: none.Status.Username}} {
			hash := w.hashOf(l.name)
			w.expire(u)
			w.disabled(l)
			w.extend(u)
			w.holds(l.name, "owned", fullRights(v))
			w.equal("the hash", hash, w.hashOf(l.name))
		}
		w.work(v, l)
	})

	w.run("the limit alone keeps out a login that needs no password of the broker's", func(w *world) {
		name := w.plant(v)
		w.limitConnections(name, 0)
		if err := w.Login(name, "by-hand", string(v)); err == nil {
			w.t.Fatal("the broker ignores a limit of no connections")
		}
	})

	w.run("both users of a rotation", func(w *world) {
		u, old, current := w.overlapping(spec{Permissions: all(v)})
		first, second := w.dial(old.name, old.password, v), w.dial(current.name, current.password, v)
		w.expire(u)
		w.cutOff(first)
		w.cutOff(second)
		w.disabled(old)
		w.disabled(current)
		w.extend(u)
		w.work(v, old, current)

		// An overlap that has ended meanwhile is not taken up again, and a rotation that was asked for is made.
		w.expire(u)
		w.askRotation(u, "2")
		w.Reconcile(u)
		w.equal("the Secret of an expired User stays", true, w.login(u) == current)
		w.edit(u, func(s *spec) { s.Rotation = overlapOf(0) })
		w.extend(u)
		w.rotationIs(u, "2", "")
		w.gone(current.name)
		w.holds(old.name, "owned", fullRights(v))
		w.shutOut(old.name, old.password)
		w.work(v, w.login(u))
	})

	w.run("what is opened by hand is closed again", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		l := w.login(u)
		w.expire(u)
		w.disabled(l)
		info, err := w.Broker().GetUser(l.name)
		w.Must(err)
		w.did(w.Broker().PutUser(l.name, rabbithole.UserSettings{Password: "by-hand", Tags: append(info.Tags, "management")}))
		w.limitConnections(l.name, 5)
		w.Reconcile(u)
		w.disabled(login{l.name, "by-hand"})
		w.extend(u)
		w.holds(l.name, "owned", fullRights(v))
		w.work(v, l)
	})

	w.run("a connection that the broker lists late", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		l := w.login(u)
		conn := w.dial(l.name, l.password, v)
		missed := make(chan struct{}, 1)
		w.proxy.Intercept(func(res http.ResponseWriter, req *http.Request, forward http.Handler) {
			select {
			case missed <- struct{}{}:
				res.WriteHeader(http.StatusNoContent)
			default:
				forward.ServeHTTP(res, req)
			}
		}, harness.Writes, harness.Path("/connections/username/"+l.name))
		w.expire(u)
		w.cutOff(conn)
	})

	w.run("what the spec has dropped goes before the user is let in", func(w *world) {
		other := w.vhost()
		u := w.ready(spec{Permissions: append(all(v), all(other)...), Limits: &brokerv1alpha1.Limits{Connections: new(int32(3))}})
		l := w.login(u)
		w.expire(u)
		w.disabled(l)
		w.edit(u, func(s *spec) { s.Permissions, s.Limits = all(v), nil })
		allow := w.proxy.Fail(http.StatusBadRequest, `{"error":"bad_request","reason":"no"}`, harness.Method(http.MethodDelete), harness.Path(string(other)+"/"+l.name))
		w.edit(u, expiresIn(time.Hour))
		w.reports(u, "could not remove permissions")
		w.disabled(l)
		allow()
		w.Reconcile(u)
		w.holds(l.name, "owned", fullRights(v))
		w.work(v, l)
	})

	w.run("a password that is revoked meanwhile never works again", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		old := w.login(u)
		w.expire(u)
		w.revoke(u, "leak")
		w.Reconcile(u)
		w.disabled(old)
		w.extend(u)
		w.shutOut(old.name, old.password)
		w.work(v, w.login(u))
		w.equal("the request that was met", "leak", u.Status.Revocation.Request)
	})

	w.run("a rename meanwhile carries the limit that it had", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		old, name := w.login(u), harness.Name("renamed")
		limit := w.limitConnections(old.name, 9)
		w.expire(u)
		w.disabled(old)
		w.edit(u, func(s *spec) { s.Username = name })
		w.extend(u)
		w.gone(old.name)
		w.holds(name, "owned", fullRights(v), limit)
		w.logsIn(name, old.password, v)
	})

	w.run("Retain does not open it", func(w *world) {
		u, l := w.keeping(v)
		w.expire(u)
		w.disabled(l)
		w.remove(u)
		w.disabled(l)
	})
}

func TestRevocationAndCleanUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()
	backend := w.sharedBackend(corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(w.proxy.URL)}, corev1alpha1.UsersGrant{
		Names: ownNames().Names, VHosts: corev1alpha1.Patterns{string(v)}, Tags: corev1alpha1.Patterns{"management"},
	})
	w.Update(backend, func() {
		backend.Spec.OnDenied = &corev1alpha1.OnDenied{Action: "Revoke", After: &metav1.Duration{Duration: time.Second}}
		backend.Spec.Grants[0].MustCleanUp = true
	})
	shared := corev1alpha1.SyncSpec{BackendRef: &corev1alpha1.BackendRef{Name: backend.Name}, DeletionPolicy: corev1alpha1.DeletionPolicyRetain}
	u, old, current := w.overlapping(spec{SyncSpec: shared, Tags: []string{"management"}, Permissions: all(v)})
	conn := w.dial(old.name, old.password, v)

	grants := backend.DeepCopy().Spec.Grants
	w.Update(backend, func() { backend.Spec.Grants = nil })
	w.WaitReason(u, corev1alpha1.ReasonRevoked)
	w.cutOff(conn)
	w.disabled(old)
	w.disabled(current)

	w.Update(backend, func() { backend.Spec.Grants = grants })
	w.WaitReady(u)
	for _, l := range []login{old, current} {
		w.holds(l.name, "owned", "tag management", fullRights(v))
		w.work(v, l)
	}

	// With the object and its Secrets gone, only the tags say which users were its own.
	w.op.Stop()
	w.Update(u, func() { u.Finalizers = nil })
	w.Delete(w.generated(u))
	w.remove(u)
	w.op.Restart()
	w.gone(old.name, current.name)
}

func TestKilledInEnding(t *testing.T) {
	t.Parallel()
	f := newFragile(t)
	v := f.vhost()
	u, l := f.keeping(v)
	facts := []string{f.limitConnections(l.name, 9), "owned", fullRights(v)}
	// The operator's status writes are not counted, so that only the broker's tell how far it has got.
	killAfter := func(n int, edit func(*spec)) {
		killed, left := make(chan struct{}), n
		undo := f.proxy.After(func(harness.Request) {
			if left--; left == 0 {
				f.op.Kill()
				close(killed)
			}
		}, harness.Writes)
		f.edit(u, edit)
		select {
		case <-killed:
		case <-time.After(harness.Timeout):
			t.Fatalf("the operator made fewer than %d writes", n)
		}
		undo()
		f.op.Restart()
	}
	// The password and tags, and then the limit; on the way back the other way round.
	for n := 1; n <= 2; n++ {
		conn := f.dial(l.name, l.password, v)
		killAfter(n, expiresIn(-time.Minute))
		f.cutOff(conn)
		f.disabled(l)
		f.WaitReason(u, corev1alpha1.ReasonExpired)
		killAfter(n, expiresIn(time.Hour))
		f.WaitReady(u)
		f.holds(l.name, facts...)
		f.work(v, l)
	}
}
