package group_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestClaims(t *testing.T) {
	f := newFixture(t).start(slowRefresh())

	f.run("a member leaves with the last claim", func(f *fixture) {
		user := f.users(1)[0]
		group := f.readyGroup(spec{Users: []string{user}, MembershipPolicy: additive})
		name := group.Spec.Name
		first, second := f.readyMembership(user, name), f.readyMembership(user, name)
		f.equal("status", []string{name}, first.Status.Groups)
		f.edit(group, func() { group.Spec.Users = []string{} })
		f.remove(first)
		f.wantMembers(name, user)
		f.remove(second)
		f.equal("writes", []string{"CreateGroup", "AddUserToGroup " + user, "RemoveUserFromGroup " + user}, f.writes(name))
	})

	f.run("Exclusive removes whoever nobody claims", func(f *fixture) {
		users := f.users(3)
		group := f.readyGroup(spec{Users: users[:1]})
		name := group.Spec.Name
		f.readyMembership(users[1], name)
		f.addByHand(name, users[2])
		f.Reconcile(group)
		f.wantMembers(name, users[:2]...)
		f.wantNeverRemoved(name, users[1])
		f.equal("member count", int32(2), *group.Status.MemberCount)
	})

	f.run("Additive removes only what was added", func(f *fixture) {
		users := f.users(3)
		group := f.readyGroup(spec{MembershipPolicy: additive})
		f.addByHand(group.Spec.Name, users[:2]...)
		f.edit(group, func() { group.Spec.Users = users[1:] })
		f.edit(group, func() { group.Spec.Users = []string{} })
		f.wantMembers(group.Spec.Name, users[:2]...)
	})

	f.run("so does a Membership, which needs no Group", func(f *fixture) {
		users := f.users(2)
		before, joined := f.foreign(users[0]), f.foreign()
		member := f.readyMembership(users[0], before, joined)
		f.wantMembers(joined, users[0])
		f.edit(member, func() { member.Spec.User = users[1] })
		f.wantMembers(before, users...)
		f.wantMembers(joined, users[1])
		f.remove(member)
		f.wantMembers(before, users[0])
		f.wantMembers(joined)
	})

	f.run("an addition that IAM refused does not count as one", func(f *fixture) {
		user, name := harness.Name("late"), f.foreign()
		member := f.membership(user, name)
		f.wantReason(member, corev1alpha1.ReasonNotFound, user)
		f.setMode(member, corev1alpha1.ModeSuspend)
		f.wantReason(member, corev1alpha1.ReasonSuspended)
		f.addByHand(name, user)
		f.edit(member, func() { member.Spec.Mode = corev1alpha1.ModeEnforce })
		f.remove(member)
		f.wantMembers(name, user)
	})

	f.run("a retained Membership leaves its user in", func(f *fixture) {
		user, name := f.users(1)[0], f.foreign()
		member := f.readyMembership(user, name)
		f.edit(member, func() { member.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
		f.remove(member)
		f.wantMembers(name, user)
	})

	f.run("a missing group holds up no other, and is joined when it comes", func(f *fixture) {
		user, present, missing := f.users(1)[0], f.foreign(), harness.Name("later")
		spelled := strings.ToUpper(missing)
		member := f.membership(user, spelled, present)
		f.wantReason(member, corev1alpha1.ReasonNotFound, spelled)
		f.equal("status", []string{present}, member.Status.Groups)
		group := f.readyGroup(spec{Name: missing, Users: []string{}})
		f.WaitReady(member)
		f.wantMembers(missing, user)
		f.Eventually(func() error {
			if f.Must(f.Get(group)); *group.Status.MemberCount != 1 {
				return fmt.Errorf("the Group counts %d members", *group.Status.MemberCount)
			}
			return nil
		})
		f.remove(group)
		f.wantReason(member, corev1alpha1.ReasonNotFound, spelled)
	})

	f.run("a group that cannot be read holds up no other, and keeps its claim", func(f *fixture) {
		user, closed, left, joined := f.users(1)[0], f.foreign(), f.foreign(), f.foreign()
		member := f.readyMembership(user, closed, left)
		allow := f.deny("GetGroup", closed)
		f.Update(member, func() { member.Spec.Groups = []string{closed, joined} })
		f.wantReason(member, corev1alpha1.ReasonBackendRejected, closed, "iam:GetGroup")
		f.equal("status", []string{joined}, member.Status.Groups)
		f.wantMembers(left)
		f.wantMembers(joined, user)

		f.Delete(member)
		f.wantReason(member, corev1alpha1.ReasonBackendRejected, "the deletion is waiting", closed)
		f.wantMembers(joined)
		f.wantMembers(closed, user)
		allow()
		// A refusal is retried slowly. An edit hurries that, unless the object has gone already.
		f.Must(client.IgnoreNotFound(f.TryUpdate(member, func() { member.Labels = map[string]string{"retry": "now"} })))
		f.WaitGone(member)
		f.wantMembers(closed)
	})

	f.run("a suspended claim adds nobody and keeps its member, through a rename too", func(f *fixture) {
		users := f.users(3)
		group := f.readyGroup(spec{Users: []string{}})
		member := f.readyMembership(users[0], group.Spec.Name)
		f.Update(member, func() { member.Spec.Mode, member.Spec.User = corev1alpha1.ModeSuspend, users[1] })
		f.wantReason(member, corev1alpha1.ReasonSuspended)
		f.addByHand(group.Spec.Name, users[1])
		name := harness.Name("renamed")
		f.edit(group, func() { group.Spec.Name = name })
		f.wantMembers(name, users[0])

		f.edit(member, func() { member.Spec.Mode, member.Spec.Groups = corev1alpha1.ModeEnforce, []string{name} })
		f.wantMembers(name, users[1])
	})
}

// The operator is stopped, so that it meets each pair of edits at once and in no set order.
func TestAMemberPassesBetweenObjectsWithoutLeaving(t *testing.T) {
	f := newFixture(t).start(slowRefresh())
	users := f.users(2)
	group := f.readyGroup(spec{Users: users[:1]})
	name := group.Spec.Name
	leaving := f.readyMembership(users[1], name)

	f.op.Stop()
	arriving := f.membership(users[0], strings.ToUpper(name))
	f.Update(group, func() { group.Spec.Users = users[1:] })
	f.Delete(leaving)
	f.op.Restart()
	f.WaitReady(group)
	f.WaitReady(arriving)
	f.WaitGone(leaving)
	f.wantNeverRemoved(name, users[0])
	f.wantNeverRemoved(name, users[1])

	f.remove(arriving)
	f.waitMembers(name, users[1])
}

func TestARestoreWithoutStatusLosesNothing(t *testing.T) {
	f := newFixture(t).start()
	users := f.users(3)
	group := f.readyGroup(spec{Users: users[:1]})
	name, joined := group.Spec.Name, f.foreign(users[2])
	member, before := f.readyMembership(users[1], name, joined), f.readyMembership(users[2], joined)

	f.op.Stop()
	records := f.records()
	for _, object := range []corev1alpha1.Object{group, member, before} {
		f.Update(object, func() { object.SetFinalizers(nil) })
		f.remove(object)
	}
	for _, record := range records {
		f.Delete(&record)
		record.ResourceVersion, record.UID = "", ""
		f.Create(&record)
	}
	f.iam.ResetCalls()
	f.op.Restart()

	t.Log("the Group comes back first, and leaves the Membership's user in")
	group = &iamv1alpha1.Group{ObjectMeta: harness.Meta(f.ns, group.Name), Spec: group.Spec}
	f.Create(group)
	f.WaitReady(group)
	member = &iamv1alpha1.Membership{ObjectMeta: harness.Meta(f.ns, member.Name), Spec: member.Spec}
	before = &iamv1alpha1.Membership{ObjectMeta: harness.Meta(f.ns, before.Name), Spec: before.Spec}
	f.Create(member, before)
	f.WaitReady(member)
	f.WaitReady(before)
	f.equal("writes", 0, len(f.iam.Writes()))

	f.remove(member, before, group)
	f.wantMembers(joined, users[2])
	f.wantNoGroup(name)
	f.equal("records", 0, len(f.records()))
}
