package user

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestGrants(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v, theirs := w.vhost(), w.vhost()
	backend := w.sharedBackend(corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(w.proxy.URL)}, corev1alpha1.UsersGrant{
		Names: corev1alpha1.Patterns{"{namespace}.*", "planted-*"}, VHosts: corev1alpha1.Patterns{string(v)}, Adopt: true,
	})
	shared := corev1alpha1.SyncSpec{BackendRef: &corev1alpha1.BackendRef{Name: backend.Name}}

	w.run("a name from an edited Secret is judged before it is read", func(w *world) {
		u, name := w.ready(spec{SyncSpec: shared, Permissions: all(v)}), harness.Name("outside")
		w.setKey(w.generated(u), "username", name)
		w.refused(u, corev1alpha1.ReasonDenied, name)
		w.equal("calls", 0, w.proxy.Count(harness.Path(name)))
		w.logsIn(u.Status.Username, w.password(u), v)
		w.remove(u)
		w.gone(u.Status.Username)
	})

	w.run("the vhosts of topic permissions count", func(w *world) {
		u := w.create(spec{SyncSpec: shared, TopicPermissions: topics{{VHost: theirs, Exchange: "e"}}})
		w.refused(u, corev1alpha1.ReasonDenied, string(theirs))
	})

	w.run("what an adopted user holds must fit", func(w *world) {
		for held, name := range map[string]string{string(theirs): w.plant(theirs), "administrator": w.plant(v, "administrator")} {
			u := w.create(spec{SyncSpec: shared, Username: name, Adopt: true, Permissions: permissions{}})
			w.refused(u, corev1alpha1.ReasonDenied, held)
			w.equal("writes", []string(nil), w.writes(name))
		}
		w.ready(spec{SyncSpec: shared, Username: w.plant(v), Adopt: true})
	})

	w.run("a topic restriction outside the grant cannot be lifted", func(w *world) {
		u := w.ready(spec{SyncSpec: shared})
		facts := w.furnish(u.Status.Username, theirs)
		w.edit(u, func(s *spec) { s.TopicPermissions = topics{} })
		w.refused(u, corev1alpha1.ReasonDenied, string(theirs))
		w.holds(u.Status.Username, append(facts, "owned")...)
	})

	w.run("nothing that a tenant's server says reaches status", func(w *world) {
		const marker = "text-of-the-reply"
		server := w.Proxy(w.Stack.RabbitMQ.URL)
		u := w.ready(spec{SyncSpec: w.localBackend(server.URL), Permissions: permissions{}})
		name := u.Status.Username
		info, err := w.Broker().GetUser(name)
		w.Must(err)
		quiet := func() {
			w.t.Helper()
			w.equal("the reply is quoted", false, strings.Contains(fmt.Sprint(u.Status, w.AllEvents(w.op, u)), marker))
		}

		server.Fail(http.StatusOK, fmt.Sprintf(`[{"user": %q, "vhost": %q}]`, name, marker), harness.Path(name+"/permissions"))
		server.Fail(http.StatusBadRequest, fmt.Sprintf(`{"error": %q, "reason": %[1]q}`, marker), harness.Writes)
		w.Reconcile(u)
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "remove permissions")
		quiet()

		tag := "credkeel:" + marker + info.Tags[0][strings.LastIndex(info.Tags[0], ":"):]
		w.did(w.Broker().PutUserWithoutPassword(name, rabbithole.UserSettings{Tags: rabbithole.UserTags{tag}}))
		w.Reconcile(u)
		w.WaitReason(u, corev1alpha1.ReasonConflict)
		quiet()
	})
}
