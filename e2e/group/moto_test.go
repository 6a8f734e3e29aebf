package group_test

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestALifetimeOnMoto(t *testing.T) {
	f := newFixture(t)
	proxy := f.Proxy(f.Stack.AWS.URL)
	f.start(f.WithAWS(proxy.URL))
	moto, ctx := f.IAM(), f.Context()
	alice, bob, carol, late := harness.Name("alice"), harness.Name("bob"), harness.Name("carol"), harness.Name("late")
	createUser := func(name string) {
		_, err := moto.CreateUser(ctx, &iam.CreateUserInput{UserName: &name})
		f.Must(err)
	}
	waitMembers := func(name string, want ...string) {
		t.Helper()
		f.Eventually(func() error {
			found, err := moto.GetGroup(ctx, &iam.GetGroupInput{GroupName: &name})
			if err != nil {
				return err
			}
			var got []string
			for _, user := range found.Users {
				got = append(got, *user.UserName)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				return fmt.Errorf("%s has %q, want %q", name, got, want)
			}
			return nil
		})
	}
	for _, user := range []string{alice, bob, carol} {
		createUser(user)
	}
	policy, err := moto.CreatePolicy(ctx, &iam.CreatePolicyInput{PolicyName: aws.String(harness.Name("policy")), PolicyDocument: aws.String(document)})
	f.Must(err)

	t.Log("a user that does not exist is named, and holds nobody up")
	group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(f.ns, "developers"), Spec: spec{
		Path: "/teams/", Users: []string{late, alice, bob}, Policies: []string{*policy.Policy.Arn}, InlinePolicies: inline{"read": document},
	}}
	f.Create(group)
	name := f.ns + ".developers"
	f.wantReason(group, corev1alpha1.ReasonNotFound, late)
	waitMembers(name, alice, bob)
	createUser(late)
	f.WaitReady(group)
	waitMembers(name, alice, bob, late)

	found, err := moto.GetGroup(ctx, &iam.GetGroupInput{GroupName: &name})
	f.Must(err)
	f.equal("status", []any{name, *found.Group.Arn, *found.Group.GroupId, int32(3), "/teams/"},
		[]any{group.Status.Name, group.Status.ARN, group.Status.GroupID, *group.Status.MemberCount, *found.Group.Path})
	attached, err := moto.ListAttachedGroupPolicies(ctx, &iam.ListAttachedGroupPoliciesInput{GroupName: &name})
	f.Must(err)
	f.equal("attached policies", 1, len(attached.AttachedPolicies))
	stored, err := moto.GetGroupPolicy(ctx, &iam.GetGroupPolicyInput{GroupName: &name, PolicyName: aws.String("read")})
	f.Must(err)
	if decoded, _ := url.PathUnescape(*stored.PolicyDocument); !strings.Contains(decoded, "a+b/100%25 c") {
		t.Errorf("the + or the %% did not survive in %s", decoded)
	}

	t.Log("both views merge, and drift is repaired")
	member := f.readyMembership(carol, name)
	f.edit(group, func() { group.Spec.Users = []string{alice} })
	waitMembers(name, alice, carol)
	_, err = moto.AddUserToGroup(ctx, &iam.AddUserToGroupInput{GroupName: &name, UserName: &bob})
	f.Must(err)
	_, err = moto.RemoveUserFromGroup(ctx, &iam.RemoveUserFromGroupInput{GroupName: &name, UserName: &carol})
	f.Must(err)
	waitMembers(name, alice, carol)
	f.WaitEvent(group, "DriftRepaired")
	f.remove(member)
	waitMembers(name, alice)

	t.Log("after a restart, which forgets recent writes, moto's own spelling of everything is no drift")
	proxy.Reset()
	f.op.Restart()
	f.Reconcile(group)
	f.Eventually(func() error {
		if proxy.Count(harness.Action("GetAccountAuthorizationDetails")) < 2 {
			return errors.New("there have not been two drift checks")
		}
		return nil
	})
	f.equal("writes", []harness.Request{}, proxy.Requests(harness.Writes))

	t.Log("a rename keeps the id, and deletion removes the group")
	renamed := harness.Name("renamed")
	f.edit(group, func() { group.Spec.Name = renamed })
	waitMembers(renamed, alice)
	f.equal("group id", *found.Group.GroupId, group.Status.GroupID)
	f.remove(group)
	for _, name := range []string{name, renamed} {
		_, err = moto.GetGroup(ctx, &iam.GetGroupInput{GroupName: &name})
		if _, gone := errors.AsType[*types.NoSuchEntityException](err); !gone {
			t.Errorf("reading %s gave %v, want NoSuchEntity", name, err)
		}
	}
	f.equal("records", 0, len(f.records()))
}
