package user

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// did checks a write made behind the operator's back.
func (w *world) did(res *http.Response, err error) {
	w.t.Helper()
	w.Must(err)
	w.Must(res.Body.Close())
}

func (w *world) vhost() vhost { return w.vhostNamed(harness.Name("v")) }

func (w *world) vhostNamed(name string) vhost {
	w.t.Helper()
	w.did(w.Broker().PutVhost(name, rabbithole.VhostSettings{}))
	w.t.Cleanup(func() { w.did(w.Broker().DeleteVhost(name)) })
	return vhost(name)
}

func all(in vhost) permissions {
	return permissions{{VHost: in, Configure: ".*", Write: ".*", Read: ".*"}}
}

// plant makes a user by hand, with the password "by-hand" and full rights in one vhost.
func (w *world) plant(in vhost, tags ...string) string {
	w.t.Helper()
	name := harness.Name("planted")
	w.did(w.Broker().PutUser(name, rabbithole.UserSettings{Password: "by-hand", Tags: tags}))
	w.permit(name, in)
	return name
}

func (w *world) permit(name string, in vhost) {
	w.t.Helper()
	w.did(w.Broker().UpdatePermissionsIn(string(in), name, rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}))
}

// account lists what the broker holds for a user, sorted, with "owned" for an ownership tag.
func (w *world) account(name string) ([]string, error) {
	info, err := w.Broker().GetUser(name)
	if err != nil {
		return nil, err
	}
	rights, errRights := w.Broker().ListPermissionsOf(name)
	keys, errKeys := w.Broker().ListTopicPermissionsOf(name)
	limits, errLimits := w.Broker().GetUserLimits(name)
	var facts []string
	for _, tag := range info.Tags {
		if strings.HasPrefix(tag, "credkeel:") {
			facts = append(facts, "owned")
		} else {
			facts = append(facts, "tag "+tag)
		}
	}
	for _, p := range rights {
		facts = append(facts, fmt.Sprintf("vhost %s %s|%s|%s", p.Vhost, p.Configure, p.Write, p.Read))
	}
	for _, p := range keys {
		facts = append(facts, fmt.Sprintf("topic %s %s|%s", p.Exchange, p.Write, p.Read))
	}
	for _, entry := range limits {
		for limit, value := range entry.Value {
			facts = append(facts, fmt.Sprintf("%s %d", limit, value))
		}
	}
	slices.Sort(facts)
	return facts, errors.Join(errRights, errKeys, errLimits)
}

func fullRights(in vhost) string { return fmt.Sprintf("vhost %s .*|.*|.*", in) }

// holds waits until the broker's user is exactly these facts.
func (w *world) holds(name string, facts ...string) {
	w.t.Helper()
	slices.Sort(facts)
	w.Eventually(func() error {
		got, err := w.account(name)
		if diff := cmp.Diff(facts, got); err == nil && diff != "" {
			return fmt.Errorf("user %s (-want +got):\n%s", name, diff)
		}
		return err
	})
}

// gone waits until the broker has none of these users.
func (w *world) gone(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.Eventually(func() error {
			_, err := w.Broker().GetUser(name)
			if reply, ok := errors.AsType[rabbithole.ErrorResponse](err); ok && reply.StatusCode == http.StatusNotFound {
				return nil
			}
			return errors.Join(fmt.Errorf("user %s is not gone", name), err)
		})
	}
}

func (w *world) logsIn(name, password string, in vhost) {
	w.t.Helper()
	w.Eventually(func() error { return w.Login(name, password, string(in)) })
}

// shutOut uses the management API, since AMQP holds a failed login for three seconds.
func (w *world) shutOut(name, password string) {
	w.t.Helper()
	req, err := http.NewRequestWithContext(w.Context(), http.MethodGet, w.Stack.RabbitMQ.URL+"/api/whoami", nil)
	w.Must(err)
	req.SetBasicAuth(name, password)
	res, err := http.DefaultClient.Do(req)
	w.Must(err)
	defer res.Body.Close()
	var reply struct{ Reason string }
	w.Must(json.NewDecoder(res.Body).Decode(&reply))
	// A good password without a management tag is refused too, but for another reason.
	if res.StatusCode != http.StatusUnauthorized || strings.Contains(reply.Reason, "management") {
		w.t.Fatalf("the password of %s still works: %d %s", name, res.StatusCode, reply.Reason)
	}
}

func (w *world) dial(name, password string, in vhost) *amqp.Connection {
	w.t.Helper()
	conn, err := w.Stack.RabbitMQ.Dial(name, password, string(in))
	w.Must(err)
	w.t.Cleanup(func() { _ = conn.Close() })
	// The broker tracks a connection, and so can close it by user, a moment after it opens.
	w.Eventually(func() error {
		tracked, err := w.Broker().ListConnectionsOfUser(name)
		if err == nil && len(tracked) == 0 {
			return errors.New("the connection is not tracked yet")
		}
		return err
	})
	return conn
}

func (w *world) cutOff(conn *amqp.Connection) {
	w.t.Helper()
	select {
	case <-conn.NotifyClose(make(chan *amqp.Error, 1)):
	case <-time.After(harness.Timeout):
		w.t.Fatal("the connection is still open")
	}
}

// spared requires that the connection works and that the operator never asked to close it.
func (w *world) spared(conn *amqp.Connection, name string) {
	w.t.Helper()
	w.Must(onChannel(conn, func(*amqp.Channel) error { return nil }))
	w.equal("calls to close connections", 0, w.proxy.Count(harness.Path("/connections/username/"+name)))
}

// onChannel also waits for the broker's verdict on calls that have no reply, such as a publish.
func onChannel(conn *amqp.Connection, do func(*amqp.Channel) error) error {
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	closed := channel.NotifyClose(make(chan *amqp.Error, 1))
	if err = do(channel); err == nil {
		err = channel.Qos(1, 0, false)
	}
	if errors.Is(err, amqp.ErrClosed) {
		return <-closed
	}
	return err
}
