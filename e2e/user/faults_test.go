package user

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// fragile is a world whose operator can be killed after any write, to the broker or to Kubernetes.
type fragile struct {
	*world
	kube *harness.Proxy
}

func newFragile(t *testing.T) fragile { return newFragileOn(t, harness.New(t)) }

func newFragileOn(t *testing.T, h *harness.Harness) fragile {
	kube := h.KubernetesProxy()
	return fragile{newWorldOn(t, h, harness.Through(kube)), kube}
}

// killAfter calls start and kills the operator once its nth write has been made. It reports
// false if done came true with fewer writes.
func (f fragile) killAfter(n int, start func(), done func() bool) bool {
	f.t.Helper()
	var mu sync.Mutex
	left, killed := n, false
	hook := func(harness.Request) {
		mu.Lock()
		defer mu.Unlock()
		if left--; left == 0 {
			f.op.Kill()
			killed = true
		}
	}
	defer f.proxy.After(hook, harness.Writes)()
	defer f.kube.After(hook, harness.Writes, harness.Path("/namespaces/"+f.ns), harness.Not(harness.Path("/events")))()
	start()
	f.Eventually(func() error {
		mu.Lock()
		defer mu.Unlock()
		if killed || done() {
			left = 0 // The last write is visible before its hook runs, which must then do nothing.
			return nil
		}
		return errors.New("neither killed nor done")
	})
	return killed
}

func (f fragile) synced(u *user) bool {
	return f.Get(u) == nil && u.Status.ObservedGeneration == u.Generation && meta.IsStatusConditionTrue(u.Status.Conditions, "Ready")
}

// eachKill calls scenario for a kill after the first write, the second, and so on, until it
// reports that the operator got through unharmed. That must take at least writes kills.
func (f fragile) eachKill(writes int, scenario func(n int) (killed bool)) {
	f.t.Helper()
	n := 1
	for scenario(n) {
		n++
	}
	if n <= writes {
		f.t.Fatalf("only %d writes were interrupted, want %d", n-1, writes)
	}
}

func TestKilledInRename(t *testing.T) {
	t.Parallel()
	for _, then := range []string{"resumed", "renamed again without status", "deleted"} {
		t.Run(then, func(t *testing.T) {
			t.Parallel()
			f := newFragile(t)
			v := f.vhost()
			// The new user and its three entries, the Secret, status, and the old user.
			f.eachKill(7, func(n int) bool {
				u := f.ready(spec{})
				a, b, c, password := u.Status.Username, harness.Name("b"), harness.Name("c"), f.password(u)
				facts := append(f.furnish(a, v), "owned")
				if !f.killAfter(n, func() { f.edit(u, func(s *spec) { s.Username = b }) }, func() bool { return f.synced(u) }) {
					return false
				}
				f.Must(f.Login(f.data(f.generated(u))["username"], password, string(v)))

				switch then {
				case "deleted":
					f.Delete(u)
					f.op.Restart()
					f.WaitGone(u)
					f.gone(a, b)
					return true
				case "renamed again without status":
					f.edit(u, func(s *spec) { s.Username = c })
					u.Status = user{}.Status
					f.Must(f.Client.Status().Update(f.Context(), u))
					f.op.Restart()
					f.gone(b)
				default:
					f.op.Restart()
				}
				f.WaitReady(u)
				f.gone(a)
				f.holds(u.Spec.Username, facts...)
				f.logsIn(f.data(f.generated(u))["username"], password, v)
				return true
			})
		})
	}
}

func TestKilledInCreation(t *testing.T) {
	t.Parallel()
	f := newFragile(t)
	v := f.vhost()
	f.eachKill(5, func(n int) bool {
		var u *user
		if !f.killAfter(n, func() { u = f.create(spec{Permissions: all(v)}) }, func() bool { return f.synced(u) }) {
			return false
		}
		// Dropping the list shows that no entry is ever made without a record of it.
		f.edit(u, func(s *spec) { s.Permissions = nil })
		f.op.Restart()
		f.WaitReady(u)
		f.holds(u.Status.Username, "owned")
		f.permit(u.Status.Username, v)
		f.logsIn(u.Status.Username, f.password(u), v)
		return true
	})
}

func TestKilledInRevocation(t *testing.T) {
	t.Parallel()
	for name, revoke := range map[string]func(fragile, *user){
		"of a password":   func(f fragile, u *user) { f.revoke(u, "now") },
		"of a permission": func(f fragile, u *user) { f.edit(u, func(s *spec) { s.Permissions[0].Read = "" }) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFragile(t)
			v := f.vhost()
			f.eachKill(3, func(n int) bool {
				u := f.ready(spec{Permissions: all(v)})
				first := f.password(u)
				conn := f.dial(u.Status.Username, first, v)
				done := func() bool { return f.synced(u) && (u.Generation > 1 || u.Status.Revocation != nil) }
				if !f.killAfter(n, func() { revoke(f, u) }, done) {
					return false
				}
				meanwhile := f.password(u)
				f.op.Restart()
				f.cutOff(conn)
				f.Reconcile(u)
				f.logsIn(u.Status.Username, f.password(u), v)
				if meanwhile != first {
					f.equal("the password, already replaced once", meanwhile, f.password(u))
				}
				if u.Status.Revocation != nil {
					f.shutOut(u.Status.Username, first)
				}
				return true
			})
		})
	}
}

func TestKilledInLocking(t *testing.T) {
	t.Parallel()
	f := newFragile(t)
	v := f.vhost()
	f.eachKill(4, func(n int) bool {
		name := harness.Name("leaky")
		u := f.ready(importing(f.createSecret(map[string]string{"username": name, "password": "leaked"}), v))
		conn := f.dial(name, "leaked", v)
		if !f.killAfter(n, func() { f.revoke(u, "now") }, func() bool { return f.Get(u) == nil && u.Status.Revocation != nil }) {
			return false
		}
		f.op.Restart()
		f.revoked(u, "now")
		f.cutOff(conn)
		f.shutOut(name, "leaked")
		return true
	})
}

func TestKilledInLockout(t *testing.T) {
	t.Parallel()
	f := newFragile(t)
	v := f.vhost()
	u := f.ready(spec{Permissions: all(v)})
	leaked := f.login(u)
	conn := f.dial(leaked.name, leaked.password, v)
	f.edit(u, func(s *spec) { s.Username = f.plant(v) })
	f.WaitReason(u, corev1alpha1.ReasonConflict)
	// Status and the password: nothing on the broker then shows that a close is owed.
	f.killAfter(2, func() { f.revoke(u, "now") }, func() bool { return false })
	f.shutOut(leaked.name, leaked.password)
	f.spared(conn, leaked.name)
	f.op.Restart()
	f.cutOff(conn)
}

func TestBrokerOutage(t *testing.T) {
	t.Parallel()
	const reply = "text-of-the-reply"
	w := newWorld(t)
	v := w.vhost()
	deleted, released, kept := w.ready(spec{}), w.ready(spec{}), w.ready(spec{Permissions: all(v)})

	// A half-read user must not look as if it had no permissions, nor a proxy's 404 as if it were gone.
	w.proxy.Reset()
	for status, path := range map[int]string{http.StatusInternalServerError: "/topic-permissions", http.StatusNotFound: "/users/"} {
		restore := w.proxy.Fail(status, reply, harness.Path(path))
		w.Reconcile(kept)
		w.WaitReason(kept, corev1alpha1.ReasonBackendUnavailable)
		w.equal("the reply is quoted", false, strings.Contains(fmt.Sprint(kept.Status, w.AllEvents(w.op, kept)), reply))
		restore()
		w.WaitReady(kept)
	}
	w.equal("writes", 0, w.proxy.Count(harness.Writes))

	restore := w.proxy.Drop()
	for _, u := range []*user{deleted, released} {
		w.Delete(u)
		w.WaitReason(u, corev1alpha1.ReasonBackendUnavailable)
	}
	w.edit(released, func(s *spec) { s.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	w.WaitGone(released)
	secret := w.generated(released)
	w.Must(w.Get(secret))
	w.equal("owner references", 0, len(secret.OwnerReferences))
	restore()
	w.WaitGone(deleted)
	w.gone(deleted.Status.Username)
}

func TestCosts(t *testing.T) {
	t.Parallel()
	const count = 20
	// A broker fails a listing during which another test deletes a user, and that costs requests.
	f := newFragileOn(t, harness.New(t).PrivateBroker())
	var users []*user
	for range count {
		users = append(users, f.create(spec{}))
	}
	for _, u := range users {
		f.WaitReady(u)
		f.WaitEvent(u, "Applied")
	}
	perUser, inNamespace := harness.Path("/users/"+f.ns), harness.Path("/namespaces/"+f.ns)
	listing := func(r harness.Request) bool { return r.Path == "/api/users" }
	// One read for each of the two names of a rotation, and one write.
	f.equal("calls about single users", 3*count, f.proxy.Count(perUser))
	f.equal("listings", 1, f.proxy.Count(listing))
	f.equal("writes of Secrets", count, f.kube.Count(harness.Writes, inNamespace, harness.Path("/secrets")))

	f.op.Stop()
	f.kube.Reset()
	f.proxy.Reset()
	f.op.Restart(harness.Flags("--refresh-interval=1s"))
	snapshots := func(n int) {
		f.Eventually(func() error {
			if got := f.proxy.Count(harness.Path("/api/topic-permissions")); got < n {
				return fmt.Errorf("%d drift checks, want %d", got, n)
			}
			return nil
		})
	}
	snapshots(2)
	before := f.proxy.Count(perUser)
	snapshots(5)
	f.equal("calls about single users in drift checks", 0, f.proxy.Count(perUser)-before)
	f.equal("writes to the broker", 0, f.proxy.Count(harness.Writes))
	f.equal("writes to Kubernetes", 0, f.kube.Count(harness.Writes, inNamespace))
	f.equal("requests that close their connection", 0, f.proxy.Count(func(r harness.Request) bool { return r.Header.Get("Connection") == "close" }))
}
