package ending

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestOneEditOffboardsATenantAndOneBringsItBack(t *testing.T) {
	w := start(t, revokesAfter(time.Hour))
	plain, retained, stripped := w.user("plain", nil), w.user("retained", nil), w.user("stripped", nil)
	all := append(w.dodgers(nil), plain, retained, stripped)
	w.Update(retained.User, func() { retained.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	w.Delete(retained.User)
	w.WaitGone(retained.User)
	w.operator.Kill()
	w.strip(stripped)
	w.operator.Restart()

	w.setTerms(grantedTo("nobody"))
	w.waitSaying(plain.User, corev1alpha1.ReasonDenied, "is revoked at")
	at, _ := w.operator.Metric(endMetric, "name=plain", "reason=Revoked")
	w.operator.Kill()
	w.operator.Restart()
	w.Eventually(func() error { return w.operator.MetricIs(at, endMetric, "name=plain", "reason=Revoked") })
	w.wantLogin(all...)

	w.setTerms(revokesAfter(time.Second))
	w.waitLockedOut(all...)
	for _, u := range all[:5] {
		w.WaitReason(u.User, corev1alpha1.ReasonRevoked)
	}
	w.waitRecords(5)
	// What never had access has lost none.
	w.WaitReason(w.declare("newcomer", nil), corev1alpha1.ReasonDenied)
	w.waitRecords(5)

	w.setTerms(grantedTo(w.Name))
	w.WaitReady(plain.User)
	w.wantLogin(plain)
}

func TestRevokeMaySetOutInTheEditThatWithdrawsTheGrant(t *testing.T) {
	w := start(t)
	kept, narrowed, suspended := w.user("kept", nil), w.user("narrowed", nil), w.user("suspended", nil)
	w.Update(narrowed.User, func() { narrowed.Spec.Tags = []string{"monitoring"} })
	w.Update(suspended.User, func() { suspended.Spec.Mode = corev1alpha1.ModeSuspend })
	w.WaitReady(narrowed.User)
	w.waitRecords(0)

	w.setTerms(revokesAfter(0), func(spec *corev1alpha1.BackendSpec) { spec.Grants[0].Users.Tags = nil })
	w.waitLockedOut(narrowed)
	w.waitRecords(3)
	w.wantLogin(kept, suspended)

	// Asking for no more than is granted brings it back, without the tag.
	w.Update(narrowed.User, func() { narrowed.Spec.Tags = []string{} })
	w.WaitReady(narrowed.User)
	w.wantLogin(narrowed)

	w.setTerms(grantedTo("nobody"))
	w.waitLockedOut(kept, narrowed, suspended)
}

func TestWhatIsHeldCountsNotWhatIsAskedFor(t *testing.T) {
	w := start(t, revokesAfter(0))
	u := w.user("orders", nil)
	w.Update(u.User, func() { u.Spec.Tags = []string{"monitoring"} })
	w.WaitReady(u.User)
	w.Update(u.User, func() { u.Spec.Mode, u.Spec.Tags = corev1alpha1.ModeObserve, []string{} })
	w.WaitReason(u.User, corev1alpha1.ReasonDrifted)
	w.setTerms(func(spec *corev1alpha1.BackendSpec) { spec.Grants[0].Users.Tags = nil })
	w.waitLockedOut(u)
}

func TestDoubtNeverRevokes(t *testing.T) {
	t.Parallel()
	w := prepare(t, harness.New(t), revokesAfter(0))
	api := w.KubernetesProxy()
	w.run(harness.Watch(w.Name), harness.Through(api))
	u := w.user("orders", nil)
	spared := func(from string) {
		t.Helper()
		w.Reconcile(u.User)
		if writes := w.BrokerProxy.Requests(harness.Writes); len(writes) > 0 || w.login(u) != nil || w.noSeries() != nil {
			t.Fatalf("%s led to the writes %v; the login: %v; %v", from, writes, w.login(u), w.noSeries())
		}
	}
	w.BrokerProxy.Reset()

	granted := u.Spec.Permissions
	w.Update(u.User, func() { u.Spec.Permissions = []brokerv1alpha1.Permission{{VHost: "typo", Read: ".*"}} })
	w.WaitReason(u.User, corev1alpha1.ReasonDenied)
	spared("a typo")
	w.Update(u.User, func() { u.Spec.Permissions = granted })
	w.WaitReady(u.User)

	w.setTerms(lastingAtMost(time.Hour))
	w.WaitReason(u.User, corev1alpha1.ReasonDenied)
	spared("a new maxLifetime")

	w.setTerms(func(spec *corev1alpha1.BackendSpec) {
		spec.Grants[0].MaxLifetime, spec.Grants[0].Namespaces = nil, nil
		spec.Grants[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tenant": "yes"}}
	})
	w.waitSaying(u.User, corev1alpha1.ReasonDenied, "grants no users")
	spared("labels that cannot be read")

	spec := w.backend.Spec
	w.Delete(w.backend)
	w.WaitReason(u.User, corev1alpha1.ReasonBackendNotFound)
	spared("a missing Backend")
	spec.Grants[0].Namespaces, spec.Grants[0].NamespaceSelector, spec.Grants[0].MustCleanUp = []string{w.Name}, nil, true
	w.backend = &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.Home, "broker"), Spec: spec}
	w.Create(w.backend)
	w.WaitReady(u.User)

	mend := api.Fail(http.StatusForbidden, forbidden, harness.Path("/namespaces/"+w.Name+"/"))
	w.operator.Kill()
	api.Reset()
	w.operator.Restart()
	w.waitRequest(api, harness.Path("/users/orders"))
	mend()
	spared("an unreadable namespace")
}

func TestOneLabelOffboardsATenant(t *testing.T) {
	t.Parallel()
	w := prepare(t, harness.New(t).PrivateCluster("*"), revokesAfter(0), func(spec *corev1alpha1.BackendSpec) {
		spec.Grants[0].Namespaces, spec.Grants[0].NamespaceSelector = nil, &metav1.LabelSelector{MatchLabels: map[string]string{"tenant": "yes"}}
	})
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Name}}
	label := func(value string) { w.Update(namespace, func() { namespace.Labels["tenant"] = value }) }
	label("yes")
	w.run()
	u := w.user("orders", nil)
	label("no")
	w.waitLockedOut(u)
	label("yes")
	w.WaitReady(u.User)
	w.wantLogin(u)

	// A namespace that is gone has lost its labels, and so its grant.
	w.Update(u.User, func() { u.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	w.Delete(namespace)
	w.WaitGone(namespace)
	w.waitLockedOut(u)
	w.waitRecords(0)
}
