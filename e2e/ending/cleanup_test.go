package ending

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestNothingOutlivesItsNamespaceUnderMustCleanUp(t *testing.T) {
	w := start(t)
	// They had dodged before the rule came.
	all := w.dodgers(nil)
	w.setTerms(mustCleanUp)
	w.waitRecords(len(all))

	// Offboarding takes the grant first, which does not lift the rule.
	w.setTerms(grantedTo("nobody"))
	w.waitSeen()
	w.wantLogin(all...)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Name}}
	w.Delete(namespace)
	w.WaitGone(namespace)
	w.waitDeleted(all...)
	w.waitRecords(0)
}

func TestAStrippedFinalizerKeepsNothing(t *testing.T) {
	w := start(t, mustCleanUp)
	seen, unseen, staying := w.user("seen", nil), w.user("unseen", nil), w.user("staying", nil)

	mend := w.BrokerProxy.Fail(http.StatusServiceUnavailable, "down")
	w.Delete(seen.User)
	w.waitSaying(seen.User, corev1alpha1.ReasonBackendUnavailable, "mustCleanUp")
	w.strip(seen)
	mend()
	w.waitDeleted(seen)

	w.operator.Kill()
	w.strip(unseen)
	w.operator.Restart()
	w.waitDeleted(unseen)
	w.waitRecords(1)
	w.wantLogin(staying)

	// An ordinary deletion returns only once the user has gone.
	w.Delete(staying.User)
	w.WaitGone(staying.User)
	if w.exists(staying) {
		t.Error("the object went before its broker user")
	}
	w.waitRecords(0)
}

func TestTheBackendsModeHoldsACleanUpBack(t *testing.T) {
	w := start(t, mustCleanUp)
	u := w.user("orders", nil)
	w.setTerms(inMode(corev1alpha1.ModeSuspend))
	w.WaitReason(u.User, corev1alpha1.ReasonSuspended)
	w.strip(u)
	w.Eventually(func() error { return w.operator.Logged("could not be checked or ended", "has mode Suspend") })
	w.wantLogin(u)
	w.setTerms(inMode(corev1alpha1.ModeEnforce))
	w.waitDeleted(u)
}

func TestWhatIsLeftOnPurposeIsLoggedAndCounted(t *testing.T) {
	w := start(t)
	retained, observing, deleted := w.user("retained", nil), w.user("observing", nil), w.user("deleted", nil)
	w.Update(retained.User, func() { retained.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	w.Update(observing.User, func() { observing.Spec.Mode = corev1alpha1.ModeObserve })
	for _, u := range []user{deleted, retained, observing} {
		w.Delete(u.User)
		w.WaitGone(u.User)
	}
	w.wantLogin(retained, observing)
	if event := w.WaitEvent(retained.User, "LeftBehind"); !strings.Contains(event.Message, retained.username) {
		t.Errorf("the event says %q, and not what was left", event.Message)
	}
	w.Eventually(func() error { return w.operator.Logged("LeftBehind", "observing") })
	w.Eventually(func() error { return w.operator.MetricIs(2, "credkeel_left_behind_objects_total", "kind=User") })
	w.waitRecords(0)
}
