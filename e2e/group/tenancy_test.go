package group_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// backend creates a Backend for the fixture's account.
func (f *fixture) backend(namespace string, s corev1alpha1.BackendSpec) *corev1alpha1.Backend {
	f.t.Helper()
	meta := harness.Meta(namespace, harness.Name("aws"))
	s.QPS = new(int32)
	s.AWS = &corev1alpha1.AWS{Region: "us-east-1", Endpoint: corev1alpha1.URL(f.iam.URL), SecretRef: &corev1alpha1.SecretRef{Name: meta.Name}}
	backend := &corev1alpha1.Backend{ObjectMeta: meta, Spec: s}
	f.Create(&corev1.Secret{ObjectMeta: meta, StringData: map[string]string{
		"AWS_ACCESS_KEY_ID": strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY": strictiam.SecretAccessKey,
	}}, backend)
	f.WaitReady(backend)
	return backend
}

// twoTenants starts an operator whose default Backend lets the fixture's namespace own groups
// named team-*, and another join them.
func twoTenants(t *testing.T, options ...harness.Option) (owner, joiner *fixture, backend *corev1alpha1.Backend) {
	t.Helper()
	f := newFixture(t)
	other := f.Namespace()
	f.start(append(options, harness.Watch(f.ns, other))...)
	return f, f.in(other), f.backend(f.op.Namespace, corev1alpha1.BackendSpec{
		DefaultFor: []corev1alpha1.Kind{corev1alpha1.KindGroup},
		Grants: []corev1alpha1.Grant{
			{Namespaces: []string{f.ns}, Groups: &corev1alpha1.GroupsGrant{Names: []string{"team-*"}, Members: []string{"user-*"}, Adopt: true}},
			{Namespaces: []string{other}, Groups: &corev1alpha1.GroupsGrant{Join: []string{"team-*", "foreign-*"}, Members: []string{"user-*"}}},
		},
	})
}

func TestClaimsAcrossNamespaces(t *testing.T) {
	f, other, backend := twoTenants(t)
	users := f.users(4)
	group := f.readyGroup(spec{Users: users[:1]})
	name := group.Spec.Name
	member := other.readyMembership(users[1], name)
	f.wantMembers(name, users[:2]...)
	f.wantReason(other.group(spec{Name: name, Adopt: true}), corev1alpha1.ReasonDenied)

	t.Log("a denied claim adds nobody, shelters nobody, and keeps whom it holds")
	joins := backend.Spec.Grants[1].Groups
	f.Update(backend, func() { backend.Spec.Grants[1].Groups = nil })
	f.wantReason(member, corev1alpha1.ReasonDenied)
	late := other.membership(users[2], name)
	f.wantReason(late, corev1alpha1.ReasonDenied)
	f.addByHand(name, users[2])
	f.Reconcile(group)
	f.wantMembers(name, users[:2]...)

	t.Log("deleting it still cleans up")
	f.remove(member)
	f.wantMembers(name, users[0])
	f.Update(backend, func() { backend.Spec.Grants[1].Groups = joins })
	f.WaitReady(late)

	t.Log("a claim from a namespace that cannot be read adds nobody, and keeps whom it holds")
	f.op.Restart(harness.Watch(f.ns))
	other.membership(users[3], name)
	f.Reconcile(group)
	f.wantMembers(name, users[0], users[2])

	t.Log("a group to be adopted must fit the grant with all that it holds")
	admin := "arn:aws:iam::aws:policy/AdministratorAccess"
	powerful := f.iam.PutGroup(strictiam.Group{Name: harness.Name("team"), Policies: []string{admin}}).Name
	f.wantReason(f.group(spec{Name: powerful, Adopt: true, Users: users[:1]}), corev1alpha1.ReasonDenied, admin)
	f.equal("writes", []string{}, f.writes(powerful))
}

func TestALocalBackendSharesNoRecordWithOthers(t *testing.T) {
	f, other, _ := twoTenants(t)
	users := f.users(2)
	group := f.readyGroup(spec{Users: users[:1]})
	name := group.Spec.Name

	// The tenant's own server says that it is the shared account.
	account := f.iam.Account
	other.iam = strictiam.Start(t)
	other.iam.Account = account
	other.iam.AddUsers(users...)
	local := other.backend(other.ns, corev1alpha1.BackendSpec{})
	ref := &corev1alpha1.BackendRef{Name: local.Name, Scope: corev1alpha1.ScopeLocal}
	twin := other.readyGroup(spec{SyncSpec: corev1alpha1.SyncSpec{BackendRef: ref}, Name: name, Users: users[1:]})

	f.addByHand(name, users[1])
	f.Reconcile(group)
	f.wantMembers(name, users[0])
	other.remove(twin)
	f.remove(group)
	f.wantNoGroup(name)
}

func TestBlockedUsersOverrideEveryClaim(t *testing.T) {
	f, other, backend := twoTenants(t, slowRefresh())
	users := f.users(2)
	leaver, stayer := users[0], users[1]

	listed, suspended := f.readyGroup(spec{Users: users}), f.readyGroup(spec{Users: users})
	f.setMode(suspended, corev1alpha1.ModeSuspend)
	f.wantReason(suspended, corev1alpha1.ReasonSuspended)
	joined, deniedSince, untouched := f.foreign(leaver), f.foreign(), f.foreign(leaver)
	other.readyMembership(stayer, joined)
	denied := other.readyMembership(leaver, deniedSince)
	f.Update(denied, func() { denied.Spec.Groups = append(denied.Spec.Groups, "admins") })
	f.wantReason(denied, corev1alpha1.ReasonDenied)

	second := f.backend(f.op.Namespace, corev1alpha1.BackendSpec{Grants: backend.Spec.Grants})
	sideDoor := &iamv1alpha1.Membership{ObjectMeta: harness.Meta(other.ns, "side-door"), Spec: iamv1alpha1.MembershipSpec{
		SyncSpec: corev1alpha1.SyncSpec{BackendRef: &corev1alpha1.BackendRef{Name: second.Name}}, User: leaver, Groups: []string{listed.Spec.Name},
	}}
	f.Create(sideDoor)
	f.WaitReady(sideDoor)

	f.Update(backend, func() { backend.Spec.AWS.BlockedUsers = []string{strings.ToUpper(leaver)} })
	for _, name := range []string{listed.Spec.Name, suspended.Spec.Name, joined} {
		f.waitMembers(name, stayer)
	}
	f.waitMembers(deniedSince)
	f.wantMembers(untouched, leaver)
	f.wantReason(listed, corev1alpha1.ReasonDenied, "blockedUsers", leaver)
	f.WaitEvent(backend, "Offboarded")
	f.Reconcile(sideDoor)
	f.wantReason(sideDoor, corev1alpha1.ReasonDenied, "blockedUsers")
	f.wantMembers(listed.Spec.Name, stayer)

	f.Update(backend, func() { backend.Spec.AWS.BlockedUsers = nil })
	f.WaitReady(listed)
	f.waitMembers(listed.Spec.Name, users...)
}

func TestABlockedUserStaysOutAcrossARestart(t *testing.T) {
	f, _, _ := twoTenants(t, slowRefresh())
	users := f.users(4)

	// The first Backend with a list reaches the same account by a server of its own, which can be slow alone.
	slow := f.in(f.ns)
	slow.iam = strictiam.Start(t)
	slow.iam.Account = f.iam.Account
	blocker := slow.backend(f.op.Namespace, corev1alpha1.BackendSpec{})
	f.op.Kill()
	f.Update(blocker, func() { blocker.Spec.AWS.BlockedUsers = users[:1] })
	// These have no credentials, and so never log in. The last is for another account.
	for _, aws := range []corev1alpha1.AWS{
		{BlockedUsers: users[2:3], AccountID: f.iam.Account},
		{BlockedUsers: users[3:4], RoleARN: "arn:aws:iam::" + f.iam.Account + ":role/credkeel"},
		{BlockedUsers: users[1:2], AccountID: "111122223333"},
	} {
		aws.Region, aws.Endpoint, aws.SecretRef = "us-east-1", corev1alpha1.URL(f.iam.URL), &corev1alpha1.SecretRef{Name: "missing"}
		f.Create(&corev1alpha1.Backend{ObjectMeta: harness.Meta(f.op.Namespace, harness.Name("aws")), Spec: corev1alpha1.BackendSpec{AWS: &aws}})
	}
	group := f.group(spec{Users: users})
	slow.iam.Before(func(strictiam.Call) *strictiam.Fault {
		time.Sleep(3 * time.Second)
		return nil
	})

	f.op.Restart()
	f.wantReason(group, corev1alpha1.ReasonDenied, "blockedUsers")
	f.equal("writes", []string{"CreateGroup", "AddUserToGroup " + users[1]}, f.writes(group.Spec.Name))
}

func TestALocalBackendsRecordsAreLimited(t *testing.T) {
	f, _, _ := twoTenants(t)
	local := f.backend(f.ns, corev1alpha1.BackendSpec{})

	t.Log("records that earlier objects left behind use up the namespace's allowance")
	f.op.Kill()
	for i := range 9 {
		sum := sha256.Sum256(fmt.Appendf(nil, "left/%d", i))
		left := &corev1.ConfigMap{ObjectMeta: harness.Meta(f.op.Namespace, fmt.Sprintf("credkeel-group-%x", sum[:16])), Data: map[string]string{
			"record.json": fmt.Sprintf(`{"version":1,"system":"left","group":"%d","claims":{"Membership/%s/gone":[%q]}}`, i, f.ns, strings.Repeat("a", 1_000_000)),
		}}
		left.Labels = map[string]string{"credkeel.io/record": "group"}
		f.Create(left)
	}
	f.op.Restart()

	ref := &corev1alpha1.BackendRef{Name: local.Name, Scope: corev1alpha1.ScopeLocal}
	refused := f.group(spec{SyncSpec: corev1alpha1.SyncSpec{BackendRef: ref}})
	f.wantReason(refused, corev1alpha1.ReasonQuotaExceeded, "local Backends")
	f.wantNoGroup(refused.Spec.Name)
	f.readyGroup(spec{})
	f.remove(refused)
}
