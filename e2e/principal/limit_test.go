package principal

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestTheRemovalLimitHoldsEveryKind(t *testing.T) {
	w := newWorld(t)
	w.start(w.iam.URL)
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.home, "aws")}
	w.editBackend(func(spec *corev1alpha1.BackendSpec) {
		spec.OnDenied = &corev1alpha1.OnDenied{Action: corev1alpha1.DeniedRevoke, After: &metav1.Duration{}}
		w.decode(`{count: 0, per: 1h}`, &spec.RemovalLimit)
	})
	u, user := w.readyUser(`{accessKey: {}}`)
	r, role := w.readyRole(`{serviceAccounts: [a]}`)
	expiring, _ := w.readyUser(`{accessKey: {}}`)
	_, other := w.readyUser(`{}`)
	group, member := &iamv1alpha1.Group{ObjectMeta: harness.Meta(w.ns, "team")}, &iamv1alpha1.Membership{ObjectMeta: harness.Meta(w.ns, "guest")}
	w.decode(`{name: $NS.team, membershipPolicy: Additive, users: [`+user+`]}`, &group.Spec)
	w.decode(`{user: `+other+`, groups: [$NS.team]}`, &member.Spec)
	for _, object := range []corev1alpha1.Object{group, member} {
		w.Create(object)
		w.WaitReady(object)
	}
	all, key, expiringKey := []corev1alpha1.Object{u, r, group, member}, w.published(u), w.published(expiring)
	wantAll := func(reason string) {
		t.Helper()
		for _, object := range all {
			w.WaitReason(object, reason)
		}
	}
	access := func() []any {
		return []any{w.works(key), len(w.trusted(role)) > 0, len(w.inIAM(user).Groups), len(w.inIAM(other).Groups)}
	}
	release := func(value string) {
		w.Update(backend, func() { metav1.SetMetaDataAnnotation(&backend.ObjectMeta, corev1alpha1.ReleaseAtAnnotation, value) })
	}
	grantTo := func(namespace string) {
		w.editBackend(func(spec *corev1alpha1.BackendSpec) { spec.Grants[0].Namespaces = []string{namespace} })
	}

	grantTo("nobody")
	wantAll(corev1alpha1.ReasonHeld)
	w.equal("access while its revocation is held", []any{true, true, 1, 1}, access())
	w.expire(expiring)
	w.equal("an expired key works", false, w.works(expiringKey))
	release("revocations")
	wantAll(corev1alpha1.ReasonRevoked)
	w.equal("access once revoked", []any{false, false, 0, 0}, access())

	grantTo("*")
	wantAll(corev1alpha1.ReasonSynced)
	for _, object := range all {
		w.Delete(object)
	}
	wantAll(corev1alpha1.ReasonHeld)
	w.equal("access while its deletion is held", []any{true, true, 1, 1}, access())
	release("deletions")
	for _, object := range all {
		w.WaitGone(object)
	}
	w.equal("ids, and the guest's groups", []any{"", "", 0}, []any{w.inIAM(user).ID, w.roleInIAM(role).ID, len(w.inIAM(other).Groups)})
}
