package ending

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestAccessExpiresAcrossARestartAndComesBack(t *testing.T) {
	w := start(t)
	permanent, u := w.user("permanent", nil), w.user("orders", in(time.Hour))
	if event := w.WaitEvent(u.User, "Expiring"); event.Type != "Warning" || !strings.Contains(event.Message, "less than a day") {
		t.Errorf("got the event %s %q", event.Type, event.Message)
	}
	w.Must(w.operator.MetricIs(float64(u.Spec.ExpiresAt.Unix()), endMetric, "name=orders", "reason=Expired"))
	w.waitRecords(1)

	date := in(6 * time.Second)
	w.Update(u.User, func() { u.Spec.ExpiresAt = date })
	w.operator.Kill()
	w.BrokerProxy.Reset()
	w.operator.Restart()
	w.waitLockedOut(u)
	if early := time.Until(date.Time); early > 0 {
		t.Errorf("the access ended %s early", early)
	}
	w.waitSaying(u.User, corev1alpha1.ReasonExpired, "move spec.expiresAt")
	w.WaitEvent(u.User, "Expired")
	w.Eventually(func() error { return w.noSeries("name=orders") })
	w.Eventually(func() error { return w.operator.Logged("audit", "expiry", "orders") })
	w.wantLogin(permanent)

	w.BrokerProxy.Reset()
	w.Reconcile(u.User)
	if writes := w.BrokerProxy.Requests(harness.Writes); len(writes) > 0 {
		t.Errorf("an expired User that is idle wrote %v", writes)
	}

	w.Update(u.User, func() { u.Spec.ExpiresAt = nil })
	w.WaitReady(u.User)
	w.wantLogin(u)
	w.waitRecords(0)
}

func TestAnObjectThatIsBornExpiredGetsNothing(t *testing.T) {
	w := start(t)
	object := w.declare("late", in(-time.Hour))
	w.WaitReason(object, corev1alpha1.ReasonExpired)
	if writes := w.BrokerProxy.Requests(harness.Writes); len(writes) > 0 || len(w.records()) > 0 {
		t.Errorf("got the writes %v and the records %v, want none", writes, w.records())
	}
	w.Delete(object)
	w.WaitGone(object)
}

func TestATenantCannotDodgeItsDeadline(t *testing.T) {
	w := start(t, lastingAtMost(time.Hour))
	w.waitSaying(w.declare("permanent", nil), corev1alpha1.ReasonDenied, "without spec.expiresAt (maxLifetime is 1h")
	w.waitSaying(w.declare("long", in(2*time.Hour)), corev1alpha1.ReasonDenied, "maxLifetime is 1h")

	far := in(50 * time.Minute)
	all := w.dodgers(far)
	extended, dropped, retained, stripped := w.user("extended", far), w.user("dropped", far), w.user("retained", far), w.user("stripped", far)
	all = append(all, extended, dropped, retained, stripped)
	if extended.Status.Grant != "grants[0]" {
		t.Errorf("status names the grant %q", extended.Status.Grant)
	}

	// The Backend's mode keeps the date from being carried out until everybody has had their try.
	w.setTerms(inMode(corev1alpha1.ModeObserve))
	w.waitSeen()
	date := in(-time.Second)
	for _, u := range all {
		w.Update(u.User, func() { u.Spec.ExpiresAt = date })
		w.waitSaying(u.User, corev1alpha1.ReasonSuspended, "due to end")
	}
	w.Update(extended.User, func() { extended.Spec.ExpiresAt = in(24 * time.Hour) })
	w.Update(dropped.User, func() { dropped.Spec.ExpiresAt = nil })
	w.Update(retained.User, func() { retained.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	w.Delete(retained.User)
	w.strip(stripped)
	w.wantLogin(all...)
	w.Must(w.operator.MetricIs(float64(date.Unix()), endMetric, "name=stripped"))

	w.setTerms(inMode(corev1alpha1.ModeEnforce))
	w.waitLockedOut(all...)
	w.waitSaying(extended.User, corev1alpha1.ReasonExpired, "maxLifetime is 1h")
	w.NotShown(w.operator, extended.User, "expires at "+extended.Spec.ExpiresAt.UTC().Format(time.RFC3339))
	w.Update(extended.User, func() { extended.Spec.ExpiresAt = far })
	w.WaitReady(extended.User)
	w.wantLogin(extended)
}

func TestADateSetWhileSuspendedIsKept(t *testing.T) {
	w := start(t)
	u := w.user("orders", nil)
	w.Update(u.User, func() { u.Spec.Mode, u.Spec.ExpiresAt = corev1alpha1.ModeSuspend, in(2*time.Second) })
	w.waitLockedOut(u)
	w.WaitReason(u.User, corev1alpha1.ReasonExpired)
	w.Update(u.User, func() { u.Spec.ExpiresAt = &metav1.Time{Time: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)} })
	w.waitSaying(u.User, corev1alpha1.ReasonExpired, "mode is Enforce")
	w.Update(u.User, func() { u.Spec.Mode = corev1alpha1.ModeEnforce })
	w.WaitReady(u.User)
	w.wantLogin(u)
}

func TestAnExpiryWaitsOutAnOutageAndSaysSo(t *testing.T) {
	w := start(t)
	u := w.user("orders", in(time.Hour))
	mend := w.BrokerProxy.Fail(http.StatusServiceUnavailable, "down")
	w.Update(u.User, func() { u.Spec.ExpiresAt = in(0) })
	w.waitSaying(u.User, corev1alpha1.ReasonBackendUnavailable, "due to end")
	w.Must(w.operator.MetricIs(float64(u.Spec.ExpiresAt.Unix()), endMetric, "name=orders"))
	mend()
	w.waitLockedOut(u)
}

func TestNoAccessIsGivenBeforeItIsOnRecord(t *testing.T) {
	t.Parallel()
	w := prepare(t, harness.New(t))
	api := w.KubernetesProxy()
	w.run(harness.Watch(w.Name), harness.Through(api))
	mend := api.Fail(http.StatusServiceUnavailable, "down", harness.Method(http.MethodPost), harness.Path("/configmaps"))
	object := w.declare("orders", in(time.Hour))
	w.waitSaying(object, corev1alpha1.ReasonKubernetesUnavailable, "recording its access")
	if writes := w.BrokerProxy.Requests(harness.Writes); len(writes) > 0 {
		t.Errorf("the broker got %v", writes)
	}
	mend()
	w.WaitReady(object)
}

func TestADeletedRecordDoesNotSpareAnObjectThatExpires(t *testing.T) {
	w := start(t)
	u := w.user("orders", in(time.Hour))
	w.Update(u.User, func() { u.Spec.ExpiresAt = in(5 * time.Second) })
	w.Reconcile(u.User)
	w.Delete(&w.records()[0])
	w.waitLockedOut(u)
}

func patient(spec *corev1alpha1.BackendSpec) { spec.Timeout = &metav1.Duration{Duration: time.Minute} }

func TestAnExpiryDoesNotQueueBehindDriftChecks(t *testing.T) {
	t.Parallel()
	w := prepare(t, harness.New(t), patient)
	w.run(harness.Watch(w.Name), harness.Flags("--concurrency=1"))
	for _, name := range []string{"over-1", "over-2", "over-3"} {
		over := w.user(name, nil)
		w.Update(over.User, func() { over.Spec.ExpiresAt = in(-time.Second) })
	}
	u := w.user("orders", in(time.Hour))
	w.waitOnRecord(`"ended"`, 3)

	checks := harness.Path("/connections/username/" + w.Name + ".over")
	var timedOut atomic.Bool
	w.BrokerProxy.Handle(func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		timedOut.Store(true)
	}, checks)
	defer w.operator.Kill()
	w.BrokerProxy.Reset()
	w.setTerms(revokesAfter(time.Hour))
	w.waitRequest(w.BrokerProxy, checks)
	w.Update(u.User, func() { u.Spec.ExpiresAt = in(2 * time.Second) })
	w.waitLockedOut(u)
	if timedOut.Load() {
		t.Error("the expiry waited for the drift check of another user")
	}
}

func TestATenantsOwnBackendDelaysNoExpiryOnASharedOne(t *testing.T) {
	w := start(t)
	own := w.Proxy(w.Stack.RabbitMQ.URL)
	local := &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.Name, "own"), Spec: corev1alpha1.BackendSpec{RabbitMQ: w.backend.Spec.RabbitMQ.DeepCopy()}}
	local.Spec.RabbitMQ.URL = corev1alpha1.URL(own.URL)
	patient(&local.Spec)
	w.Create(local)
	u := w.user("orders", nil)
	w.Update(u.User, func() {
		u.Spec.BackendRef, u.Spec.ExpiresAt = &corev1alpha1.BackendRef{Name: "own", Scope: corev1alpha1.ScopeLocal}, in(time.Hour)
	})
	w.WaitReady(u.User)
	w.retain(u)
	w.waitOnRecord(`"left":true`, 1)

	u = w.recreate(u, func(spec *brokerv1alpha1.UserSpec) { spec.BackendRef = nil })
	w.WaitReady(u.User)

	w.operator.Kill()
	defer own.Hang()()
	w.Update(u.User, func() { u.Spec.ExpiresAt = in(5 * time.Second) })
	w.operator.Restart()
	w.waitLockedOut(u)
}
