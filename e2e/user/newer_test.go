package user

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	amqp "github.com/rabbitmq/amqp091-go"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// actAsNewer has the proxy refuse what RabbitMQ 4.3.2 refuses and the local broker takes, in that version's words.
func (w *world) actAsNewer() {
	broker := w.Broker()
	w.proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, forward http.Handler) {
		raw, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(raw))
		var body struct {
			Tags                             rabbithole.UserTags
			Exchange, Configure, Write, Read string
		}
		_ = json.Unmarshal(raw, &body)

		var reason any
		if len(body.Tags) > 32 {
			reason = fmt.Sprintf("A user can have at most 32 tags (received %d)", len(body.Tags))
		}
		if body.Exchange != "" {
			vhost := path.Base(path.Dir(r.URL.Path))
			_, noVHost := broker.GetVhost(vhost)
			if _, err := broker.GetExchange(vhost, body.Exchange); err != nil && noVHost == nil {
				reason = []string{"no_such_exchange", body.Exchange}
			}
		}
		for _, pattern := range []string{body.Configure, body.Write, body.Read} {
			if len(pattern) > 1024 {
				reason = []any{"invalid_regexp", []rune(pattern), "pattern_too_long"}
			}
		}
		if reason == nil {
			forward.ServeHTTP(reply, r)
			return
		}
		reply.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(reply).Encode(map[string]any{"error": "bad_request", "reason": reason})
	}, harness.Method(http.MethodPut))
}

func declareExchange(conn *amqp.Connection, name string) error {
	return onChannel(conn, func(c *amqp.Channel) error { return c.ExchangeDeclare(name, "topic", true, false, false, false, nil) })
}

// closedExchange requires that the user can neither publish to the exchange nor bind to it, with any key.
func (w *world) closedExchange(conn *amqp.Connection, exchange string) {
	w.t.Helper()
	queue := harness.Name("q")
	w.Must(declare(conn, queue))
	w.forbidden("publishing", w.publish(conn, exchange, "billing.new"))
	w.forbidden("binding", onChannel(conn, func(c *amqp.Channel) error { return c.QueueBind(queue, "#", exchange, false, nil) }))
}

func TestANewerBroker(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.actAsNewer()
	orders := func(in vhost, exchanges ...vhost) (restrictions topics) {
		for _, exchange := range exchanges {
			restrictions = append(restrictions, topics{{VHost: in, Exchange: exchange, Write: `^orders\.`, Read: `^orders\.`}}...)
		}
		return restrictions
	}

	w.run("a user can declare the exchanges that it is to be restricted on", func(w *world) {
		const odd = `a.b|(protected)\`
		v := w.vhost()
		u := w.create(spec{Permissions: all(v), TopicPermissions: orders(v, "events", odd)})
		w.refused(u, corev1alpha1.ReasonNotFound, `exchange "events"`, "the exchange does not exist")
		name := u.Status.Username
		conn := w.dial(name, w.password(u), v)
		w.closedExchange(conn, "events")
		w.closedExchange(conn, odd)
		w.Must(declareExchange(conn, "events2"))
		w.Must(w.publish(conn, "events2", "billing.new"))
		w.Reconcile(u)
		w.equal("writes of the permission after a retry", 1, w.proxy.Count(harness.Writes, harness.Path("/api/permissions/"+string(v))))

		w.Must(declareExchange(conn, "events"))
		w.Eventually(func() error { return w.publish(conn, "events", "orders.new") })
		w.closedExchange(conn, "events")
		w.closedExchange(conn, odd)
		w.Must(declareExchange(conn, odd))
		w.WaitReady(u)
		w.holds(name, "owned", fullRights(v), `topic events ^orders\.|^orders\.`, `topic `+odd+` ^orders\.|^orders\.`)
		w.spared(conn, name)
	})

	for what, declared := range map[string]bool{"declared": true, "unmanaged": false} {
		w.run("a restriction narrows "+what+" rights before its exchange exists", func(w *world) {
			v := w.vhost()
			u := w.ready(spec{})
			name := u.Status.Username
			w.permit(name, v)
			before := w.dial(name, w.password(u), v)
			w.edit(u, func(s *spec) {
				if s.TopicPermissions = orders(v, "events"); declared {
					s.Permissions = all(v)
				}
			})
			w.refused(u, corev1alpha1.ReasonNotFound, "events")
			w.cutOff(before)
			conn := w.dial(name, w.password(u), v)
			w.Reconcile(u)
			w.closedExchange(conn, "events")
			w.Must(w.publish(conn, "amq.topic", "billing.new"))

			w.edit(u, func(s *spec) { s.TopicPermissions = nil })
			w.WaitReady(u)
			w.holds(name, "owned", fullRights(v))
		})
	}

	w.run("an exchange that is gone holds up no rotation or rename", func(w *world) {
		v := w.vhost()
		w.did(w.Broker().DeclareExchange(string(v), "events", rabbithole.ExchangeSettings{Type: "topic"}))
		u := w.ready(spec{Permissions: all(v), TopicPermissions: orders(v, "events")})
		old := u.Status.Username
		w.did(w.Broker().DeleteExchange(string(v), "events"))
		w.askRotation(u, "1")
		w.rotationIs(u, "1", old)
		w.closedExchange(w.dial(u.Status.Username, w.password(u), v), "events")

		name := harness.Name("renamed")
		w.edit(u, func(s *spec) { s.Username = name })
		w.gone(old, old+"~alt")
		w.closedExchange(w.dial(name, w.password(u), v), "events")
	})

	for what, s := range map[string]func(*spec){
		"a pattern with no room to spare": func(s *spec) { s.Permissions[0].Write = ".*|" + strings.Repeat("x", 1021) },
		"a pattern with a leading option": func(s *spec) { s.Permissions[0].Write = "(*UTF8).*" },
		"a bad restriction":               func(s *spec) { s.TopicPermissions[0].Write = strings.Repeat("x", 1025) },
	} {
		w.run("the exchange is closed in spite of "+what, func(w *world) {
			v := w.vhost()
			declared := spec{Permissions: all(v), TopicPermissions: orders(v, "events")}
			s(&declared)
			u := w.create(declared)
			w.reports(u, "events")
			w.closedExchange(w.dial(u.Status.Username, w.password(u), v), "events")
		})
	}

	w.run("its limits are named", func(w *world) {
		var tags []string
		for i := range 32 {
			tags = append(tags, fmt.Sprint("t", i))
		}
		u := w.create(spec{Tags: tags, Permissions: permissions{{VHost: w.vhost(), Read: strings.Repeat("x", 4096)}}})
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "32 tags", "spec.tags to 31")
		w.edit(u, func(s *spec) { s.Tags = tags[1:] })
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "longer than the 1024 bytes")
		w.edit(u, func(s *spec) { s.Permissions[0].Read = strings.Repeat("x", 1024) })
		w.WaitReady(u)
	})
}
