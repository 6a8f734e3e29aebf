package group_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func (f *fixture) expireIn(m *iamv1alpha1.Membership, d time.Duration) {
	f.t.Helper()
	f.Update(m, func() { m.Spec.ExpiresAt = new(metav1.NewTime(time.Now().Add(d))) })
}

func (f *fixture) expire(m *iamv1alpha1.Membership) {
	f.t.Helper()
	f.expireIn(m, -time.Second)
	f.WaitReason(m, corev1alpha1.ReasonExpired)
}

func revokeAtOnce() *corev1alpha1.OnDenied {
	return &corev1alpha1.OnDenied{Action: corev1alpha1.DeniedRevoke, After: &metav1.Duration{}}
}

func TestAMembershipExpires(t *testing.T) {
	f := newFixture(t).start()

	f.run("its user leaves with the last live claim, and comes back with the date", func(f *fixture) {
		user := f.users(1)[0]
		group := f.readyGroup(spec{Users: []string{}})
		name, joined := group.Spec.Name, f.foreign()
		first, second := f.readyMembership(user, name, joined), f.readyMembership(user, name)
		f.expire(first)
		f.wantNeverRemoved(name, user)
		f.wantMembers(joined)
		f.equal("groups in status", 0, len(first.Status.Groups))
		f.expire(second)
		f.wantMembers(name)

		before := f.writes(name)
		f.Reconcile(group)
		f.Reconcile(first)
		f.Reconcile(second)
		f.equal("writes, after idle checks", before, f.writes(name))

		f.expireIn(first, 48*time.Hour)
		f.WaitReady(first)
		f.wantMembers(name, user)
		f.wantMembers(joined, user)
	})

	f.run("a user who was there first stays", func(f *fixture) {
		user := f.users(1)[0]
		name := f.foreign(user)
		f.expire(f.readyMembership(user, name))
		f.wantMembers(name, user)
	})

	f.run("a retained one still does", func(f *fixture) {
		user := f.users(1)[0]
		name := f.readyGroup(spec{}).Spec.Name
		m := f.readyMembership(user, name)
		f.edit(m, func() {
			m.Spec.DeletionPolicy, m.Spec.ExpiresAt = corev1alpha1.DeletionPolicyRetain, new(metav1.NewTime(time.Now().Add(8*time.Second)))
		})
		f.remove(m)
		f.waitMembers(name)
		if early := time.Until(m.Spec.ExpiresAt.Time); early > 0 {
			f.t.Errorf("the user left %s early", early)
		}
	})
}

func TestAClaimThatMaxLifetimeDeniesDelaysNoExpiry(t *testing.T) {
	f, other, backend := twoTenants(t)
	f.edit(backend, func() { backend.Spec.Grants[1].MaxLifetime = &metav1.Duration{Duration: 8 * time.Hour} })
	user, name := f.users(1)[0], f.foreign()
	onCall, forEver := other.membership(user, name), other.membership(user, name)
	f.expireIn(onCall, time.Hour)
	f.WaitReady(onCall)
	f.wantReason(forEver, corev1alpha1.ReasonDenied, "maxLifetime")
	f.wantMembers(name, user)
	f.expire(onCall)
	f.wantMembers(name)
}

func TestARevokedGroupLosesWhatItAdded(t *testing.T) {
	f, other, backend := twoTenants(t)
	added, byHand := f.iam.AddPolicy("added"), f.iam.AddPolicy("by-hand")
	f.edit(backend, func() {
		backend.Spec.OnDenied = revokeAtOnce()
		backend.Spec.Grants[0].Groups.Policies, backend.Spec.Grants[0].Groups.InlinePolicies = []string{added}, true
	})
	users := f.users(3)
	own, shared, stranger := users[0], users[1], users[2]
	group := f.readyGroup(spec{Users: users[:2], MembershipPolicy: additive, Policies: []string{added}, InlinePolicies: inline{"own": document}})
	name := group.Spec.Name
	member := other.readyMembership(shared, name)
	f.addByHand(name, stranger)
	before := f.inIAM(name)

	f.edit(backend, func() { backend.Spec.Grants[0].Namespaces = []string{"nobody"} })
	f.wantReason(group, corev1alpha1.ReasonRevoked)
	f.iam.EditGroup(name, func(g *strictiam.Group) { g.Policies = append(g.Policies, byHand) })
	writes := f.writes(name)
	f.Reconcile(member)
	f.Reconcile(group)
	f.equal("writes, after idle checks", writes, f.writes(name))
	f.wantMembers(name, shared, stranger)
	f.equal("policies", []any{[]string{byHand}, 0}, []any{f.inIAM(name).Policies, len(f.inIAM(name).InlinePolicies)})

	t.Log("its claim holds nobody in")
	f.expire(member)
	f.wantMembers(name, stranger)

	f.edit(backend, func() { backend.Spec.Grants[0].Namespaces = []string{f.ns} })
	f.WaitReady(group)
	f.wantMembers(name, own, shared, stranger)
	f.equal("the group", before, f.inIAM(name))
}

func TestTwoClaimsOnOneUserAreRevokedAfterTheFact(t *testing.T) {
	f, other, backend := twoTenants(t)
	user, name := f.users(1)[0], f.foreign()
	first, second := other.readyMembership(user, name), other.readyMembership(user, name)
	f.edit(backend, func() { backend.Spec.Grants[1].Namespaces = []string{"nobody"} })
	f.wantReason(first, corev1alpha1.ReasonDenied)
	f.wantReason(second, corev1alpha1.ReasonDenied)
	f.wantMembers(name, user)
	f.edit(backend, func() { backend.Spec.OnDenied = revokeAtOnce() })
	f.waitMembers(name)
}

func TestMustCleanUpOutlastsStrippedFinalizers(t *testing.T) {
	f, other, backend := twoTenants(t)
	f.edit(backend, func() { backend.Spec.Grants[0].MustCleanUp, backend.Spec.Grants[1].MustCleanUp = true, true })
	user, joined := f.users(1)[0], f.foreign()
	group := f.readyGroup(spec{Users: []string{user}})
	member := other.readyMembership(user, joined)
	f.op.Stop()
	for _, object := range []corev1alpha1.Object{group, member} {
		f.Update(object, func() {
			object.SyncSpec().DeletionPolicy = corev1alpha1.DeletionPolicyRetain
			object.SetFinalizers(nil)
		})
		f.remove(object)
	}
	f.op.Restart()
	f.waitMembers(joined)
	f.Eventually(func() error {
		if left := f.records(); len(left) > 0 {
			return fmt.Errorf("%d records are left", len(left))
		}
		return nil
	})
	f.wantNoGroup(group.Spec.Name)
}
