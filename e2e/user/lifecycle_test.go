package user

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestGeneratedCredentials(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.vhost()

	w.run("a User with no spec is created, edited and deleted", func(w *world) {
		u := &user{ObjectMeta: harness.Meta(w.ns, "bare")}
		w.Must(w.Apply("{apiVersion: broker.credkeel.io/v1alpha1, kind: User, metadata: {name: bare}}", "-n", w.ns))
		w.WaitReady(u)
		name, secret := w.ns+".bare", w.generated(u)
		w.equal("status", []string{name, secret.Name, secret.Name}, []string{u.Status.Username, u.Status.Credentials.Name, u.Status.Binding.Name})
		w.holds(name, "owned")
		w.Must(w.Get(secret))
		w.equal("owned by the User", true, metav1.IsControlledBy(secret, u))
		w.equal("username", name, string(secret.Data["username"]))
		w.equal("characters of five bits each", 48, len(secret.Data["password"]))

		w.edit(u, func(s *spec) { s.Tags, s.Permissions = []string{"monitoring", "team:shop"}, all(v) })
		w.holds(name, "owned", "tag monitoring", "tag team:shop", fullRights(v))
		w.logsIn(name, string(secret.Data["password"]), v)
		w.edit(u, func(s *spec) { s.Tags = nil })
		w.holds(name, "owned", fullRights(v))

		w.remove(u)
		w.gone(name)
		w.WaitGone(secret)
	})

	w.run("a changed password reaches the broker, in the same Secret", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		old, secret := w.password(u), w.generated(u)
		w.setKey(secret, "password", "chosen")
		uid := secret.UID
		w.logsIn(u.Status.Username, "chosen", v)
		w.shutOut(u.Status.Username, old)
		w.Reconcile(u)
		w.Must(w.Get(secret))
		w.equal("the Secret's UID", uid, secret.UID)
		w.equal("the uri follows", true, strings.Contains(string(secret.Data["uri"]), ":chosen@"))
	})

	w.run("others' labels, annotations and keys stay and regenerate nothing", func(w *world) {
		u := w.ready(spec{})
		secret := w.generated(u)
		w.Update(secret, func() {
			secret.Labels, secret.Annotations["note"], secret.Data["extra"] = map[string]string{"team": "a"}, "b", []byte("c")
		})
		version := secret.ResourceVersion
		w.Reconcile(u)
		w.Must(w.Get(secret))
		w.equal("the Secret's version", version, secret.ResourceVersion)
	})

	w.run("a deleted Secret returns with a new password", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		old := w.password(u)
		w.Delete(w.generated(u))
		w.Eventually(func() error {
			data, err := w.Secret(w.ns, w.generated(u).Name)
			if err != nil || data["password"] == old {
				return errors.Join(errors.New("no new password"), err)
			}
			return nil
		})
		w.logsIn(u.Status.Username, w.password(u), v)
		w.shutOut(u.Status.Username, old)
	})

	w.run("spec.secret shapes and moves the Secret", func(w *world) {
		u := w.ready(spec{Permissions: all(v)})
		password, moved := w.password(u), w.secretNamed(harness.Name("moved"))
		w.edit(u, func(s *spec) {
			s.Secret = &brokerv1alpha1.GeneratedSecret{
				Name: moved.Name, VHost: "/", Labels: map[string]string{"a": "1"}, Annotations: map[string]string{"b": "2"},
			}
		})
		w.WaitReady(u)
		w.noSecret(w.generated(u))
		w.Must(w.Get(moved))
		w.equal("binding, label, annotation", []string{moved.Name, "1", "2"}, []string{u.Status.Binding.Name, moved.Labels["a"], moved.Annotations["b"]})
		name := u.Status.Username
		w.equal("content", map[string]string{
			"type": "rabbitmq", "provider": "rabbitmq", "host": "127.0.0.1", "port": "5672", "username": name, "password": password,
			"uri": "amqp://" + name + ":" + password + "@127.0.0.1:5672/%2F",
		}, w.data(moved))
	})

	w.run("someone else's Secret is not taken", func(w *world) {
		theirs := w.createSecret(map[string]string{"username": harness.Name("theirs"), "password": "theirs"})
		before := w.data(theirs)
		u := w.create(spec{Secret: &brokerv1alpha1.GeneratedSecret{Name: theirs.Name}, Permissions: all(v)})
		w.refused(u, corev1alpha1.ReasonConflict, theirs.Name)
		w.gone(before["username"], w.ns+"."+u.Name)
		w.equal("their Secret", before, w.data(theirs))

		w.Update(theirs, func() { theirs.Annotations = map[string]string{corev1alpha1.AdoptAnnotation: "true"} })
		w.WaitReady(u)
		w.logsIn(before["username"], "theirs", v)
		w.equal("the adopted Secret", before, w.data(theirs))
		w.equal("status.binding", (*corev1alpha1.SecretRef)(nil), u.Status.Binding)

		w.edit(u, func(s *spec) { s.Secret = &brokerv1alpha1.GeneratedSecret{Name: theirs.Name, VHost: v} })
		w.WaitReady(u)
		w.equal("status.binding", &corev1alpha1.SecretRef{Name: theirs.Name}, u.Status.Binding)
		w.equal("type", "rabbitmq", w.data(theirs)["type"])
	})

	w.run("the uri works as it stands, whatever is in name, password and vhost", func(w *world) {
		const awkward = `/ %2F?#+@:"\é☃`
		odd := w.vhostNamed(harness.Name("v") + awkward)
		u := w.ready(spec{
			SyncSpec: w.localBackend(w.Stack.RabbitMQ.URL), Username: harness.Name("u") + awkward, Permissions: all(odd),
		})
		w.setKey(w.generated(u), "password", awkward)
		w.Reconcile(u)
		data := w.data(w.generated(u))
		conn, err := amqp.Dial(data["uri"])
		w.Must(err)
		defer conn.Close()
		at, err := url.Parse(w.Stack.RabbitMQ.AMQPURL)
		w.Must(err)
		w.equal("vhost, password and address", []string{string(odd), awkward, at.Host},
			[]string{conn.Config.Vhost, data["password"], data["host"] + ":" + data["port"]})
		w.remove(u)
		w.gone(u.Spec.Username)
	})

	w.run("Observe reports and Suspend waits, and neither writes", func(w *world) {
		u := w.create(spec{SyncSpec: corev1alpha1.SyncSpec{Mode: corev1alpha1.ModeObserve}, Permissions: all(v)})
		name := w.ns + "." + u.Name
		w.refused(u, corev1alpha1.ReasonDrifted, "create user", name)
		w.noSecret(w.generated(u))
		w.edit(u, func(s *spec) { s.Mode = corev1alpha1.ModeSuspend })
		w.WaitReason(u, corev1alpha1.ReasonSuspended)
		w.equal("writes", 0, w.proxy.Count(harness.Writes, harness.Path(name)))

		w.edit(u, func(s *spec) { s.Mode = corev1alpha1.ModeEnforce })
		w.WaitReady(u)
		password := w.password(u)
		w.edit(u, func(s *spec) { s.Mode, s.Permissions = corev1alpha1.ModeObserve, permissions{} })
		w.refused(u, corev1alpha1.ReasonDrifted, "remove permissions", string(v))
		w.remove(u)
		w.logsIn(name, password, v)
		secret := w.generated(u)
		w.Must(w.Get(secret))
		w.equal("owner references", 0, len(secret.OwnerReferences))
	})

	w.run("the CRD is labelled as a provisioned service", func(w *world) {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Meta("", "users.broker.credkeel.io")}
		w.Must(w.Get(crd))
		w.equal("label", "true", crd.Labels["servicebinding.io/provisioned-service"])
	})
}

// localBackend makes a Backend in the world's namespace, and returns the fields that select it.
func (w *world) localBackend(address string) corev1alpha1.SyncSpec {
	w.t.Helper()
	login := w.createSecret(map[string]string{"username": w.Stack.RabbitMQ.Username, "password": w.Stack.RabbitMQ.Password})
	w.Create(&corev1alpha1.Backend{ObjectMeta: harness.Meta(w.ns, login.Name), Spec: corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{
		URL: corev1alpha1.URL(address), SecretRef: &corev1alpha1.SecretRef{Name: login.Name}, AMQPURL: w.Stack.RabbitMQ.AMQPURL,
	}}})
	return corev1alpha1.SyncSpec{BackendRef: &corev1alpha1.BackendRef{Name: login.Name, Scope: corev1alpha1.ScopeLocal}}
}

func TestSchemaRefuses(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	for want, s := range map[string]spec{
		"spec.tags[0]":               {Tags: []string{"x,administrator"}},
		"the tag protected":          {Tags: []string{"protected"}},
		"the prefix credkeel:":       {Tags: []string{"credkeel:a:b"}},
		"~alt is reserved":           {Username: "a~alt"},
		"newline":                    {Username: "a\n"},
		"cannot address":             {Username: ".."},
		"must not be . or ..":        {TopicPermissions: topics{{VHost: "v", Exchange: "."}}},
		"topicPermissions[0].exchan": {TopicPermissions: topics{{VHost: "v"}}},
		"a vhost may appear only":    {Permissions: append(all("v"), all("v")...)},
		"an exchange may appear":     {TopicPermissions: topics{{VHost: "v", Exchange: "e"}, {VHost: "v", Exchange: "e"}}},
		"spec.limits.channels":       {Limits: &brokerv1alpha1.Limits{Channels: new(int32(-1))}},
		"exactly one of name and":    {RabbitmqClusterReference: &brokerv1alpha1.RabbitmqClusterReference{}},
		"not both": {
			SyncSpec:                 corev1alpha1.SyncSpec{BackendRef: &corev1alpha1.BackendRef{Name: "b"}},
			RabbitmqClusterReference: &brokerv1alpha1.RabbitmqClusterReference{Name: "c"},
		},
	} {
		err := h.Client.Create(h.Context(), &user{ObjectMeta: harness.Meta(ns, harness.Name("u")), Spec: s})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
}
