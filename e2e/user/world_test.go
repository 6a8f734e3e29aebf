// Package user tests the User kind through the binary, against a real broker and AMQP client.
package user

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	amqp "github.com/rabbitmq/amqp091-go"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type (
	user        = brokerv1alpha1.User
	spec        = brokerv1alpha1.UserSpec
	permissions = []brokerv1alpha1.Permission
	topics      = []brokerv1alpha1.TopicPermission
	vhost       = brokerv1alpha1.Name
)

// world is a namespace and an operator that watches it, which reaches the broker through a proxy.
type world struct {
	*harness.Harness
	t     *testing.T
	ns    string
	op    *harness.Operator
	proxy *harness.Proxy
}

// newWorld's operator checks for drift only when told to, so that no timer can stand in for a watch.
func newWorld(t *testing.T, opts ...harness.Option) *world {
	h := harness.New(t)
	w := &world{Harness: h, t: t, ns: h.Namespace(), proxy: h.Proxy(h.Stack.RabbitMQ.URL)}
	w.op = h.Operator(append([]harness.Option{
		harness.Controllers("user"), harness.Watch(w.ns), h.WithRabbitMQ(w.proxy.URL), harness.Flags("--refresh-interval=1h"),
	}, opts...)...)
	return w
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

func (w *world) create(s spec) *user {
	w.t.Helper()
	u := &user{ObjectMeta: harness.Meta(w.ns, harness.Name("u")), Spec: s}
	w.Create(u)
	return u
}

func (w *world) ready(s spec) *user {
	w.t.Helper()
	u := w.create(s)
	w.WaitReady(u)
	return u
}

func (w *world) edit(u *user, edit func(*spec)) {
	w.t.Helper()
	w.Update(u, func() { edit(&u.Spec) })
}

func (w *world) remove(u *user) {
	w.t.Helper()
	w.Delete(u)
	w.WaitGone(u)
}

// refused waits for a reason whose message holds all of parts.
func (w *world) refused(u *user, reason string, parts ...string) {
	w.t.Helper()
	w.Eventually(func() error {
		message := w.WaitReason(u, reason).Message
		if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(message, part) }) {
			return fmt.Errorf("message %q lacks one of %q", message, parts)
		}
		return nil
	})
}

func (w *world) equal(what string, want, got any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) secretNamed(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: harness.Meta(w.ns, name)}
}

func (w *world) generated(u *user) *corev1.Secret { return w.secretNamed(u.Name + "-user-credentials") }

func (w *world) createSecret(data map[string]string) *corev1.Secret {
	w.t.Helper()
	secret := w.secretNamed(harness.Name("s"))
	secret.StringData = data
	w.Create(secret)
	return secret
}

func (w *world) setKey(secret *corev1.Secret, key, value string) {
	w.t.Helper()
	w.Update(secret, func() { secret.Data[key] = []byte(value) })
}

func (w *world) data(secret *corev1.Secret) map[string]string {
	w.t.Helper()
	data, err := w.Secret(secret.Namespace, secret.Name)
	w.Must(err)
	return data
}

func (w *world) password(u *user) string {
	w.t.Helper()
	return w.data(w.secretNamed(u.Status.Credentials.Name))["password"]
}

func (w *world) noSecret(secret *corev1.Secret) {
	w.t.Helper()
	if err := w.Get(secret); !apierrors.IsNotFound(err) {
		w.t.Fatalf("Secret %s: want none, got error %v", secret.Name, err)
	}
}

func (w *world) revoke(u *user, value string) {
	w.t.Helper()
	w.Update(u, func() { metav1.SetMetaDataAnnotation(&u.ObjectMeta, brokerv1alpha1.RevokeAtAnnotation, value) })
}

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

// called waits until the operator has sent the broker a matching request.
func (w *world) called(match ...harness.Match) {
	w.t.Helper()
	w.Eventually(func() error {
		if w.proxy.Count(match...) == 0 {
			return errors.New("no such request yet")
		}
		return nil
	})
}

// reports waits until some condition's message holds all of parts, whatever its reason.
func (w *world) reports(u *user, parts ...string) {
	w.t.Helper()
	w.Eventually(func() error {
		err := w.Get(u)
		text := fmt.Sprint(u.Status.Conditions)
		if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
			return fmt.Errorf("conditions %s lack one of %q", text, parts)
		}
		return err
	})
}
