package vhost

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	amqp "github.com/rabbitmq/amqp091-go"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

const (
	shortPolicy = `{name: short, pattern: "^a", definition: {max-length: 1e3}}`
	shortState  = "short ^a all 0 map[max-length:1000]"
)

var theirPolicy = rabbithole.Policy{Pattern: "^b", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"expires": 5000}}

func TestSync(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.New(t))

	w.run("a User that came first gets in with its uri", func(w *world) {
		v, name := w.vhost(`{}`)
		u := w.user(name)
		w.refused(u, corev1alpha1.ReasonNotFound, "declare it as a Vhost")
		w.Create(v)
		w.WaitReady(u)
		login, err := w.Secret(w.ns, u.Name+"-user-credentials")
		w.Must(err)
		conn, err := amqp.Dial(login["uri"])
		w.Must(err)
		defer conn.Close()
		w.publish(conn, "hello")
		w.consume(conn, "hello")
	})

	// A Ready User has no retry pending, so only the announcement can wake it.
	w.run("a vhost that is made again wakes its Users", func(w *world) {
		v, name := w.ready(`{}`)
		u := w.user(name)
		w.WaitReady(u)
		for range 2 {
			w.done(w.Broker().DeleteVhost(name))
			w.Reconcile(v)
			w.Eventually(func() error {
				_, err := w.Broker().GetPermissionsIn(name, u.Status.Username)
				return err
			})
		}
	})

	w.run("everything is set, repaired and withdrawn", func(w *world) {
		v, name := w.ready(`{description: "Orders <&> ünïcode", tags: [prod], defaultQueueType: quorum, limits: {connections: 7, queues: 0}, policies: [` + shortPolicy + `]}`)
		want := &state{Description: "Orders <&> ünïcode", QueueType: "quorum", Tags: []string{"prod", "owned"},
			Limits: map[string]int{"max-connections": 7, "max-queues": 0}, Policies: []string{shortState}}
		if w.has(name, want); v.Status.Name != name || v.Status.Grant != "grants[0]" {
			w.t.Errorf("status is %+v", v.Status)
		}

		broker := w.Broker()
		w.done(broker.PutVhostLimits(name, rabbithole.VhostLimitsValues{"max-connections": -1}))
		w.done(broker.PutPolicy(name, "short", theirPolicy))
		w.done(broker.PutPolicy(name, "theirs", theirPolicy))
		w.done(broker.PutOperatorPolicy(name, "platform", rabbithole.OperatorPolicy{Pattern: ".*", ApplyTo: "queues", Definition: theirPolicy.Definition}))
		w.Reconcile(v)
		w.has(name, want)
		_, err := broker.GetOperatorPolicy(name, "platform")
		w.Must(err)

		w.done(broker.PutPolicy(name, "theirs", theirPolicy))
		w.respec(v, `{}`)
		w.WaitReady(v)
		w.has(name, plain("theirs ^b queues 0 map[expires:5000]"))
	})

	w.run("odd names and values never differ twice", func(w *world) {
		name := w.ns + ".a/b c%2F?#é"
		v, _ := w.ready(fmt.Sprintf(`{name: %q, description: " two\nlines ", tags: [b, a, a], defaultQueueType: classic, policies: [
			{name: " x/y%%é", pattern: "^é\\d<", priority: -1, applyTo: quorum_queues, definition: {max-length-bytes: 10000000000, dead-letter-exchange: "", dead-letter-routing-key: "<é>"}},
			{name: all, pattern: "", definition: {message-ttl: 60000.0}}]}`, name))
		mine := harness.Path(".a/b")
		writes := w.proxy.Count(harness.Writes, mine)
		w.Reconcile(v)
		if again := w.proxy.Count(harness.Writes, mine); writes != 4 || again != writes || len(w.read(name).Policies) != 2 {
			w.t.Errorf("want four writes, and none after them: %v", w.proxy.Requests(harness.Writes, mine))
		}
	})

	w.run("a refused policy holds up no other", func(w *world) {
		v, name := w.ready(`{policies: [{name: old, pattern: a, definition: {expires: 1}}]}`)
		w.respec(v, `{policies: [{name: key, pattern: a, definition: {no-such-key: 1}}, {name: pattern, pattern: "(", definition: {expires: 1}},
			{name: quoted, pattern: a, definition: {expires: "1"}}, `+shortPolicy+`]}`)
		for _, cause := range []string{`"key": the broker does not know`, `"pattern": a pattern is not`, `"quoted": the broker refused a value`} {
			w.refused(v, corev1alpha1.ReasonInvalidSpec, cause)
		}
		if !slices.Equal(v.Status.RefusedPolicies, []string{"key", "pattern", "quoted"}) {
			w.t.Errorf("status names %q", v.Status.RefusedPolicies)
		}
		w.has(name, plain("old a all 0 map[expires:1]", shortState))
		w.respec(v, `{}`)
		w.WaitReady(v)
		w.has(name, plain())
	})

	w.run("a creation whose answer is lost has not failed", func(w *world) {
		v, name := w.vhost(`{}`)
		w.proxy.Intercept(func(answer http.ResponseWriter, r *http.Request, forward http.Handler) {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			answer.WriteHeader(http.StatusGatewayTimeout)
		}, harness.Method(http.MethodPut), harness.Path("/api/vhosts/"+name))
		w.Create(v)
		w.WaitReady(v)
		if w.has(name, plain()); v.Status.Adopted {
			w.t.Error("it counts as adopted")
		}
	})

	w.run("only an unowned vhost is adopted, and only when asked", func(w *world) {
		v, name := w.vhost(`{}`)
		w.done(w.Broker().PutVhost(name, rabbithole.VhostSettings{Description: "theirs", Tags: []string{"old"}, DefaultQueueType: "quorum"}))
		theirs, conn := w.read(name), w.connect(name)
		w.publish(conn, "kept")
		w.Create(v)
		w.refused(v, corev1alpha1.ReasonConflict, "set spec.adopt")
		w.respec(v, `{adopt: true, mode: Observe}`)
		w.refused(v, corev1alpha1.ReasonDrifted, "would adopt vhost")
		w.has(name, theirs)

		w.respec(v, `{adopt: true}`)
		w.WaitReady(v)
		want := plain()
		want.QueueType = "quorum"
		w.has(name, want)
		w.consume(conn, "kept")

		rival, _ := w.vhost(`{adopt: true, deletionPolicy: Delete, name: ` + name + `}`)
		root, _ := w.vhost(`{adopt: true, name: /}`)
		w.Create(rival, root)
		w.refused(rival, corev1alpha1.ReasonConflict, "belongs to another Vhost")
		w.refused(root, corev1alpha1.ReasonConflict, "the broker's own")
		w.Delete(rival)
		w.WaitGone(rival)
		w.has(name, want)
	})

	w.run("what the grant lacks reaches no broker", func(w *world) {
		for spec, excess := range map[string]string{
			`{name: ` + w.ns + `-x}`:      "vhost \"" + w.ns + "-x\"",
			`{limits: {connections: 51}}`: "the most is 50",
			`{policies: [{name: f, pattern: a, definition: {federation-upstream: x}}]}`: "federation-upstream",
		} {
			v, name := w.vhost(spec)
			w.Create(v)
			w.refused(v, corev1alpha1.ReasonDenied, excess)
			if requests := w.proxy.Count(harness.Path(name)) + w.proxy.Count(harness.Path(w.ns+"-x")); requests > 0 {
				w.t.Errorf("%d requests for %s", requests, spec)
			}
		}
	})

	w.run("the schema refuses a rename and a forged tag", func(w *world) {
		v, name := w.ready(`{}`)
		for want, edit := range map[string]func(){
			"cannot be changed": func() { v.Spec.Name = brokerv1alpha1.Name(name + "2") },
			"is reserved":       func() { v.Spec.Tags = []string{"CredKeel:x:1"} },
			"greater than":      func() { v.Spec.Limits = &corev1alpha1.VHostLimits{Queues: new(int32(-1))} },
		} {
			if err := w.TryUpdate(v, edit); err == nil || !strings.Contains(err.Error(), want) {
				w.t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestABrokerGivenByFlagsAllowsNoVhost(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	w := &world{Harness: h, t: t, ns: h.Namespace()}
	h.Operator(harness.Controllers("user"), harness.Watch(w.ns), h.WithRabbitMQ())
	v, name := w.vhost(`{}`)
	h.Create(v)
	w.refused(v, corev1alpha1.ReasonDenied, "use a Backend object")
	w.has(name, nil)
}

func TestDriftChecksShareListingsAndRefillAWipedBroker(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.New(t).PrivateBroker(), harness.Flags("--refresh-interval=1s"))
	var names []string
	for range 8 {
		_, name := w.ready(`{policies: [` + shortPolicy + `]}`)
		names = append(names, name)
	}
	u := w.user(names[0])
	w.WaitReady(u)

	listings := func(count int) {
		w.proxy.Reset()
		w.Eventually(func() error {
			if seen := w.proxy.Count(func(r harness.Request) bool { return r.Path == "/api/policies" }); seen < count {
				return fmt.Errorf("%d listings", seen)
			}
			return nil
		})
	}
	// The first listings catch up with the writes above.
	listings(2)
	listings(3)
	if requests := append(w.proxy.Requests(harness.Writes), w.proxy.Requests(harness.Path(w.ns))...); len(requests) > 0 {
		t.Errorf("idle checks made calls of their own: %v", requests)
	}

	undo := w.proxy.Fail(http.StatusBadGateway, "", func(r harness.Request) bool { return r.Path == "/api/policies" })
	w.done(w.Broker().DeletePolicy(names[1], "short"))
	w.Eventually(func() error { return w.differs(names[1], plain(shortState)) })
	undo()

	node := w.Stack.RabbitMQ.Node
	w.Must(node.Kill(w.Context()))
	w.Must(node.Wipe())
	w.Must(node.Start(w.Context()))
	for _, name := range names {
		w.Eventually(func() error { return w.differs(name, plain(shortState)) })
	}
	login, err := w.Secret(w.ns, u.Name+"-user-credentials")
	w.Must(err)
	w.Eventually(func() error { return w.Login(login["username"], login["password"], names[0]) })
}
