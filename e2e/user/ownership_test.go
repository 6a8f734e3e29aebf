package user

import (
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestOwnership(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()

	w.run("of several claimants one wins, and adopt does not unseat it", func(w *world) {
		name := harness.Name("contested")
		var claimants []*user
		for range 4 {
			claimants = append(claimants, w.create(spec{Username: name, Permissions: all(v), Adopt: true}))
		}
		var winners []*user
		for _, u := range claimants {
			w.Reconcile(u)
			if u.Status.Username == name {
				winners = append(winners, u)
				continue
			}
			w.refused(u, corev1alpha1.ReasonConflict, "another User")
			w.noSecret(w.generated(u))
			w.remove(u)
		}
		w.equal("winners", 1, len(winners))
		w.equal("writes", []string{"PUT users", "PUT permissions"}, w.writes(name))
		w.logsIn(name, w.password(winners[0]), v)
	})

	w.run("an unowned user needs adopt, and is then retained", func(w *world) {
		name := w.plant(v, "management")
		u := w.create(spec{Username: name})
		w.refused(u, corev1alpha1.ReasonConflict, name, "spec.adopt")
		w.logsIn(name, "by-hand", v)

		w.edit(u, func(s *spec) { s.Adopt = true })
		w.WaitReady(u)
		w.equal("status.adopted", true, u.Status.Adopted)
		w.holds(name, "owned", fullRights(v))
		w.shutOut(name, "by-hand")
		w.remove(u)
		w.holds(name, fullRights(v))
		w.logsIn(name, w.password(u), v)
	})

	w.run("Retain leaves a working, unowned user and its Secret, which adopt picks up", func(w *world) {
		u := w.ready(spec{Tags: []string{"monitoring"}, Permissions: all(v)})
		name, password := u.Status.Username, w.password(u)
		w.edit(u, func(s *spec) { s.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
		w.remove(u)
		w.holds(name, "tag monitoring", fullRights(v))
		w.logsIn(name, password, v)
		secret := w.generated(u)
		w.Must(w.Get(secret))
		w.equal("owner references", 0, len(secret.OwnerReferences))

		again := &user{ObjectMeta: harness.Meta(w.ns, u.Name), Spec: spec{Adopt: true}}
		again.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyDelete
		w.Create(again)
		w.WaitReady(again)
		w.logsIn(name, password, v)
		w.remove(again)
		w.gone(name)
		w.WaitGone(secret)
	})

	w.run("a forged status reaches nobody else's user or Secret", func(w *world) {
		victim, planted, u := w.ready(spec{Permissions: all(v)}), w.plant(v), w.ready(spec{})
		password := w.password(victim)
		forge := func(name string) {
			w.Eventually(func() error {
				w.Must(w.Get(u))
				u.Status.Username, u.Status.Credentials, u.Status.Binding = name, victim.Status.Credentials, victim.Status.Binding
				return w.Client.Status().Update(w.Context(), u)
			})
		}
		for _, name := range []string{planted, victim.Status.Username} {
			forge(name)
			w.Reconcile(u)
			w.holds(w.ns+"."+u.Name, "owned")
		}
		forge(planted)
		w.remove(u)
		w.gone(w.ns + "." + u.Name)
		w.logsIn(planted, "by-hand", v)
		w.logsIn(victim.Status.Username, password, v)
		w.equal("the victim's password", password, w.password(victim))
	})

	w.run("a user that lost its tag is nobody's", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		name := u.Status.Username
		w.did(w.Broker().PutUser(name, rabbithole.UserSettings{Password: "by-hand"}))
		w.Reconcile(u)
		w.refused(u, corev1alpha1.ReasonConflict, "no ownership tag")
		w.remove(u)
		w.logsIn(name, "by-hand", v)
	})

	w.run("the Backend's own account is always denied", func(w *world) {
		admin := w.Stack.RabbitMQ.Username
		named := w.create(spec{Username: admin, Adopt: true})
		edited := w.ready(spec{Adopt: true})
		w.setKey(w.generated(edited), "username", admin)
		for _, u := range []*user{named, edited} {
			w.refused(u, corev1alpha1.ReasonDenied, "logs in with")
			w.remove(u)
		}
		w.equal("calls about it", 0, w.proxy.Count(harness.Path("/users/"+admin)))
	})
}

// backup copies a User and its Secrets as a backup tool does: without UIDs, owner references or status.
func (w *world) backup(u *user, secrets ...*corev1.Secret) (restore func(into *world) *user) {
	w.t.Helper()
	bare := func(m metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, Labels: m.Labels, Annotations: m.Annotations}
	}
	w.Must(w.Get(u))
	saved := &user{ObjectMeta: bare(u.ObjectMeta), Spec: u.Spec}
	for i, secret := range secrets {
		w.Must(w.Get(secret))
		secrets[i] = &corev1.Secret{ObjectMeta: bare(secret.ObjectMeta), Data: secret.Data}
	}
	return func(into *world) *user {
		for _, secret := range secrets {
			into.Create(secret.DeepCopy())
		}
		restored := saved.DeepCopy()
		into.Create(restored)
		return restored
	}
}

// lose removes a User and its Secrets behind the back of a stopped operator.
func (w *world) lose(u *user, secrets ...*corev1.Secret) {
	w.t.Helper()
	for _, secret := range secrets {
		w.Delete(secret)
	}
	w.Update(u, func() { u.Finalizers = nil })
	w.remove(u)
}

func TestRestoreFromBackup(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()
	created, adopted := w.ready(spec{Permissions: all(v)}), w.ready(spec{Username: w.plant(v), Adopt: true})
	w.revoke(created, "long ago")
	w.revoked(created, "long ago")
	w.edit(adopted, func(s *spec) { s.Adopt = false })
	w.WaitReady(adopted)
	passwords := []string{w.password(created), w.password(adopted)}

	w.op.Stop()
	for _, u := range []*user{created, adopted} {
		restore := w.backup(u, w.generated(u))
		w.lose(u, w.generated(u))
		restore(w)
	}
	w.proxy.Reset()
	w.op.Restart()
	w.WaitReady(created)
	w.WaitReady(adopted)
	w.equal("passwords", passwords, []string{w.password(created), w.password(adopted)})
	w.equal("writes to the broker", 0, w.proxy.Count(harness.Writes))
	secret := w.generated(created)
	w.Must(w.Get(secret))
	w.equal("the Secret has its new owner", true, metav1.IsControlledBy(secret, created))

	w.remove(created)
	w.remove(adopted)
	w.gone(created.Status.Username)
	w.logsIn(adopted.Status.Username, passwords[1], v)
}

func TestReplacingACluster(t *testing.T) {
	t.Parallel()
	blue := newWorld(t, harness.Flags("--cluster-name=blue"))
	v := blue.vhost()
	old := blue.ready(spec{Permissions: all(v)})
	name, password := old.Status.Username, blue.password(old)
	conn := blue.dial(name, password, v)

	h := blue.PrivateCluster("users", "backends")
	h.Create(&corev1.Namespace{ObjectMeta: harness.Meta("", blue.ns)})
	green := &world{Harness: h, t: t, ns: blue.ns, proxy: h.Proxy(h.Stack.RabbitMQ.URL)}
	green.op = h.Operator(harness.Controllers("user"), h.WithRabbitMQ(green.proxy.URL), harness.Flags("--cluster-name=green"))
	u := blue.backup(old, blue.generated(old))(green)
	green.edit(u, func(s *spec) { s.Adopt = true })
	green.refused(u, corev1alpha1.ReasonConflict, `cluster "blue"`, "--take-over-from")
	green.equal("writes before the take-over", 0, green.proxy.Count(harness.Writes))

	blue.proxy.Reset()
	green.op.Restart(harness.Flags("--take-over-from=blue"))
	green.WaitReady(u)
	green.equal("password and adoption", []any{password, false}, []any{green.password(u), u.Status.Adopted})
	blue.Reconcile(old)
	blue.refused(old, corev1alpha1.ReasonConflict, `cluster "green"`)
	blue.remove(old)
	blue.equal("writes by the old cluster", 0, blue.proxy.Count(harness.Writes))
	green.logsIn(name, password, v)
	green.spared(conn, name)

	green.remove(u)
	green.gone(name)
}
