// Package group_test tests Groups and Memberships through the built binary. No test here
// reaches AWS: moto is the independent check, and strictiam enforces what moto does not.
package group_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestMain(m *testing.M) { harness.Main(m) }

type (
	spec   = iamv1alpha1.GroupSpec
	inline = map[string]iamv1alpha1.PolicyDocument
)

const (
	document = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::a+b/100%25 c"}]}`
	// respelled means the same as document.
	respelled = `{"Statement": {"Resource": ["arn:aws:s3:::a+b/100%25 c"], "Action": ["s3:GetObject"], "Effect": "Allow"}, "Version": "2012-10-17"}`

	additive = iamv1alpha1.MembershipPolicyAdditive
)

// fixture is one operator, one watched namespace and one account.
type fixture struct {
	*harness.Harness
	t   *testing.T
	iam *strictiam.Server
	ns  string
	op  *harness.Operator
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	h := harness.New(t)
	return &fixture{Harness: h, t: t, iam: strictiam.Start(t), ns: h.Namespace()}
}

// start runs an operator that has the account by flags, and checks for drift every second.
func (f *fixture) start(options ...harness.Option) *fixture {
	f.t.Helper()
	f.op = f.Operator(append([]harness.Option{
		harness.Controllers("group"), harness.Watch(f.ns), f.WithAWS(f.iam.URL), harness.Flags("--refresh-interval=1s"),
	}, options...)...)
	return f
}

// slowRefresh leaves it to events alone to get things done within a test's patience.
func slowRefresh() harness.Option { return harness.Flags("--refresh-interval=1h") }

// run runs a parallel subtest on the same operator and account.
func (f *fixture) run(name string, test func(f *fixture)) {
	f.t.Run(name, func(t *testing.T) {
		t.Parallel()
		sub := *f
		sub.Harness, sub.t = f.For(t), t
		test(&sub)
	})
}

// in returns the fixture for another namespace.
func (f *fixture) in(namespace string) *fixture {
	other := *f
	other.ns = namespace
	return &other
}

// users creates IAM users with unique names, in order.
func (f *fixture) users(n int) []string {
	names, prefix := make([]string, n), harness.Name("user")
	for i := range names {
		names[i] = fmt.Sprintf("%s-%04d", prefix, i)
	}
	f.iam.AddUsers(names...)
	return names
}

// group creates a Group. It gets a unique IAM name unless it has one.
func (f *fixture) group(s spec) *iamv1alpha1.Group {
	f.t.Helper()
	if s.Name == "" {
		s.Name = harness.Name("team")
	}
	group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(f.ns, harness.Name("group")), Spec: s}
	f.Create(group)
	return group
}

func (f *fixture) readyGroup(s spec) *iamv1alpha1.Group {
	f.t.Helper()
	group := f.group(s)
	f.WaitReady(group)
	return group
}

func (f *fixture) membership(user string, groups ...string) *iamv1alpha1.Membership {
	f.t.Helper()
	m := &iamv1alpha1.Membership{
		ObjectMeta: harness.Meta(f.ns, harness.Name("member")),
		Spec:       iamv1alpha1.MembershipSpec{User: user, Groups: groups},
	}
	f.Create(m)
	return m
}

func (f *fixture) readyMembership(user string, groups ...string) *iamv1alpha1.Membership {
	f.t.Helper()
	m := f.membership(user, groups...)
	f.WaitReady(m)
	return m
}

// foreign makes a group that no object owns.
func (f *fixture) foreign(members ...string) string {
	return f.iam.PutGroup(strictiam.Group{Name: harness.Name("foreign"), Members: members}).Name
}

func (f *fixture) edit(object client.Object, change func()) {
	f.t.Helper()
	f.Update(object, change)
	f.WaitReady(object)
}

func (f *fixture) remove(objects ...client.Object) {
	f.t.Helper()
	for _, object := range objects {
		f.Delete(object)
		f.WaitGone(object)
	}
}

func (f *fixture) setMode(object corev1alpha1.Object, mode corev1alpha1.Mode) {
	f.t.Helper()
	f.Update(object, func() { object.SyncSpec().Mode = mode })
}

// wantReason waits for a reason whose message has all the parts, and returns that message.
func (f *fixture) wantReason(object client.Object, reason string, parts ...string) (message string) {
	f.t.Helper()
	f.Eventually(func() error {
		message = f.WaitReason(object, reason).Message
		for _, part := range parts {
			if !strings.Contains(message, part) {
				return fmt.Errorf("%s: %q does not mention %q", reason, message, part)
			}
		}
		return nil
	})
	return message
}

// deny refuses one action on one group, as a policy that lists resources would.
func (f *fixture) deny(action, name string) (allow func()) {
	return f.iam.Before(func(call strictiam.Call) *strictiam.Fault {
		if call.Action == action && call.Params.Get("GroupName") == name {
			return &strictiam.Fault{Status: http.StatusForbidden, Code: "AccessDenied"}
		}
		return nil
	})
}

func (f *fixture) equal(what string, want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) inIAM(name string) strictiam.Group {
	f.t.Helper()
	group, exists := f.iam.Group(name)
	if !exists {
		f.t.Fatalf("there is no group %s", name)
	}
	return group
}

func (f *fixture) wantNoGroup(name string) {
	f.t.Helper()
	if _, exists := f.iam.Group(name); exists {
		f.t.Fatalf("group %s exists", name)
	}
}

func (f *fixture) wantMembers(name string, members ...string) {
	f.t.Helper()
	f.equal("members of "+name, slices.Sorted(slices.Values(members)), f.inIAM(name).Members)
}

func (f *fixture) waitMembers(name string, members ...string) {
	f.t.Helper()
	f.Eventually(func() error {
		if group, exists := f.iam.Group(name); !exists || !slices.Equal(group.Members, slices.Sorted(slices.Values(members))) {
			return fmt.Errorf("group %s (exists: %t) has %q, want %q", name, exists, group.Members, members)
		}
		return nil
	})
}

func (f *fixture) addByHand(name string, members ...string) {
	f.iam.EditGroup(name, func(g *strictiam.Group) { g.Members = append(g.Members, members...) })
}

// writes lists the requests for a change to one group, as "Action subject".
func (f *fixture) writes(name string) []string {
	var all []string
	for _, call := range f.iam.Writes() {
		if strings.EqualFold(call.Params.Get("GroupName"), name) {
			subject := call.Params.Get("UserName") + call.Params.Get("PolicyArn") + call.Params.Get("PolicyName")
			all = append(all, strings.TrimSpace(call.Action+" "+subject))
		}
	}
	return all
}

func (f *fixture) wantNeverRemoved(name, user string) {
	f.t.Helper()
	if slices.Contains(f.writes(name), "RemoveUserFromGroup "+user) {
		f.t.Fatalf("%s was removed from %s on the way: %q", user, name, f.writes(name))
	}
}

func (f *fixture) records() []corev1.ConfigMap {
	f.t.Helper()
	var list corev1.ConfigMapList
	f.Must(f.Client.List(f.Context(), &list, client.InNamespace(f.op.Namespace), client.MatchingLabels{"credkeel.io/record": "group"}))
	return list.Items
}
