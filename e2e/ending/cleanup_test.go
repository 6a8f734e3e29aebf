package ending

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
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

// On Roles alone no labels are known, so every namespace may have the other grant too.
func TestAnotherGrantsSelectorDoesNotSwitchMustCleanUpOff(t *testing.T) {
	w := start(t, mustCleanUp, func(spec *corev1alpha1.BackendSpec) {
		spec.Grants = append(spec.Grants, corev1alpha1.Grant{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "other"}},
			Users:             &corev1alpha1.UsersGrant{Names: []string{"other.*"}},
		})
	})
	u := w.user("orders", nil)
	w.operator.Kill()
	w.strip(u)
	w.operator.Restart()
	w.waitDeleted(u)
}

func TestRecordsAreSweptOnceTheyMayBeListed(t *testing.T) {
	t.Parallel()
	w := prepare(t, harness.New(t), mustCleanUp)
	api := w.KubernetesProxy()
	w.run(harness.Watch(w.Name), harness.Through(api))
	u := w.user("orders", nil)
	w.operator.Kill()
	w.strip(u)

	list := func(r harness.Request) bool { return strings.HasSuffix(r.Path, "/configmaps") }
	mend := api.Fail(http.StatusForbidden, forbidden, list)
	w.operator.Restart()
	w.waitSaying(w.declare("newcomer", nil), corev1alpha1.ReasonDenied, "records of access")
	mend()
	w.waitDeleted(u)
}

func TestOnRolesAloneTheRightToGetANamespaceShowsThatItHasGone(t *testing.T) {
	t.Parallel()
	w := prepare(t, harness.New(t), mustCleanUp)
	token := w.Token(w.Home, "credkeel")
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: w.Home, Name: "credkeel"}}
	for _, namespace := range []string{w.Home, w.Name} {
		all := []string{"*"}
		w.Create(&rbacv1.Role{ObjectMeta: harness.Meta(namespace, "all"), Rules: []rbacv1.PolicyRule{{APIGroups: all, Resources: all, Verbs: all}}})
		w.Create(&rbacv1.RoleBinding{ObjectMeta: harness.Meta(namespace, "all"), Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "all"}})
	}
	w.run(harness.Watch(w.Name), harness.As(token))
	u := w.user("orders", nil)
	w.operator.Kill()
	w.strip(u)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Name}}
	w.Delete(namespace)
	w.WaitGone(namespace)

	w.operator.Restart()
	w.wantOutput(`failed +access .*/orders +namespace \S+ is gone`, "doctor", "--operator-namespace", w.Home, "--controllers=user", "--watch-namespaces", w.Name)
	w.wantLogin(u)

	role := &rbacv1.ClusterRole{ObjectMeta: harness.Meta("", w.Home), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"namespaces"}, ResourceNames: []string{w.Name}, Verbs: []string{"get"}},
	}}
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: harness.Meta("", w.Home), Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}}
	w.Create(role)
	defer w.Delete(role)
	w.Create(binding)
	defer w.Delete(binding)
	w.operator.Kill()
	w.operator.Restart(harness.Flags("--refresh-interval=5s"))
	w.waitDeleted(u)
}

func TestASuspendedVhostHoldsUpNoDeletionUnderARule(t *testing.T) {
	for name, rule := range map[string][]terms{"mustCleanUp": {mustCleanUp}, "offboarded": {revokesAfter(0), grantedTo("nobody")}} {
		t.Run(name, func(t *testing.T) {
			w := start(t, func(spec *corev1alpha1.BackendSpec) {
				spec.Grants[0].VHosts = &corev1alpha1.VHostsGrant{Names: []string{"{namespace}.*"}}
			})
			vhost := &brokerv1alpha1.Vhost{ObjectMeta: metav1.ObjectMeta{Namespace: w.Name, Name: "main"}}
			vhost.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyDelete
			w.Create(vhost)
			w.WaitReady(vhost)
			w.Update(vhost, func() { vhost.Spec.Mode = corev1alpha1.ModeSuspend })
			w.Delete(vhost)
			w.waitSaying(vhost, corev1alpha1.ReasonSuspended, "the deletion is held back")

			w.setTerms(rule...)
			w.WaitGone(vhost)
			// It is let go, and its messages stay.
			_, err := w.Broker().GetVhost(w.Name + ".main")
			w.Must(err)
		})
	}
}
