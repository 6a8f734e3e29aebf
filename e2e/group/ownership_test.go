package group_test

import (
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestOwnership(t *testing.T) {
	f := newFixture(t).start()

	f.run("an existing group is left alone, whatever status says", func(f *fixture) {
		name := f.foreign(f.users(1)...)
		group := f.group(spec{Name: name, Users: []string{}})
		f.wantReason(group, corev1alpha1.ReasonConflict, "spec.adopt")
		f.Eventually(func() error {
			f.Must(f.Get(group))
			group.Status.Name, group.Status.GroupID, group.Status.ARN = name, f.inIAM(name).ID, f.inIAM(name).ARN
			return f.Client.Status().Update(f.Context(), group)
		})
		f.Update(group, func() { group.Finalizers = []string{corev1alpha1.Finalizer} })
		f.Reconcile(group)
		f.remove(group)
		f.equal("writes", []string{}, f.writes(name))
	})

	f.run("of two objects the first keeps the group, in any letter case", func(f *fixture) {
		users := f.users(2)
		first := f.readyGroup(spec{Users: users[:1]})
		name := first.Spec.Name
		second := f.group(spec{Name: strings.ToUpper(name), Users: users[1:], Adopt: true})
		f.wantReason(second, corev1alpha1.ReasonConflict, "Group "+first.Name)
		f.wantMembers(name, users[0])
		f.remove(first)
		f.WaitReady(second)
		f.wantMembers(name, users[1])
	})

	f.run("of many objects at once, one creates the group", func(f *fixture) {
		name := harness.Name("contested")
		var groups []*iamv1alpha1.Group
		for range 4 {
			groups = append(groups, f.group(spec{Name: name}))
		}
		owners := 0
		for _, group := range groups {
			if f.Reconcile(group); group.Status.GroupID != "" {
				owners++
			}
		}
		f.equal("owners", 1, owners)
		f.equal("writes", []string{"CreateGroup"}, f.writes(name))
	})

	f.run("adoption can be previewed, and what was adopted is retained", func(f *fixture) {
		users := f.users(2)
		name := f.iam.PutGroup(strictiam.Group{Name: harness.Name("old"), Path: "/old/", Members: users}).Name
		group := f.group(spec{SyncSpec: corev1alpha1.SyncSpec{Mode: corev1alpha1.ModeObserve}, Name: name, Adopt: true, Users: users[:1]})
		f.wantReason(group, corev1alpha1.ReasonDrifted, "adopt group", `remove member "`+users[1])
		f.equal("writes", []string{}, f.writes(name))

		f.edit(group, func() { group.Spec.Mode = corev1alpha1.ModeEnforce })
		f.remove(group)
		f.equal("writes", []string{"RemoveUserFromGroup " + users[1]}, f.writes(name))

		f.remove(f.readyGroup(spec{SyncSpec: corev1alpha1.SyncSpec{DeletionPolicy: corev1alpha1.DeletionPolicyDelete}, Name: name, Adopt: true}))
		f.wantNoGroup(name)
	})

	f.run("Retain leaves the group, and gives it up", func(f *fixture) {
		users := f.users(1)
		group := f.readyGroup(spec{SyncSpec: corev1alpha1.SyncSpec{DeletionPolicy: corev1alpha1.DeletionPolicyRetain}, Users: users})
		f.remove(group)
		f.wantMembers(group.Spec.Name, users...)
		again := &iamv1alpha1.Group{ObjectMeta: harness.Meta(f.ns, group.Name), Spec: group.Spec}
		f.Create(again)
		f.wantReason(again, corev1alpha1.ReasonConflict, "spec.adopt")
	})

	f.run("the group of an object that lost its finalizer can be adopted", func(f *fixture) {
		lost := f.readyGroup(spec{})
		f.setMode(lost, corev1alpha1.ModeSuspend)
		f.wantReason(lost, corev1alpha1.ReasonSuspended)
		f.Update(lost, func() { lost.Finalizers = nil })
		f.remove(lost)
		heir := f.group(spec{Name: lost.Spec.Name})
		f.wantReason(heir, corev1alpha1.ReasonConflict, "spec.adopt")
		f.edit(heir, func() { heir.Spec.Adopt = true })
		f.equal("group id", lost.Status.GroupID, heir.Status.GroupID)
	})

	f.run("a group replaced by someone else is neither changed nor stripped", func(f *fixture) {
		users := f.users(2)
		group := f.readyGroup(spec{Users: users[:1]})
		name, before := group.Spec.Name, f.writes(group.Spec.Name)
		f.iam.PutGroup(strictiam.Group{Name: name, Members: users[1:]})
		f.wantReason(group, corev1alpha1.ReasonConflict, "replaced")
		f.remove(group)
		f.equal("writes", before, f.writes(name))
	})

	f.run("a group deleted by hand comes back, with the members of its Memberships", func(f *fixture) {
		users := f.users(2)
		group := f.readyGroup(spec{Users: users[:1]})
		f.readyMembership(users[1], group.Spec.Name)
		f.iam.DeleteGroup(group.Spec.Name)
		f.waitMembers(group.Spec.Name, users...)
	})

	f.run("a new name or path renames in place", func(f *fixture) {
		users := f.users(2)
		group := f.readyGroup(spec{Users: users, MembershipPolicy: additive})
		old, id, name := group.Spec.Name, group.Status.GroupID, harness.Name("new")
		f.edit(group, func() { group.Spec.Name, group.Spec.Path = name, "teams/a" })
		f.wantNoGroup(old)
		f.equal("ARN", f.inIAM(name).ARN, group.Status.ARN)
		f.equal("id and path", []string{id, "/teams/a/"}, []string{f.inIAM(name).ID, f.inIAM(name).Path})

		f.edit(group, func() { group.Spec.Path, group.Spec.Users = "", users[:1] })
		f.equal("writes", []string{"UpdateGroup", "RemoveUserFromGroup " + users[1]}, f.writes(name))
		f.equal("path", "/", f.inIAM(name).Path)
		if other := f.readyGroup(spec{Name: old}); other.Status.GroupID == id {
			f.t.Error("the old name still leads to the renamed group")
		}
	})

	f.run("a rename to a name that is taken changes neither group", func(f *fixture) {
		group, taken := f.readyGroup(spec{}), f.foreign()
		old := group.Spec.Name
		f.Update(group, func() { group.Spec.Name = taken })
		f.wantReason(group, corev1alpha1.ReasonConflict, "cannot be renamed")
		f.equal("writes", []string{"CreateGroup"}, f.writes(old))
		f.remove(group)
		f.wantNoGroup(old)
		f.equal("writes", []string{}, f.writes(taken))
	})

	f.run("a rename that was refused keeps the name from nobody", func(f *fixture) {
		group := f.readyGroup(spec{})
		old, name := group.Spec.Name, harness.Name("refused")
		defer f.deny("UpdateGroup", old)()
		f.Update(group, func() { group.Spec.Name = name })
		f.wantReason(group, corev1alpha1.ReasonBackendRejected, "iam:UpdateGroup")
		f.readyGroup(spec{Name: name})
		f.edit(group, func() { group.Spec.Name = old })
		f.equal("group id", f.inIAM(old).ID, group.Status.GroupID)
	})

	f.run("a creation that was refused lays no claim to the name", func(f *fixture) {
		name := harness.Name("raced")
		defer f.iam.Before(func(call strictiam.Call) *strictiam.Fault {
			if call.Action == "CreateGroup" && call.Params.Get("GroupName") == name {
				f.iam.PutGroup(strictiam.Group{Name: name})
			}
			return nil
		})()
		group := f.group(spec{Name: name, Users: f.users(1)})
		f.wantReason(group, corev1alpha1.ReasonConflict)
		f.Reconcile(group)
		f.remove(group)
		f.equal("writes", []string{"CreateGroup"}, f.writes(name))
	})
}

func TestDeletionWaitsForIAMUntilToldToRetain(t *testing.T) {
	f := newFixture(t).start()
	patient, impatient := f.readyGroup(spec{}), f.readyGroup(spec{})
	restore := f.iam.Before(func(strictiam.Call) *strictiam.Fault { return strictiam.ServiceFailure() })
	for _, group := range []*iamv1alpha1.Group{patient, impatient} {
		f.Delete(group)
		f.wantReason(group, corev1alpha1.ReasonBackendUnavailable)
	}
	f.Update(impatient, func() { impatient.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	f.WaitGone(impatient)
	restore()
	f.WaitGone(patient)
	f.wantNoGroup(patient.Spec.Name)
	f.inIAM(impatient.Spec.Name)
	f.equal("records", 0, len(f.records()))
}
