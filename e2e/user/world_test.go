// Package user tests the User kind through the binary, against a real broker and AMQP client.
package user

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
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
	return newWorldOn(t, harness.New(t), opts...)
}

func newWorldOn(t *testing.T, h *harness.Harness, opts ...harness.Option) *world {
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
