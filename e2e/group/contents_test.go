package group_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestContents(t *testing.T) {
	f := newFixture(t).start()
	f.iam.ShortPages(3)

	f.run("every page is read, and deletion strips the group first", func(f *fixture) {
		users := f.users(30)
		group := f.readyGroup(spec{Users: users[:10], Policies: []string{f.iam.AddPolicy(harness.Name("p"))}, InlinePolicies: inline{"a": document}})
		f.addByHand(group.Spec.Name, users[10:]...)
		f.waitMembers(group.Spec.Name, users[:10]...)
		f.remove(group)
		f.wantNoGroup(group.Spec.Name)
		writes := f.writes(group.Spec.Name)
		f.equal("creation, 12 additions, 20 repairs, 12 removals and one deletion", 46, len(writes))
	})

	f.run("names compare in any letter case", func(f *fixture) {
		user := f.users(1)[0]
		group := f.readyGroup(spec{Users: []string{strings.ToUpper(user), user}})
		name := group.Spec.Name
		f.edit(group, func() { group.Spec.Name, group.Spec.Users = strings.ToUpper(name), []string{user} })
		f.readyMembership(strings.ToUpper(user), strings.ToUpper(name))
		f.equal("writes", []string{"CreateGroup", "AddUserToGroup " + strings.ToUpper(user)}, f.writes(name))
	})

	f.run("an absent list withdraws what was added, and an empty one means none", func(f *fixture) {
		users := f.users(2)
		ours, theirs := f.iam.AddPolicy(harness.Name("p")), f.iam.AddPolicy(harness.Name("p"))
		name := f.iam.PutGroup(strictiam.Group{
			Name: harness.Name("old"), Members: users[:1], Policies: []string{theirs}, InlinePolicies: map[string]string{"theirs": document},
		}).Name
		before := f.inIAM(name)
		group := f.readyGroup(spec{
			Name: name, Adopt: true, Users: users, Policies: []string{ours, theirs}, InlinePolicies: inline{"ours": document, "theirs": respelled},
		})
		f.wantMembers(name, users...)

		f.edit(group, func() { group.Spec.Users, group.Spec.Policies, group.Spec.InlinePolicies = nil, nil, nil })
		f.equal("group", before, f.inIAM(name))

		f.edit(group, func() {
			group.Spec.Users, group.Spec.Policies, group.Spec.InlinePolicies = []string{}, []string{}, inline{}
		})
		before.Members, before.Policies, before.InlinePolicies = nil, nil, nil
		f.equal("group", before, f.inIAM(name))
		if group.Spec.Users == nil || group.Spec.Policies == nil || group.Spec.InlinePolicies == nil {
			f.t.Errorf("an empty list did not survive the operator's writes: %+v", group.Spec)
		}
	})

	f.run("documents compare by meaning, and a changed one is put back", func(f *fixture) {
		group := f.readyGroup(spec{InlinePolicies: inline{"read": iamv1alpha1.PolicyDocument(url.PathEscape(document))}})
		name := group.Spec.Name
		f.equal("document", document, f.inIAM(name).InlinePolicies["read"])
		f.edit(group, func() { group.Spec.InlinePolicies = inline{"READ": respelled} })
		f.equal("writes", []string{"CreateGroup", "PutGroupPolicy read"}, f.writes(name))

		f.iam.EditGroup(name, func(g *strictiam.Group) {
			g.InlinePolicies["read"] = strings.Replace(document, "GetObject", "*", 1)
			g.InlinePolicies["extra"] = document
		})
		f.Eventually(func() error {
			if got := f.inIAM(name).InlinePolicies; len(got) != 1 || got["read"] != respelled {
				return fmt.Errorf("the inline policies are %q", got)
			}
			return nil
		})
	})

	f.run("a bad policy is named and holds nothing else up", func(f *fixture) {
		users := f.users(1)
		group := f.group(spec{Users: users, InlinePolicies: inline{"broken": "Version: 1"}})
		f.wantReason(group, corev1alpha1.ReasonInvalidSpec, `"broken"`, "not valid JSON")
		f.wantNoGroup(group.Spec.Name)

		absent := "arn:aws:iam::aws:policy/Absent"
		f.Update(group, func() { group.Spec.Policies, group.Spec.InlinePolicies = []string{absent}, inline{"read": document} })
		f.wantReason(group, corev1alpha1.ReasonNotFound, absent)
		f.wantMembers(group.Spec.Name, users...)
		f.equal("inline policies", map[string]string{"read": document}, f.inIAM(group.Spec.Name).InlinePolicies)
	})

	f.run("Observe reports, Suspend waits, and neither writes", func(f *fixture) {
		users := f.users(2)
		group := f.readyGroup(spec{Users: users[:1]})
		name, before := group.Spec.Name, f.writes(group.Spec.Name)
		f.Update(group, func() { group.Spec.Mode, group.Spec.Users = corev1alpha1.ModeObserve, users[1:] })
		f.equal("message", fmt.Sprintf("mode Enforce would remove member %[1]q from %[3]q; add member %[2]q to %[3]q", users[0], users[1], name),
			f.wantReason(group, corev1alpha1.ReasonDrifted))
		f.setMode(group, corev1alpha1.ModeSuspend)
		f.Delete(group)
		f.wantReason(group, corev1alpha1.ReasonSuspended)
		f.setMode(group, corev1alpha1.ModeObserve)
		f.WaitGone(group)
		f.equal("writes", before, f.writes(name))
	})

	f.run("the samples work", func(f *fixture) {
		f.iam.AddUsers("alice", "bob", "carol")
		_, err := f.Kubectl("apply", "--namespace="+f.ns, "--filename=config/samples/membership.yaml", "--filename=config/samples/group.yaml")
		f.Must(err)
		f.WaitReady(&iamv1alpha1.Group{ObjectMeta: harness.Meta(f.ns, "developers")})
		f.waitMembers("shop.developers", "alice", "bob", "carol")
	})

	f.run("the schema refuses what IAM would", func(f *fixture) {
		for manifest, field := range map[string]string{
			`kind: Group, spec: {name: "a b"}`:                                    "spec.name",
			`kind: Group, spec: {name: ` + strings.Repeat("a", 129) + `}`:         "spec.name",
			`kind: Group, spec: {path: "/a b/"}`:                                  "spec.path",
			`kind: Group, spec: {users: ["alice\n"]}`:                             "spec.users[0]",
			`kind: Group, spec: {users: [` + strings.Repeat("a,", 5000) + `a]}`:   "spec.users",
			`kind: Group, spec: {policies: [ReadOnlyAccess]}`:                     "spec.policies[0]",
			`kind: Group, spec: {inlinePolicies: {"a/b": "{}"}}`:                  "spec.inlinePolicies",
			`kind: Group, spec: {membershipPolicy: Sometimes}`:                    "spec.membershipPolicy",
			`kind: Membership, spec: {groups: [a]}`:                               "spec.user",
			`kind: Membership, spec: {user: a, groups: ["arn:aws:iam::1:group"]}`: "spec.groups[0]",
		} {
			err := f.Apply("---\n{apiVersion: iam.credkeel.io/v1alpha1, metadata: {name: bad}, "+manifest+"}", "--namespace="+f.ns, "--validate=false")
			if err == nil || !strings.Contains(err.Error(), field) {
				f.t.Errorf("%.60s gave %.200v, want a refusal of %s", manifest, err, field)
			}
		}
	})
}

func TestAnotherPartition(t *testing.T) {
	f := newFixture(t)
	f.iam = strictiam.StartIn(t, "aws-cn")
	f.start(harness.Flags("--aws.region=cn-north-1"))
	policies := []string{"arn:aws-cn:iam::aws:policy/ReadOnlyAccess"}
	group := f.readyGroup(spec{Policies: policies})
	f.edit(group, func() { group.Spec.Path = "/moved/" })
	f.equal("ARN", "arn:aws-cn:iam::"+f.iam.Account+":group/moved/"+group.Spec.Name, group.Status.ARN)
	f.equal("policies", policies, f.inIAM(group.Spec.Name).Policies)
}
