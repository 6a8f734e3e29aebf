package plans_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	groups   = "--controllers=group"
	readOnly = `"arn:aws:iam::aws:policy/ReadOnlyAccess"`
	viewOnly = `"arn:aws:iam::aws:policy/job-function/ViewOnlyAccess"`
	allow    = `'{"Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}'`
	deny     = `'{"Statement": [{"Effect": "Deny", "Action": "s3:*", "Resource": "*"}]}'`
)

func TestGroupEdits(t *testing.T) {
	tell(t, groups, func(s *story) {
		s.use(s.AWSBackend())
		s.declare("Group/bare", `{}`)
		s.declare("Group/full", `{path: /teams/, users: [alice, bob], policies: [`+readOnly+`], inlinePolicies: {a: `+allow+`, b: `+allow+`}}`)
		s.declare("Group/additive", `{membershipPolicy: Additive, users: [alice, bob]}`)
		s.step("Create")
		s.step("Nothing has changed")

		s.declare("Group/bare", `{users: [alice], policies: [`+readOnly+`], inlinePolicies: {a: `+allow+`}}`)
		s.declare("Group/full", `{path: /teams/, users: [BOB, carol], policies: [`+viewOnly+`], inlinePolicies: {b: `+deny+`, c: `+allow+`}}`)
		s.step("Edit")

		s.group("shop.full", `{members: [bob, dave], policies: [`+readOnly+`], inlinePolicies: {b: `+allow+`, d: `+allow+`}}`)
		s.group("shop.additive", `{members: [bob, dave]}`)
		s.step("Drift")

		s.group("shop.bare", `{members: [alice, dave], policies: [`+readOnly+`, `+viewOnly+`], inlinePolicies: {a: `+allow+`, d: `+allow+`}}`)
		s.declare("Group/bare", `{}`)
		s.declare("Group/full", `{path: /teams/, users: [], policies: [], inlinePolicies: {}}`)
		s.declare("Group/additive", `{membershipPolicy: Additive, users: [alice]}`)
		s.step("Lists are dropped or emptied")

		s.declare("Group/bare", `{path: /teams/}`)
		s.declare("Group/full", `{name: shop.renamed, path: /teams/, users: [alice]}`)
		s.declare("Group/additive", `{users: [alice]}`)
		s.step("Move, rename and become Exclusive")

		s.declare("Group/bare", `{path: /elsewhere/}`)
		s.declare("Group/full", `{name: shop.renamed, path: /teams/, users: [alice, bob, nobody]}`)
		s.declare("Group/additive", `{name: shop.bare, users: [alice]}`)
		s.step("Refusals")

		s.remove("Group/bare", "Group/full", "Group/additive")
		s.step("Delete")
	})
}

func TestGroupAdoption(t *testing.T) {
	tell(t, groups, func(s *story) {
		s.use(s.AWSBackend())
		s.group("shop.adopted", `{members: [alice, dave], policies: [`+readOnly+`], inlinePolicies: {a: `+allow+`}}`)
		s.group("shop.doomed", `{members: [dave]}`)
		s.declare("Group/adopted", `{adopt: true, mode: Observe, users: [alice, bob], policies: []}`)
		s.declare("Group/doomed", `{}`)
		s.declare("Group/kept", `{deletionPolicy: Retain, users: [alice]}`)
		s.declare("Group/observed", `{users: [alice]}`)
		s.step("What exists is not touched")

		s.declare("Group/adopted", `{adopt: true, users: [alice, bob], policies: []}`)
		s.declare("Group/doomed", `{adopt: true, deletionPolicy: Delete}`)
		s.declare("Group/observed", `{mode: Observe, users: [bob]}`)
		s.step("Adopt, and observe")

		s.note("IAM group shop.kept is deleted")
		s.Account.DeleteGroup(s.Expand("shop.kept"))
		s.group("shop.kept", `{members: [dave]}`)
		s.step("A group is replaced by hand")

		s.declare("Group/kept", `{adopt: true, deletionPolicy: Retain, users: [alice]}`)
		s.step("Adopt the replacement")

		s.remove("Group/adopted", "Group/doomed", "Group/kept", "Group/observed")
		s.step("Delete: what was adopted is retained by default")
	})
}

func TestMemberships(t *testing.T) {
	tell(t, groups, func(s *story) {
		backend := s.AWSBackend()
		s.use(backend)
		s.group("shop.open", `{members: [bob, dave]}`)
		s.group("shop.spare", `{}`)
		s.declare("Group/owned", `{users: [alice]}`)
		s.step("A Group")

		s.declare("Membership/carol", `{user: carol, groups: [shop.owned, shop.open]}`)
		s.declare("Membership/alice", `{user: alice, groups: [shop.owned]}`)
		s.declare("Membership/bob", `{user: bob, groups: [shop.open]}`)
		s.declare("Membership/kept", `{user: dave, groups: [shop.spare], deletionPolicy: Retain}`)
		s.step("Join")

		s.declare("Group/owned", `{users: []}`)
		s.group("shop.spare", `{}`)
		s.step("One of two claims goes, and a member is removed by hand")

		s.declare("Membership/carol", `{user: carol, groups: [shop.owned, shop.spare, shop.missing]}`)
		s.step("Swap groups")

		s.declare("Membership/carol", `{user: bob, groups: [shop.spare]}`)
		s.declare("Membership/alice", `{user: alice, groups: [shop.owned, shop.open], mode: Observe}`)
		s.declare("Group/owned", `{users: [], mode: Observe}`)
		s.step("Change the user, and observe")

		s.note("the Backend blocks alice")
		s.Must(unstructured.SetNestedStringSlice(backend.Object, []string{"alice"}, "spec", "aws", "blockedUsers"))
		s.Put(backend)
		s.awaited = "Offboarded"
		s.step("Offboard")

		s.remove("Membership/carol", "Membership/alice", "Membership/bob", "Membership/kept")
		s.step("Delete")
	})
}
