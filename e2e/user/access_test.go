package user

import (
	"errors"
	"path"
	"strings"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	amqp "github.com/rabbitmq/amqp091-go"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func (w *world) publish(conn *amqp.Connection, exchange, key string) error {
	return onChannel(conn, func(c *amqp.Channel) error {
		return c.PublishWithContext(w.Context(), exchange, key, false, false, amqp.Publishing{Body: []byte(key)})
	})
}

func declare(conn *amqp.Connection, queue string) error {
	return onChannel(conn, func(c *amqp.Channel) error {
		_, err := c.QueueDeclare(queue, true, false, false, false, nil)
		return err
	})
}

func bind(conn *amqp.Connection, queue, key string) error {
	return onChannel(conn, func(c *amqp.Channel) error { return c.QueueBind(queue, key, "amq.topic", false, nil) })
}

func consume(conn *amqp.Connection, queue string) (<-chan amqp.Delivery, error) {
	channel, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	return channel.Consume(queue, "", true, false, false, false, nil)
}

// next returns the next message, or "closed".
func (w *world) next(deliveries <-chan amqp.Delivery) string {
	select {
	case delivery, open := <-deliveries:
		if !open {
			return "closed"
		}
		return string(delivery.Body)
	case <-time.After(harness.Timeout):
		return "nothing"
	}
}

func (w *world) forbidden(what string, err error) {
	w.t.Helper()
	if refusal, ok := errors.AsType[*amqp.Error](err); !ok || refusal.Code != amqp.AccessRefused && refusal.Code != amqp.NotAllowed {
		w.t.Fatalf("%s: want a refusal, got %v", what, err)
	}
}

// writes lists the operator's writes for one user, as method and resource.
func (w *world) writes(name string) []string {
	var writes []string
	for _, r := range w.proxy.Requests(harness.Writes, harness.Path("/"+name)) {
		writes = append(writes, r.Method+" "+strings.Split(path.Clean(r.Path), "/")[2])
	}
	return writes
}

func TestAccess(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v, other := w.vhost(), w.vhost()

	w.run("a client may do what is declared and no more, and is cut off when that shrinks", func(w *world) {
		u := w.ready(spec{
			Permissions:      permissions{{VHost: v, Configure: "^(orders|blind)$", Write: `^(orders|amq\.topic)$`, Read: `^(orders|amq\.topic)$`}},
			TopicPermissions: topics{{VHost: v, Exchange: "amq.topic", Write: `^orders\.`, Read: `^orders\.`}},
		})
		conn := w.dial(u.Status.Username, w.password(u), v)
		w.Must(errors.Join(declare(conn, "orders"), declare(conn, "blind"), bind(conn, "orders", "orders.*")))
		deliveries, err := consume(conn, "orders")
		w.Must(err)
		w.Must(w.publish(conn, "amq.topic", "orders.new"))
		w.equal("delivery", "orders.new", w.next(deliveries))

		w.forbidden("declaring another queue", declare(conn, "billing"))
		w.forbidden("publishing to another exchange", w.publish(conn, "amq.direct", "orders.new"))
		w.forbidden("publishing another key", w.publish(conn, "amq.topic", "billing.new"))
		w.forbidden("binding another key", bind(conn, "orders", "#"))
		_, err = consume(conn, "blind")
		w.forbidden("consuming another queue", err)
		w.forbidden("another vhost", w.Login(u.Status.Username, w.password(u), string(other)))

		w.edit(u, func(s *spec) { s.Permissions[0].Read = "" })
		w.equal("the live consumer", "closed", w.next(deliveries))
		w.WaitReady(u)
		w.equal("status.pendingDisconnect", "", u.Status.PendingDisconnect)
		_, err = consume(w.dial(u.Status.Username, w.password(u), v), "orders")
		w.forbidden("consuming again", err)
	})

	w.run("widening spares connections", func(w *world) {
		u := w.ready(spec{Permissions: permissions{{VHost: v, Read: "^a"}}})
		conn := w.dial(u.Status.Username, w.password(u), v)
		w.edit(u, func(s *spec) { s.Permissions, s.Tags = append(all(v), all(other)...), []string{"management"} })
		w.WaitReady(u)
		w.holds(u.Status.Username, "owned", "tag management", fullRights(v), fullRights(other))
		w.spared(conn, u.Status.Username)
	})

	w.run("limits hold, and can be edited and lifted", func(w *world) {
		u := w.ready(spec{Permissions: all(v), Limits: &brokerv1alpha1.Limits{Connections: new(int32(0)), Channels: new(int32(2))}})
		name := u.Status.Username
		w.holds(name, "owned", fullRights(v), "max-connections 0", "max-channels 2")
		w.equal("a connection over the limit is refused", true, w.Login(name, w.password(u), string(v)) != nil)
		w.edit(u, func(s *spec) { s.Limits = &brokerv1alpha1.Limits{Connections: new(int32(5))} })
		w.holds(name, "owned", fullRights(v), "max-connections 5")
		w.logsIn(name, w.password(u), v)
	})

	w.run("topic restrictions go on first and come off last", func(w *world) {
		u := w.ready(spec{Permissions: all(v), TopicPermissions: topics{{VHost: v, Exchange: "e", Write: "^a"}}})
		w.edit(u, func(s *spec) { s.Permissions, s.TopicPermissions = permissions{}, topics{} })
		w.WaitReady(u)
		w.equal("writes", []string{
			"PUT users", "PUT topic-permissions", "PUT permissions", "DELETE permissions", "DELETE connections", "DELETE topic-permissions",
		}, w.writes(u.Status.Username))
	})

	w.run("absent is unmanaged, empty is none, and dropped withdraws only Credkeel's", func(w *world) {
		u := w.ready(spec{})
		name := u.Status.Username
		facts := w.furnish(name, v)
		w.Reconcile(u)
		w.holds(name, append(facts, "owned")...)

		w.edit(u, func(s *spec) {
			s.Permissions, s.TopicPermissions, s.Limits = permissions{}, topics{}, &brokerv1alpha1.Limits{}
		})
		w.WaitReady(u)
		w.equal("lists after the round trip", true, u.Spec.Permissions != nil && u.Spec.TopicPermissions != nil && u.Spec.Limits != nil)
		w.holds(name, "owned")

		w.edit(u, func(s *spec) {
			s.Permissions, s.TopicPermissions, s.Limits.Connections = all(other), topics{{VHost: other, Exchange: "x"}}, new(int32(3))
		})
		w.WaitReady(u)
		// Any pass before the lists are dropped would rightly remove what is added by hand.
		w.edit(u, func(s *spec) { s.Mode = corev1alpha1.ModeSuspend })
		w.WaitReason(u, corev1alpha1.ReasonSuspended)
		w.furnish(name, v)
		w.edit(u, func(s *spec) {
			s.Mode, s.Permissions, s.TopicPermissions, s.Limits = corev1alpha1.ModeEnforce, nil, nil, nil
		})
		w.WaitReady(u)
		w.holds(name, append(facts, "owned")...)
		w.equal("status.managed", brokerv1alpha1.ManagedEntries{}, u.Status.Managed)
	})

	w.run("a missing vhost and a bad pattern are named and hold up nothing else", func(w *world) {
		late := harness.Name("a-late")
		u := w.create(spec{Permissions: permissions{all(vhost(late))[0], {VHost: other, Read: "(?<"}, {VHost: v, Read: `^(?!x)\w++`}}})
		w.Eventually(func() error { return w.Get(w.generated(u)) })
		name := w.ns + "." + u.Name
		w.holds(name, "owned", "vhost "+string(v)+` ||^(?!x)\w++`)
		w.reports(u, late, "does not exist", string(other), "PCRE")

		w.edit(u, func(s *spec) { s.Permissions[1].Read = "" })
		w.refused(u, corev1alpha1.ReasonNotFound, late)
		w.vhostNamed(late)
		w.WaitReady(u)
		w.logsIn(name, w.password(u), vhost(late))
	})

	w.run("a bad topic pattern closes its exchange, not the vhost", func(w *world) {
		u := w.create(spec{Permissions: all(v), TopicPermissions: topics{{VHost: v, Exchange: "amq.topic", Write: "("}}})
		w.refused(u, corev1alpha1.ReasonInvalidSpec, "amq.topic", "PCRE")
		conn := w.dial(u.Status.Username, w.password(u), v)
		w.Must(w.publish(conn, "amq.direct", "a"))
		w.forbidden("publishing to the exchange", w.publish(conn, "amq.topic", ""))
		w.edit(u, func(s *spec) { s.TopicPermissions[0].Write = "^a" })
		w.WaitReady(u)
		w.Must(w.publish(conn, "amq.topic", "a"))
	})

	w.run("a bad edit keeps the old entry, its restriction and the connections", func(w *world) {
		u := w.ready(spec{Permissions: all(v), TopicPermissions: topics{{VHost: v, Exchange: "e", Write: "^a"}}})
		conn := w.dial(u.Status.Username, w.password(u), v)
		w.edit(u, func(s *spec) { s.Permissions[0].Write, s.TopicPermissions = "(", topics{} })
		w.refused(u, corev1alpha1.ReasonInvalidSpec, string(v), "PCRE")
		w.Reconcile(u)
		w.holds(u.Status.Username, "owned", fullRights(v), "topic e ^a|")
		w.spared(conn, u.Status.Username)
	})
}

func TestDriftIsRepaired(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Flags("--refresh-interval=1s"))
	v, other := w.vhost(), w.vhost()
	u := w.ready(spec{
		Tags: []string{"monitoring"}, Permissions: all(v), TopicPermissions: topics{{VHost: v, Exchange: "e", Write: "^a"}},
		Limits: &brokerv1alpha1.Limits{Connections: new(int32(9))},
	})
	name, password := u.Status.Username, w.password(u)
	facts := []string{"owned", "tag monitoring", fullRights(v), "topic e ^a|", "max-connections 9"}
	info, err := w.Broker().GetUser(name)
	w.Must(err)
	conn := w.dial(name, password, v)

	w.did(w.Broker().PutUser(name, rabbithole.UserSettings{Password: "by-hand", Tags: append(info.Tags, "administrator")}))
	w.furnish(name, other)
	w.did(w.Broker().ClearTopicPermissionsIn(string(v), name))
	w.did(w.Broker().PutUserLimits(name, rabbithole.UserLimitsValues{"max-connections": 99}))
	w.holds(name, facts...)
	w.cutOff(conn)
	w.logsIn(name, password, v)

	// A wiped broker has neither the user nor its vhost.
	w.did(w.Broker().DeleteVhost(string(v)))
	w.did(w.Broker().DeleteUser(name))
	w.refused(u, corev1alpha1.ReasonNotFound, string(v))
	w.vhostNamed(string(v))
	w.holds(name, facts...)
	w.logsIn(name, password, v)
}
