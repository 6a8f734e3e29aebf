package group_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestStaleReadsCauseNoDuplicateOrFlapping(t *testing.T) {
	f := newFixture(t).start()
	f.iam.StaleReads(3 * time.Second)
	users := f.users(3)
	group := f.readyGroup(spec{Users: users[:1], InlinePolicies: inline{"read": document}})
	old, name := group.Spec.Name, harness.Name("renamed")
	f.Reconcile(group)
	member := f.readyMembership(users[2], old)
	f.edit(group, func() { group.Spec.Users = users[1:2] })
	f.Reconcile(group)
	f.remove(member)
	f.edit(group, func() { group.Spec.Name = name })
	f.Reconcile(group)
	f.equal("member count", int32(1), *group.Status.MemberCount)
	f.remove(group)
	again := f.readyGroup(spec{Name: name})
	f.Reconcile(again)

	f.equal("writes", []string{
		"CreateGroup", "AddUserToGroup " + users[0], "PutGroupPolicy read", "AddUserToGroup " + users[2],
		"RemoveUserFromGroup " + users[0], "AddUserToGroup " + users[1], "RemoveUserFromGroup " + users[2], "UpdateGroup",
		"RemoveUserFromGroup " + users[1], "DeleteGroupPolicy read", "DeleteGroup", "CreateGroup",
	}, slices.Concat(f.writes(old), f.writes(name)))
	for _, event := range slices.Concat(f.AllEvents(f.op, group), f.AllEvents(f.op, member), f.AllEvents(f.op, again)) {
		if !slices.Contains([]string{"Applied", corev1alpha1.ReasonSynced}, event.Reason) {
			t.Errorf("there was an event %s: %s", event.Reason, event.Message)
		}
	}
}

func TestThrottlingAndFailedReads(t *testing.T) {
	f := newFixture(t).start()
	users := f.users(30)
	// Four refusals in a row outlast the provider's own retries, and cut a plan short.
	var additions atomic.Int32
	f.iam.Before(func(call strictiam.Call) *strictiam.Fault {
		if call.Action == "AddUserToGroup" && slices.Contains([]int32{10, 11, 12, 13}, additions.Add(1)) {
			return strictiam.Throttling()
		}
		return nil
	})
	group := f.readyGroup(spec{Users: users})
	name := group.Spec.Name
	f.wantMembers(name, users...)
	f.equal("additions, of which only the refused one is repeated", len(users)+4, int(additions.Load()))

	t.Log("a read that fails on a later page leads to no change")
	f.iam.ShortPages(20)
	undo := f.iam.Before(func(call strictiam.Call) *strictiam.Fault {
		if call.Params.Has("Marker") {
			return strictiam.ServiceFailure()
		}
		return nil
	})
	f.Update(group, func() { group.Spec.Users = users[1:] })
	f.wantReason(group, corev1alpha1.ReasonBackendUnavailable)
	f.wantMembers(name, users...)
	undo()
	f.iam.ShortPages(0)
	f.WaitReady(group)
	f.wantMembers(name, users[1:]...)
}

// The operator is killed after every write to IAM or to a record, before it hears the answer.
func TestAKillAfterEveryWrite(t *testing.T) {
	f := newFixture(t)
	api := f.KubernetesProxy()
	f.start(harness.Through(api))

	wrote, killed := make(chan struct{}, 1), make(chan struct{})
	var seen sync.Map
	// A write that is repeated because of its kill is let through.
	hold := func(write string) {
		if _, again := seen.LoadOrStore(write, true); !again {
			wrote <- struct{}{}
			select {
			case <-killed:
			case <-t.Context().Done():
			}
		}
	}
	content, since := regexp.MustCompile(`\{\\?"version.*\}`), regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
	api.After(func(r harness.Request) {
		hold(cmp.Or(since.ReplaceAllString(string(content.Find(r.Body)), ""), r.String()))
	}, harness.Writes, harness.Path("/configmaps"), harness.Not(isDryRun))
	f.iam.After(func(call strictiam.Call) *strictiam.Fault {
		if call.IsWrite() {
			hold(call.Params.Encode())
		}
		return nil
	})
	kills := 0
	survive := func(done func() bool) {
		t.Helper()
		f.Eventually(func() error {
			select {
			case <-wrote:
				f.op.Kill()
				killed <- struct{}{}
				kills++
				f.op.Restart()
			default:
				if done() {
					return nil
				}
			}
			return fmt.Errorf("not done after %d kills", kills)
		})
	}

	synced := func(group *iamv1alpha1.Group) func() bool {
		return func() bool {
			f.Must(f.Get(group))
			return group.Status.ObservedGeneration == group.Generation && meta.IsStatusConditionTrue(group.Status.Conditions, corev1alpha1.ConditionReady)
		}
	}
	users := f.users(2)
	created := f.group(spec{Users: users[:1]})
	survive(synced(created))
	f.wantMembers(created.Spec.Name, users[0])

	adopted := f.group(spec{Name: f.foreign(users[0]), Adopt: true, Users: users[1:], MembershipPolicy: additive})
	survive(synced(adopted))
	id, name := adopted.Status.GroupID, harness.Name("renamed")
	f.Update(adopted, func() { adopted.Spec.Name, adopted.Spec.Users = name, nil })
	survive(synced(adopted))
	f.wantMembers(name, users[0])
	f.equal("group id", id, f.inIAM(name).ID)

	f.Delete(created)
	survive(func() bool { return apierrors.IsNotFound(f.Get(created)) })
	f.equal("groups and records", []int{1, 1}, []int{len(f.iam.Groups()), len(f.records())})
	f.equal("creations", 1, len(f.iam.Calls("CreateGroup")))
	if kills < 15 {
		t.Errorf("there were only %d kills", kills)
	}
}
