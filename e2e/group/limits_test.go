package group_test

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestQuotas(t *testing.T) {
	f := newFixture(t).start(slowRefresh())

	f.run("a Membership swaps a group at the limit of ten", func(f *fixture) {
		user := f.users(1)[0]
		var groups []string
		for range 11 {
			groups = append(groups, f.foreign())
		}
		slices.Sort(groups)
		member := f.readyMembership(user, groups[1:]...)
		f.edit(member, func() { member.Spec.Groups = groups[:10] })
		f.equal("writes", []string{"AddUserToGroup " + user}, f.writes(groups[0]))
		f.wantMembers(groups[10])
	})

	f.run("a Group swaps a policy at the limit of ten, and names the quota past it", func(f *fixture) {
		var policies []string
		for i := range 11 {
			policies = append(policies, f.iam.AddPolicy(fmt.Sprintf("p%02d", i)))
		}
		group := f.readyGroup(spec{Policies: policies[1:]})
		f.edit(group, func() { group.Spec.Policies = policies[:10] })
		f.equal("writes", []string{"DetachGroupPolicy " + policies[10], "AttachGroupPolicy " + policies[0]}, f.writes(group.Spec.Name)[11:])
		f.Update(group, func() { group.Spec.Policies = policies })
		f.wantReason(group, corev1alpha1.ReasonQuotaExceeded, "10 managed policies")
	})

	f.run("a full user blocks nobody, and is retried only when there is room", func(f *fixture) {
		users := f.users(3)
		full := users[0]
		for range 9 {
			f.foreign(full)
		}
		tenth, group := f.readyGroup(spec{Users: users[:1]}), f.readyGroup(spec{Users: users[1:2]})
		name := group.Spec.Name
		f.Update(group, func() { group.Spec.Users = []string{full, users[2]} })
		f.wantReason(group, corev1alpha1.ReasonQuotaExceeded, full, "10 groups")
		f.wantMembers(name, users[2])

		f.edit(tenth, func() { tenth.Spec.Users = []string{} })
		f.WaitReady(group)
		// Members are changed side by side, and so in any order.
		f.equal("writes", []string{"AddUserToGroup " + full, "AddUserToGroup " + full, "AddUserToGroup " + users[2], "RemoveUserFromGroup " + users[1]},
			slices.Sorted(slices.Values(f.writes(name)[2:])))
	})

	f.run("room that is made while a refusal is on its way is noticed", func(f *fixture) {
		full := f.users(1)[0]
		for range 9 {
			f.foreign(full)
		}
		tenth, name := f.readyMembership(full, f.foreign()), f.foreign()
		roomMade := make(chan struct{})
		var first atomic.Bool
		defer f.iam.Before(func(call strictiam.Call) *strictiam.Fault {
			if call.Action != "AddUserToGroup" || call.Params.Get("GroupName") != name || first.Swap(true) {
				return nil
			}
			select {
			case <-roomMade:
			case <-f.t.Context().Done():
			}
			return &strictiam.Fault{Status: 409, Code: "LimitExceeded"}
		})()
		eleventh := f.membership(full, name)
		f.Eventually(func() error {
			if !first.Load() {
				return errors.New("IAM has not been asked")
			}
			return nil
		})
		f.remove(tenth)
		close(roomMade)
		f.WaitReady(eleventh)
		f.wantMembers(name, full)
	})

	f.run("a removal that is refused blocks no other change", func(f *fixture) {
		users := f.users(3)
		group := f.readyGroup(spec{Users: users[:2], MembershipPolicy: additive})
		allow := f.iam.Before(func(call strictiam.Call) *strictiam.Fault {
			if call.Params.Get("UserName") == users[0] {
				return &strictiam.Fault{Status: 403, Code: "AccessDenied"}
			}
			return nil
		})
		f.Update(group, func() { group.Spec.Users = users[2:] })
		f.wantReason(group, corev1alpha1.ReasonBackendRejected, users[0])
		f.wantMembers(group.Spec.Name, users[0], users[2])
		allow()
		f.Reconcile(group)
		f.wantMembers(group.Spec.Name, users[2])
	})
}

func TestFiveThousandMembers(t *testing.T) {
	f := newFixture(t).start(slowRefresh())
	users := f.users(5000)
	name := f.foreign(users[:4000]...)
	for _, user := range users[4500:] {
		f.iam.DeleteUser(user)
	}
	group := f.group(spec{Name: name, Adopt: true, Users: users})
	if message := f.wantReason(group, corev1alpha1.ReasonNotFound, "500 failures", "does not exist", "495 more"); len(message) > 2000 {
		t.Errorf("the message is %d bytes long", len(message))
	}
	f.equal("member count", int32(4500), *group.Status.MemberCount)

	f.iam.AddUsers(users...)
	f.Reconcile(group)
	f.WaitReady(group)
	f.wantMembers(name, users...)
	f.edit(group, func() { group.Spec.Users = nil })
	f.wantMembers(name, users[:4000]...)
}

func TestAPlanLongerThanASliceGoesOnWhereItStopped(t *testing.T) {
	f := newFixture(t).start(slowRefresh())
	users := f.users(70)
	strangers, wished := users[:10], users[10:]
	name := f.foreign(strangers...)
	hurry := f.iam.Before(func(call strictiam.Call) *strictiam.Fault {
		if call.IsWrite() {
			time.Sleep(time.Second)
		}
		return nil
	})
	group := f.group(spec{Name: name, Adopt: true, Users: wished})
	f.wantReason(group, corev1alpha1.ReasonDrifted, "still to be made")
	hurry()
	f.WaitReady(group)
	f.wantMembers(name, wished...)
	f.equal("writes", len(users), len(f.writes(name)))

	t.Log("what each slice added is on record")
	f.edit(group, func() { group.Spec.Users = nil })
	f.wantMembers(name)
}

func TestCost(t *testing.T) {
	f := newFixture(t)
	api := f.KubernetesProxy()
	f.start(harness.Through(api))
	users := f.users(2)
	f.readyMembership(users[1], f.readyGroup(spec{Users: users[:1]}).Spec.Name)
	for range 8 {
		f.readyGroup(spec{Users: []string{}})
	}
	snapshots := func() int { return len(f.iam.Calls("GetAccountAuthorizationDetails")) }
	// watchIdle waits for a stretch of drift checks in which done finds what it expects.
	watchIdle := func(done func() bool, check func() error) {
		t.Helper()
		f.Eventually(func() error {
			f.iam.ResetCalls()
			api.Reset()
			f.Eventually(func() error {
				if !done() {
					return fmt.Errorf("the drift checks made only %d calls", len(f.iam.Calls()))
				}
				return nil
			})
			f.equal("writes to IAM", 0, len(f.iam.Writes()))
			return check()
		})
	}

	t.Log("once writes have settled, drift checks share a snapshot and ask the API server nothing")
	watchIdle(func() bool { return snapshots() >= 2 }, func() error {
		if reads, requests := len(f.iam.Calls("GetGroup")), api.Requests(harness.Not(isWatch)); reads+len(requests) > 0 {
			return fmt.Errorf("%d groups were read one by one, and the API server got %v", reads, requests)
		}
		return nil
	})

	t.Log("creating a Group with one inline policy")
	group := f.readyGroup(spec{InlinePolicies: inline{"read": document}})
	f.WaitEvent(group, "Applied")
	var calls []string
	for _, call := range f.iam.Calls() {
		if call.Params.Get("GroupName") == group.Spec.Name && !slices.Contains(calls, "PutGroupPolicy") {
			calls = append(calls, call.Action)
		}
	}
	f.equal("IAM calls", []string{"GetGroup", "CreateGroup", "PutGroupPolicy"}, calls)
	if writes := api.Requests(harness.Writes); len(writes) > 6 {
		t.Errorf("it took more than 6 API writes: %v", writes)
	}

	t.Log("a restart writes nothing, and without the permission for snapshots each group is read")
	f.op.Stop()
	f.iam.Deny("GetAccountAuthorizationDetails")
	f.iam.ResetCalls()
	api.Reset()
	f.op.Restart()
	f.Eventually(func() error {
		if reads := len(f.iam.Calls("GetGroup")); reads < 22 {
			return fmt.Errorf("only %d groups were read", reads)
		}
		return nil
	})
	f.equal("refused snapshots", 1, snapshots())
	f.equal("writes to IAM", 0, len(f.iam.Writes()))
	f.equal("API writes", 0, api.Count(harness.Writes, harness.Not(isDryRun)))
	f.iam.EditGroup(group.Spec.Name, func(g *strictiam.Group) { g.InlinePolicies = nil })
	f.WaitEvent(group, "DriftRepaired")
}

func isWatch(r harness.Request) bool  { return r.Query.Has("watch") }
func isDryRun(r harness.Request) bool { return r.Query.Has("dryRun") }
