// Package vhost tests the Vhost kind through the binary, against a real broker and AMQP client.
package vhost

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	amqp "github.com/rabbitmq/amqp091-go"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// world is a tenant and an operator, whose shared Backend reaches the broker through a proxy.
type world struct {
	*harness.Harness
	t     *testing.T
	ns    string
	op    *harness.Operator
	proxy *harness.Proxy
}

// newWorld's operator checks for drift only when told to, so that no timer can stand in for a watch.
func newWorld(t *testing.T, h *harness.Harness, opts ...harness.Option) *world {
	w := &world{Harness: h, t: t, ns: h.Namespace(), proxy: h.Proxy(h.Stack.RabbitMQ.URL)}
	home := h.Namespace()
	w.declareBackend(home, "broker", `defaultFor: [User]
  grants:
  - namespaces: ["*"]
    users: {names: ["{namespace}.*"], vhosts: ["{namespace}.*"]}
    vhosts: {names: ["{namespace}.*", /], maxLimits: {connections: 50}, policyKeys: [no-such-key], adopt: true}`)
	w.op = h.Operator(harness.Controllers("user"), harness.Watch(w.ns), harness.InNamespace(home), harness.Flags("--refresh-interval=1h"), harness.Options(opts...))
	return w
}

// declareBackend applies a Backend and its login. more is the rest of its spec.
func (w *world) declareBackend(namespace, name, more string) {
	w.t.Helper()
	broker := w.Stack.RabbitMQ
	w.Must(w.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: %[1]s}
stringData: {username: %[2]q, password: %[3]q}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: %[6]s, namespace: %[1]s}
spec:
  rabbitmq: {url: %[4]q, amqpURL: %[5]q, secretRef: {name: login}}
  %[7]s
`, namespace, broker.Username, broker.Password, w.proxy.URL, broker.AMQPURL, name, more)))
}

// run runs a subtest beside the others, on the same operator.
func (w *world) run(name string, test func(w *world)) {
	w.t.Run(name, func(t *testing.T) {
		t.Parallel()
		own := *w
		own.Harness, own.t = w.For(t), t
		test(&own)
	})
}

// vhost returns an object that has yet to be created, and its name on the broker.
func (w *world) vhost(spec string) (*brokerv1alpha1.Vhost, string) {
	w.t.Helper()
	v := &brokerv1alpha1.Vhost{ObjectMeta: harness.Meta(w.ns, harness.Name("v"))}
	w.Must(yaml.UnmarshalStrict([]byte(spec), &v.Spec))
	return v, w.ns + "." + v.Name
}

func (w *world) ready(spec string) (*brokerv1alpha1.Vhost, string) {
	w.t.Helper()
	v, name := w.vhost(spec)
	w.Create(v)
	w.WaitReady(v)
	return v, name
}

func (w *world) respec(v *brokerv1alpha1.Vhost, spec string) {
	w.t.Helper()
	w.Update(v, func() {
		v.Spec = brokerv1alpha1.VhostSpec{}
		w.Must(yaml.UnmarshalStrict([]byte(spec), &v.Spec))
	})
}

func (w *world) user(vhost string) *brokerv1alpha1.User {
	u := &brokerv1alpha1.User{ObjectMeta: harness.Meta(w.ns, harness.Name("u"))}
	u.Spec.Permissions = []brokerv1alpha1.Permission{{VHost: brokerv1alpha1.Name(vhost), Configure: ".*", Write: ".*", Read: ".*"}}
	w.Create(u)
	return u
}

// refused waits for a reason whose message holds a text.
func (w *world) refused(object client.Object, reason, text string) {
	w.t.Helper()
	w.Eventually(func() error {
		if message := w.WaitReason(object, reason).Message; !strings.Contains(message, text) {
			return fmt.Errorf("message %q lacks %q", message, text)
		}
		return nil
	})
}

// state is what the broker has, with any ownership tag as "owned".
type state struct {
	Description, QueueType string
	Tags, Policies         []string
	Limits                 map[string]int
}

// read returns nil for a vhost that does not exist.
func (w *world) read(name string) *state {
	w.t.Helper()
	broker := w.Broker()
	var info *rabbithole.VhostInfo
	var err error
	w.Eventually(func() error {
		// A vhost that is still starting has a list for its cluster_state, which the client cannot decode.
		if info, err = broker.GetVhost(name); errors.As(err, new(*json.UnmarshalTypeError)) {
			return err
		}
		return nil
	})
	if refusal, ok := errors.AsType[rabbithole.ErrorResponse](err); ok && refusal.StatusCode == http.StatusNotFound {
		return nil
	}
	w.Must(err)
	found := &state{Description: info.Description, QueueType: info.DefaultQueueType}
	for _, tag := range info.Tags {
		if strings.HasPrefix(tag, "credkeel:") && !strings.HasPrefix(tag, "credkeel:closed") {
			tag = "owned"
		}
		found.Tags = append(found.Tags, tag)
	}
	limits, err := broker.GetVhostLimits(name)
	w.Must(err)
	for _, set := range limits {
		found.Limits = set.Value
	}
	policies, err := broker.ListPoliciesIn(name)
	w.Must(err)
	for _, p := range policies {
		found.Policies = append(found.Policies, fmt.Sprint(p.Name, " ", p.Pattern, " ", p.ApplyTo, " ", p.Priority, " ", map[string]any(p.Definition)))
	}
	return found
}

// plain is a vhost as an empty spec leaves it.
func plain(policies ...string) *state {
	return &state{QueueType: "classic", Tags: []string{"owned"}, Limits: map[string]int{"max-connections": 50}, Policies: policies}
}

func (w *world) differs(name string, want *state) error {
	if diff := cmp.Diff(want, w.read(name)); diff != "" {
		return fmt.Errorf("vhost %s (-want +got):\n%s", name, diff)
	}
	return nil
}

func (w *world) has(name string, want *state) {
	w.t.Helper()
	w.Must(w.differs(name, want))
}

// done takes the result of a write by rabbit-hole.
func (w *world) done(response *http.Response, err error) {
	w.t.Helper()
	w.Must(err)
	w.Must(response.Body.Close())
}

func (w *world) connect(vhost string) *amqp.Connection {
	w.t.Helper()
	broker := w.Stack.RabbitMQ
	conn, err := broker.Dial(broker.Username, broker.Password, vhost)
	w.Must(err)
	w.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// publish declares the queue orders, of the vhost's default type, and returns once it holds the messages.
func (w *world) publish(conn *amqp.Connection, messages ...string) {
	w.t.Helper()
	channel, err := conn.Channel()
	w.Must(err)
	_, err = channel.QueueDeclare("orders", true, false, false, false, nil)
	w.Must(errors.Join(err, channel.Confirm(false)))
	for _, message := range messages {
		confirmation, err := channel.PublishWithDeferredConfirm("", "orders", true, false, amqp.Publishing{Body: []byte(message)})
		if w.Must(err); !confirmation.Wait() {
			w.t.Fatal("the broker did not take the message")
		}
	}
}

func (w *world) consume(conn *amqp.Connection, want string) {
	w.t.Helper()
	channel, err := conn.Channel()
	w.Must(err)
	message, found, err := channel.Get("orders", true)
	if w.Must(err); !found || string(message.Body) != want {
		w.t.Fatalf("got %q, want the message %q", message.Body, want)
	}
}
