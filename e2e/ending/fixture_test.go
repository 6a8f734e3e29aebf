// Package ending tests how access ends: expiresAt, maxLifetime, onDenied and mustCleanUp. It does so
// on Users, since the loop does the same for every kind. Each kind's package tests what an end does to it.
package ending

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/shop"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	endMetric = "credkeel_access_end_timestamp_seconds"
	forbidden = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Forbidden","code":403}`
)

// world is a tenant on a shared broker. The refresh interval is so long that whatever happens in
// a test was woken or timed, not polled.
type world struct {
	*shop.Shop
	t        *testing.T
	backend  *corev1alpha1.Backend
	operator *harness.Operator
}

type terms = func(*corev1alpha1.BackendSpec)

func start(t *testing.T, edits ...terms) *world {
	t.Parallel()
	w := prepare(t, harness.New(t), edits...)
	w.run(harness.Watch(w.Name))
	return w
}

func prepare(t *testing.T, h *harness.Harness, edits ...terms) *world {
	w := &world{Shop: shop.New(t, h), t: t}
	w.Put(w.BrokerBackend())
	w.backend = &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.Home, "broker")}
	w.setTerms(edits...)
	return w
}

func (w *world) run(options ...harness.Option) {
	w.operator = w.Operator(harness.Controllers("user"), harness.InNamespace(w.Home), harness.Flags("--refresh-interval=1h"), harness.Options(options...))
}

func (w *world) setTerms(edits ...terms) {
	w.Update(w.backend, func() {
		for _, edit := range edits {
			edit(&w.backend.Spec)
		}
	})
}

func revokesAfter(after time.Duration) terms {
	return func(spec *corev1alpha1.BackendSpec) {
		spec.OnDenied = &corev1alpha1.OnDenied{Action: corev1alpha1.DeniedRevoke, After: &metav1.Duration{Duration: after}}
	}
}

func grantedTo(namespace string) terms {
	return func(spec *corev1alpha1.BackendSpec) { spec.Grants[0].Namespaces = []string{namespace} }
}

func lastingAtMost(longest time.Duration) terms {
	return func(spec *corev1alpha1.BackendSpec) { spec.Grants[0].MaxLifetime = &metav1.Duration{Duration: longest} }
}

func mustCleanUp(spec *corev1alpha1.BackendSpec) { spec.Grants[0].MustCleanUp = true }

func inMode(mode corev1alpha1.Mode) terms {
	return func(spec *corev1alpha1.BackendSpec) { spec.Mode = mode }
}

func in(d time.Duration) *metav1.Time { return new(metav1.NewTime(time.Now().Add(d)).Rfc3339Copy()) }

// user is a User with the login that it was given.
type user struct {
	*brokerv1alpha1.User
	username, password string
}

func (w *world) declare(name string, expiresAt *metav1.Time) *brokerv1alpha1.User {
	object := &brokerv1alpha1.User{ObjectMeta: harness.Meta(w.Name, name)}
	object.Spec.ExpiresAt, object.Spec.Permissions = expiresAt, []brokerv1alpha1.Permission{{VHost: brokerv1alpha1.Name(w.Name), Read: ".*"}}
	w.Create(object)
	return object
}

func (w *world) user(name string, expiresAt *metav1.Time) user {
	w.t.Helper()
	object := w.declare(name, expiresAt)
	w.WaitReady(object)
	login, err := w.Secret(w.Name, name+"-user-credentials")
	w.Must(err)
	u := user{object, login["username"], login["password"]}
	w.Must(w.login(u))
	return u
}

func (w *world) login(u user) error { return w.Login(u.username, u.password, w.Name) }

func (w *world) exists(u user) bool {
	_, err := w.Broker().GetUser(u.username)
	if err != nil && !strings.Contains(err.Error(), "404") {
		w.t.Fatal(err)
	}
	return err == nil
}

func (w *world) wantLogin(users ...user) {
	w.t.Helper()
	for _, u := range users {
		if err := w.login(u); err != nil {
			w.t.Errorf("%s cannot log in: %v", u.Name, err)
		}
	}
}

func (w *world) waitLockedOut(users ...user) {
	w.t.Helper()
	for _, u := range users {
		w.Eventually(func() error {
			if w.login(u) == nil {
				return errors.New(u.Name + " can still log in")
			}
			return nil
		})
		if !w.exists(u) {
			w.t.Errorf("%s was deleted, not locked out", u.Name)
		}
	}
}

func (w *world) waitDeleted(users ...user) {
	w.t.Helper()
	for _, u := range users {
		w.Eventually(func() error {
			if w.exists(u) {
				return errors.New(u.Name + " is still on the broker")
			}
			return nil
		})
	}
}

func (w *world) waitSaying(object client.Object, reason, part string) {
	w.t.Helper()
	w.Eventually(func() error {
		if message := w.WaitReason(object, reason).Message; !strings.Contains(message, part) {
			return fmt.Errorf("%s is %s with %q, want it to say %q", object.GetName(), reason, message, part)
		}
		return nil
	})
}

// wantSaying is waitSaying for what the very next pass must say.
func (w *world) wantSaying(object corev1alpha1.Object, reason, part string) {
	w.t.Helper()
	w.Reconcile(object)
	ready := meta.FindStatusCondition(object.SyncStatus().Conditions, corev1alpha1.ConditionReady)
	if ready.Reason != reason || !strings.Contains(ready.Message, part) {
		w.t.Fatalf("%s is %s with %q, want %s with %q", object.GetName(), ready.Reason, ready.Message, reason, part)
	}
}

// strip deletes an object without the operator getting a say.
func (w *world) strip(u user) {
	w.Delete(u.User)
	w.Must(client.IgnoreNotFound(w.TryUpdate(u.User, func() { u.Finalizers = nil })))
	w.WaitGone(u.User)
}

func (w *world) records() []corev1.ConfigMap {
	var list corev1.ConfigMapList
	w.Must(w.Client.List(w.Context(), &list, client.InNamespace(w.Home), client.MatchingLabels{"credkeel.io/record": "access"}))
	return list.Items
}

func (w *world) waitRecords(want int) {
	w.t.Helper()
	w.Eventually(func() error {
		if got := w.records(); len(got) != want {
			return fmt.Errorf("there are %d records of access, want %d: %v", len(got), want, got)
		}
		return nil
	})
}

func (w *world) waitRequest(to *harness.Proxy, match ...harness.Match) {
	w.t.Helper()
	w.Eventually(func() error {
		if to.Count(match...) == 0 {
			return errors.New("the request has not been made")
		}
		return nil
	})
}

func (w *world) waitOnRecord(part string, times int) {
	w.t.Helper()
	w.Eventually(func() error {
		var all []string
		for _, record := range w.records() {
			all = slices.AppendSeq(all, maps.Values(record.Data))
		}
		if strings.Count(strings.Join(all, "\n"), part) < times {
			return fmt.Errorf("want %s %d times in the records %v", part, times, all)
		}
		return nil
	})
}

// dodgers returns users that have done what a tenant can to keep its access.
func (w *world) dodgers(expiresAt *metav1.Time) (all []user) {
	w.t.Helper()
	for name, dodge := range map[string]func(*brokerv1alpha1.UserSpec){
		"observing": func(spec *brokerv1alpha1.UserSpec) { spec.Mode = corev1alpha1.ModeObserve },
		"suspended": func(spec *brokerv1alpha1.UserSpec) { spec.Mode = corev1alpha1.ModeSuspend },
		"retaining": func(spec *brokerv1alpha1.UserSpec) { spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain },
		"elsewhere": func(spec *brokerv1alpha1.UserSpec) { spec.BackendRef = &corev1alpha1.BackendRef{Name: "none"} },
	} {
		u := w.user(name, expiresAt)
		w.Update(u.User, func() { dodge(&u.Spec) })
		w.Reconcile(u.User)
		all = append(all, u)
	}
	return all
}

func (w *world) noSeries(labels ...string) error {
	if at, found := w.operator.Metric(endMetric, labels...); found {
		return fmt.Errorf("an end is still exported for %v, at %.0f", labels, at)
	}
	return nil
}

// waitSeen waits until the operator knows the Backend as it is.
func (w *world) waitSeen() { w.Reconcile(w.backend) }
