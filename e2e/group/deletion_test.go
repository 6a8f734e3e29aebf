package group_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestObjectsAreReleasedWhenTheirNamespaceGoesAndIAMFails(t *testing.T) {
	for name, fail := range map[string]func(*strictiam.Server){
		"IAM is down": func(iam *strictiam.Server) {
			iam.Before(func(strictiam.Call) *strictiam.Fault { return strictiam.Cut() })
		},
		"IAM refuses the clean-up": func(iam *strictiam.Server) { iam.Deny("RemoveUserFromGroup") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).start(slowRefresh())
			users, local := f.users(2), f.backend(f.ns, corev1alpha1.BackendSpec{})
			onLocal := corev1alpha1.SyncSpec{BackendRef: &corev1alpha1.BackendRef{Name: local.Name, Scope: corev1alpha1.ScopeLocal}}
			group := f.readyGroup(spec{SyncSpec: onLocal, Users: users[:1]})
			member := &iamv1alpha1.Membership{ObjectMeta: harness.Meta(f.ns, "member"), Spec: iamv1alpha1.MembershipSpec{
				SyncSpec: onLocal, User: users[1], Groups: []string{group.Spec.Name, f.foreign()},
			}}
			f.Create(member)
			f.WaitReady(member)

			fail(f.iam)
			f.Delete(&corev1.Namespace{ObjectMeta: harness.Meta("", f.ns)})
			f.WaitGone(group)
			f.WaitGone(member)
			f.wantMembers(group.Spec.Name, users...)
			f.equal("records", 0, len(f.records()))
			f.Eventually(func() error { return f.op.MetricIs(2, "credkeel_abandoned_objects_total") })
		})
	}
}
