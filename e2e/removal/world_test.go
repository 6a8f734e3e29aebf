// Package removal tests a Backend's removalLimit and the audit log through the binary, against a real broker and Vault.
package removal

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// world is a tenant, and an operator with one shared Backend. No refresh comes, so whatever
// the operator does is in answer to an event.
type world struct {
	*harness.Harness
	t        *testing.T
	ns, home string
	backend  *corev1alpha1.Backend
	op       *harness.Operator
}

func prepare(t *testing.T) *world {
	t.Parallel()
	h := harness.New(t)
	w := &world{Harness: h, t: t, ns: h.Namespace(), home: h.Namespace()}
	w.backend = &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.home, "main")}
	return w
}

// declare applies the Backend, with the given spec, and its login.
func (w *world) declare(login, spec string) {
	w.Must(w.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: %[1]s}
stringData: %[2]s
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: main, namespace: %[1]s}
spec:
  %[3]s
`, w.home, login, spec)))
}

func (w *world) run(opts ...harness.Option) {
	w.op = w.Operator(harness.Watch(w.ns), harness.InNamespace(w.home), harness.Flags("--refresh-interval=1h"), harness.Options(opts...))
}

// onBroker starts a world whose Backend is the broker. more is added to its spec.
func onBroker(t *testing.T, more string, opts ...harness.Option) *world {
	w := prepare(t)
	broker := w.Stack.RabbitMQ
	w.declare(fmt.Sprintf("{username: %q, password: %q}", broker.Username, broker.Password), fmt.Sprintf(`defaultFor: [User]
  rabbitmq: {url: %q, amqpURL: %q, secretRef: {name: login}}
  grants: [{namespaces: ["*"], users: {names: ["{namespace}.*"], vhosts: [/]}, vhosts: {names: ["{namespace}.*"]}}]
  %s`, broker.URL, broker.AMQPURL, more))
	w.run(harness.Controllers("user"), harness.Options(opts...))
	return w
}

// onVault starts the world with Vault as its Backend.
func (w *world) onVault(more string, opts ...harness.Option) {
	w.declare(fmt.Sprintf("{token: %q}", w.Stack.Vault.Token), fmt.Sprintf(`defaultFor: [SecretDefinition]
  vault: {url: %q, auth: {token: {secretRef: {name: login}}}}
  %s`, w.Stack.Vault.URL, more))
	w.run(harness.Controllers("secretdefinition"), harness.Options(opts...))
}

// user is a User that has been synced, with the login that it was given.
type user struct {
	*brokerv1alpha1.User
	username, password string
}

func (w *world) users(count int) []user {
	w.t.Helper()
	users := make([]user, count)
	for i := range users {
		users[i].User = &brokerv1alpha1.User{ObjectMeta: harness.Meta(w.ns, harness.Name("u"))}
		users[i].Spec.Permissions = []brokerv1alpha1.Permission{{VHost: "/", Read: ".*"}}
		w.Create(users[i].User)
	}
	for i := range users {
		w.WaitReady(users[i].User)
		login, err := w.Secret(w.ns, users[i].Name+"-user-credentials")
		w.Must(err)
		users[i].username, users[i].password = login["username"], login["password"]
	}
	return users
}

func (w *world) logsIn(users ...user) {
	w.t.Helper()
	for _, u := range users {
		w.Must(w.Login(u.username, u.password, "/"))
	}
}

func (w *world) lockedOut(u user, reason string) {
	w.t.Helper()
	w.WaitReason(u.User, reason)
	if w.Login(u.username, u.password, "/") == nil {
		w.t.Fatalf("%s is %s and still logs in", u.Name, reason)
	}
}

// removed waits until deleted Users are gone, and checks that the broker has them no more.
func (w *world) removed(users ...user) {
	w.t.Helper()
	for _, u := range users {
		w.WaitGone(u.User)
		if _, err := w.Broker().GetUser(u.username); !notFound(err) {
			w.t.Fatalf("broker user %s: got %v, want it gone", u.username, err)
		}
	}
}

func notFound(err error) bool {
	refusal, ok := errors.AsType[rabbithole.ErrorResponse](err)
	return ok && refusal.StatusCode == http.StatusNotFound
}

// held checks that an object is Held, also after another pass, and says how to release it.
func (w *world) held(object client.Object) {
	w.t.Helper()
	w.WaitReason(object, corev1alpha1.ReasonHeld)
	w.Reconcile(object)
	if message := w.WaitReason(object, corev1alpha1.ReasonHeld).Message; !strings.Contains(message, corev1alpha1.ReleaseAtAnnotation) {
		w.t.Errorf("the message names no way out: %s", message)
	}
}

// holds waits until the Backend, which stays Ready, and its metric tell of so many held removals.
func (w *world) holds(count int) {
	w.t.Helper()
	w.Eventually(func() error {
		w.WaitReady(w.backend)
		condition := meta.FindStatusCondition(w.backend.Status.Conditions, corev1alpha1.ConditionHeld)
		if (condition == nil) != (count == 0) || count > 0 && !strings.Contains(condition.Message, fmt.Sprintf(": %d;", count)) {
			return fmt.Errorf("the Held condition is %v, want %d removals", condition, count)
		}
		return w.op.MetricIs(float64(count), "credkeel_backend_held_removals", "backend="+w.home+"/main")
	})
}

func (w *world) annotate(object client.Object, key, value string) {
	w.t.Helper()
	w.Update(object, func() { object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value})) })
}

func (w *world) release(value string) { w.annotate(w.backend, corev1alpha1.ReleaseAtAnnotation, value) }
