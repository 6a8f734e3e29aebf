package user

import (
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// furnish gives a user a permission, a topic permission and a limit by hand, and returns them as facts.
func (w *world) furnish(name string, in vhost) []string {
	w.t.Helper()
	w.permit(name, in)
	w.did(w.Broker().UpdateTopicPermissionsIn(string(in), name, rabbithole.TopicPermissions{Exchange: "e", Write: "^a", Read: "^b"}))
	w.did(w.Broker().PutUserLimits(name, rabbithole.UserLimitsValues{"max-channels": 7}))
	return []string{fullRights(in), "topic e ^a|^b", "max-channels 7"}
}

func TestRename(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()

	w.run("in the spec: create, then status, then remove, with unmanaged access carried", func(w *world) {
		u := w.ready(spec{Tags: []string{"monitoring"}})
		old, name, password := u.Status.Username, harness.Name("renamed"), w.password(u)
		facts := append(w.furnish(old, v), "owned", "tag monitoring")
		deletion := []harness.Match{harness.Method("DELETE"), harness.Path("/users/" + old)}
		release := w.proxy.Hang(deletion...)

		w.edit(u, func(s *spec) { s.Username = name })
		w.called(deletion...)
		w.Must(w.Get(u))
		w.equal("status and Secret before the removal", []string{name, name}, []string{u.Status.Username, w.data(w.generated(u))["username"]})
		w.logsIn(old, password, v)
		w.logsIn(name, password, v)
		release()
		w.WaitReady(u)
		w.gone(old)
		w.holds(name, facts...)
	})

	w.run("in the generated Secret, which keeps the name when it is lost", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		old, name := u.Status.Username, harness.Name("renamed")
		w.setKey(w.generated(u), "username", name)
		w.gone(old)
		w.logsIn(name, w.password(u), v)
		w.Delete(w.generated(u))
		w.Reconcile(u)
		w.Eventually(func() error { return w.Get(w.generated(u)) })
		w.equal("username", name, w.data(w.generated(u))["username"])
	})

	w.run("in the imported Secret", func(w *world) {
		old, name := harness.Name("old"), harness.Name("new")
		secret := w.createSecret(map[string]string{"username": old, "password": "p"})
		u := w.ready(importing(secret, v))
		w.setKey(secret, "username", name)
		w.gone(old)
		w.logsIn(name, "p", v)
		w.Must(w.Get(u))
		w.equal("status.username", name, u.Status.Username)
	})

	w.run("the spec wins over the generated Secret", func(w *world) {
		u := w.ready(spec{Username: harness.Name("fixed")})
		other := harness.Name("other")
		w.setKey(w.generated(u), "username", other)
		w.Reconcile(u)
		w.equal("username", u.Spec.Username, w.data(w.generated(u))["username"])
		w.equal("calls", 0, w.proxy.Count(harness.Path(other)))
	})

	w.run("onto someone else's name leaves both as they were", func(w *world) {
		u, theirs := w.ready(spec{Permissions: all(v)}), w.plant(v)
		old, before := u.Status.Username, w.data(w.generated(u))
		w.edit(u, func(s *spec) { s.Username = theirs })
		w.refused(u, corev1alpha1.ReasonConflict, theirs)
		w.equal("status.username", old, u.Status.Username)
		w.equal("the Secret", before, w.data(w.generated(u)))
		w.logsIn(old, before["password"], v)

		w.remove(u)
		w.gone(old)
		w.holds(theirs, fullRights(v))
		w.logsIn(theirs, "by-hand", v)
	})

	w.run("waits while the new user lacks what the old one has", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		old, name := u.Status.Username, harness.Name("renamed")
		w.edit(u, func(s *spec) { s.Username, s.Permissions[0].Read = name, "(" })
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "PCRE")
		w.equal("status and Secret", []string{old, old}, []string{u.Status.Username, w.data(w.generated(u))["username"]})
		w.logsIn(old, w.password(u), v)

		abandoned := name
		name = harness.Name("renamed")
		w.edit(u, func(s *spec) { s.Username = name })
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "PCRE")
		w.gone(abandoned)
		w.equal("status.username", old, u.Status.Username)
		w.holds(old, "owned", fullRights(v))

		w.edit(u, func(s *spec) { s.Permissions = append(all(v), all("never-made")...) })
		w.refused(u, corev1alpha1.ReasonNotFound, "never-made")
		w.gone(old)
		w.logsIn(name, w.password(u), v)
	})

	w.run("Retain in mid-rename keeps only the user in service", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		old, name := u.Status.Username, harness.Name("renamed")
		w.edit(u, func(s *spec) {
			s.Username, s.Permissions[0].Read, s.DeletionPolicy = name, "(", corev1alpha1.DeletionPolicyRetain
		})
		w.WaitReason(u, corev1alpha1.ReasonInvalidSpec)
		w.holds(name, "owned")
		w.remove(u)
		w.gone(name)
		w.holds(old, fullRights(v))
		w.logsIn(old, w.password(u), v)
	})
}
