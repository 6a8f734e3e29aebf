package group_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

const driftRepairs = "credkeel_drift_repairs_total"

func removalOf(user, group string) string {
	return fmt.Sprintf("remove member %q from %q", user, group)
}

// wantRecorded waits for events about the objects that name a change, and requires their reasons.
func (f *fixture) wantRecorded(change string, reasons []string, objects ...client.Object) {
	f.t.Helper()
	var got []string
	f.Eventually(func() error {
		got = nil
		for _, object := range objects {
			for _, event := range f.AllEvents(f.op, object) {
				if slices.Contains(strings.Split(event.Message, "; "), change) {
					got = append(got, event.Reason)
				}
			}
		}
		if len(got) < len(reasons) {
			return fmt.Errorf("%s is recorded as %q, want %q", change, got, reasons)
		}
		return nil
	})
	f.equal("the events for "+change, reasons, got)
}

func TestOffboardingIsRecordedOnceForEveryGroup(t *testing.T) {
	f, other, backend := twoTenants(t, slowRefresh())
	leaver := f.users(1)[0]
	listed, joined := f.readyGroup(spec{Users: []string{leaver}}), f.readyGroup(spec{Users: []string{}})
	// Ten names of this length do not fit one event.
	groups := []string{joined.Spec.Name}
	for len(groups) < 9 {
		groups = append(groups, f.iam.PutGroup(strictiam.Group{Name: harness.Name("foreign") + strings.Repeat("x", 100)}).Name)
	}
	member := other.readyMembership(leaver, groups...)
	groups = append(groups, listed.Spec.Name)

	f.Update(backend, func() { backend.Spec.AWS.BlockedUsers = []string{leaver} })
	f.wantReason(listed, corev1alpha1.ReasonDenied, "blockedUsers")
	f.wantReason(member, corev1alpha1.ReasonDenied, "blockedUsers")
	// An object's events are written in order, so none for a change is still to come.
	f.WaitEvent(listed, corev1alpha1.ReasonDenied)
	f.WaitEvent(member, corev1alpha1.ReasonDenied)
	for _, name := range groups {
		f.wantRecorded(removalOf(leaver, name), []string{"Offboarded"}, backend, listed, joined, member)
		f.wantRecorded(removalOf(leaver, name), []string{"Offboarded"}, backend)
		f.equal("writes", []string{"AddUserToGroup " + leaver, "RemoveUserFromGroup " + leaver},
			slices.DeleteFunc(f.writes(name), func(write string) bool { return write == "CreateGroup" }))
	}
	f.Must(f.op.MetricIs(0, driftRepairs))
}

func TestAnObjectsOwnEvictionIsRecordedOnTheBackendThatHasTheList(t *testing.T) {
	f, _, _ := twoTenants(t)
	users := f.users(2)
	group := f.readyGroup(spec{Users: users[:1], MembershipPolicy: additive})
	// It cannot log in, so its sweep takes nobody out.
	blocker := &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.op.Namespace, "blocker"), Spec: corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{
		Region: "us-east-1", Endpoint: corev1alpha1.URL(f.iam.URL), SecretRef: &corev1alpha1.SecretRef{Name: "missing"},
		AccountID: f.iam.Account, BlockedUsers: users[1:],
	}}}
	f.Create(blocker)
	f.addByHand(group.Spec.Name, users[1])
	f.waitMembers(group.Spec.Name, users[0])
	f.Reconcile(group)
	f.Must(f.op.MetricIs(0, driftRepairs))
	f.wantRecorded(removalOf(users[1], group.Spec.Name), []string{"Offboarded"}, blocker)
	f.Must(f.op.Logged("audit", "Backend", f.op.Namespace+"/blocker", "remove member", users[1], "revocation"))
}

func TestWhatAnotherObjectCausedIsNoDrift(t *testing.T) {
	f := newFixture(t).start()
	users := f.users(4)
	retained, thereFirst, leftBehind, stranger := users[0], users[1], users[2], users[3]
	group := f.readyGroup(spec{Name: f.foreign(thereFirst), Adopt: true})
	name := group.Spec.Name
	first, second, third := f.readyMembership(retained, name), f.readyMembership(thereFirst, name), f.readyMembership(leftBehind, name)
	f.edit(group, func() { group.Spec.Users = []string{} })

	t.Log("a Membership goes and leaves its member to the Group")
	f.edit(first, func() { first.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	f.remove(first, second)
	f.wantRecorded(removalOf(retained, name), []string{"Applied"}, group)
	f.wantRecorded(removalOf(thereFirst, name), []string{"Applied"}, group)

	t.Log("a rename costs a Membership its seat")
	renamed := harness.Name("renamed")
	f.edit(group, func() { group.Spec.Name = renamed })
	f.wantRecorded(removalOf(leftBehind, renamed), []string{"Applied"}, group, third)
	f.Must(f.op.MetricIs(0, driftRepairs))

	t.Log("a member added by hand is drift")
	f.addByHand(renamed, stranger)
	f.wantRecorded(removalOf(stranger, renamed), []string{"DriftRepaired"}, group)
	f.Must(f.op.MetricIs(1, driftRepairs))
}
