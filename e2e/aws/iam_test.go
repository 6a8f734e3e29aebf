package aws

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/google/go-cmp/cmp"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/awsiam"
	"github.com/credkeel/credkeel/providers/iam"
)

// awkward has everything that one decoding too many, or the wrong one, would change.
const awkward = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::a+b/100%/%2B c&d=<é>"}]}`

func members(state iam.State) []string { return slices.Sorted(maps.Values(state.Members)) }

func TestEveryPageIsRead(t *testing.T) {
	for name, size := range map[string]struct{ users, shortPage int }{
		"a full account":        {users: 5000},
		"short and empty pages": {users: 25, shortPage: 2},
	} {
		t.Run(name, func(t *testing.T) {
			withAccount(t, func(t *testing.T, a *account) {
				seed := strictiam.Group{Name: "Everyone", Members: numbered("User", size.users), InlinePolicies: map[string]string{}}
				for _, name := range numbered("policy", 7) {
					seed.Policies = append(seed.Policies, a.AddPolicy(name))
					seed.InlinePolicies[name] = awkward
				}
				want := a.PutGroup(seed)
				a.ShortPages(size.shortPage)
				for _, maxAge := range []time.Duration{0, time.Minute} {
					a.ResetCalls()
					s := a.observe("EVERYONE", maxAge)
					got := strictiam.Group{
						Name: s.Name, Path: s.Path, ID: s.ID, ARN: s.ARN,
						Members: members(s), Policies: s.Policies, InlinePolicies: s.InlinePolicies,
					}
					if diff := cmp.Diff(want, got); diff != "" {
						t.Errorf("with MaxAge %v (-want +got):\n%s", maxAge, diff)
					}
				}
				a.wantCalls(0, "GetGroup")
			})
		})
	}
}

func TestAFailedPageGivesNoState(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		a.PutGroup(strictiam.Group{Name: "team", Members: numbered("user", 9)})
		a.ShortPages(2)
		for why, fault := range map[string]*strictiam.Fault{"HTTP 500": strictiam.ServiceFailure(), "changed": nil} {
			undo := a.Before(func(c strictiam.Call) *strictiam.Fault {
				if !c.Params.Has("Marker") {
					return nil
				}
				a.PutGroup(strictiam.Group{Name: "team", Members: numbered("user", 9)})
				return fault
			})
			state, err := a.provider.Observe(t.Context(), iam.Ref{Group: "team"})
			wantError(t, err, providers.ErrUnavailable, why)
			if state.Exists() || state.Members != nil {
				t.Errorf("a failed read returned %+v", state)
			}
			undo()
		}
	})
}

func TestAGroupThatGoesWhileItIsReadIsMissing(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		a.PutGroup(strictiam.Group{Name: "team"})
		a.After(func(c strictiam.Call) *strictiam.Fault {
			if c.Action == "GetGroup" {
				a.DeleteGroup("team")
			}
			return nil
		})
		if state := a.observe("team", 0); state.Exists() {
			t.Errorf("observed %+v", state)
		}
	})
}

func TestCreatingAGroupWithAPolicyTakesThreeCalls(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		must(t, a.provider.Check(t.Context()))
		a.ResetCalls()
		var created iam.Group
		if a.observe("team", 0).Exists() {
			t.Fatal("the group exists already")
		}
		a.apply(iam.CreateGroup{Group: "team", Path: "/", Result: &created}, iam.PutInlinePolicy{Group: "team", Name: "p", Document: awkward})
		a.wantCalls(3)
		if got, _ := a.Group("team"); got.ID != created.ID || got.InlinePolicies["p"] != awkward {
			t.Errorf("the server has %+v after creating %+v", got, created)
		}
	})
}

func TestRefusalsAreNamed(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		for _, name := range numbered("group", 10) {
			a.PutGroup(strictiam.Group{Name: name, Members: []string{"busy"}})
		}
		full := strictiam.Group{Name: "full"}
		for _, name := range numbered("policy", 10) {
			full.Policies = append(full.Policies, a.AddPolicy(name))
		}
		a.PutGroup(full)
		a.GroupQuota(11)
		a.Deny("DeleteGroupPolicy")
		extra, large := a.AddPolicy("extra"), fmt.Sprintf(`{"Statement": %q}`, strings.Repeat("x", 5120))

		for _, c := range []struct {
			change iam.Change
			class  error
			text   string
		}{
			{iam.CreateGroup{Group: "more"}, providers.ErrQuota, "quota of groups"},
			{iam.AddMember{Group: "full", User: "busy"}, providers.ErrQuota, "10 groups per user"},
			{iam.AttachPolicy{Group: "full", ARN: extra}, providers.ErrQuota, "10 managed policies"},
			{iam.PutInlinePolicy{Group: "full", Name: "p", Document: large}, providers.ErrQuota, "5,120 characters"},
			{iam.CreateGroup{Group: "FULL"}, providers.ErrConflict, `"FULL" already exists`},
			{iam.UpdateGroup{Group: "full", NewName: "GROUP-0001", NewPath: "/"}, providers.ErrConflict, `"GROUP-0001" already exists`},
			{iam.DeleteGroup{Group: "full"}, providers.ErrConflict, "still has members or policies"},
			{iam.AddMember{Group: "full", User: "nobody"}, providers.ErrNotFound, `user "nobody"`},
			{iam.AddMember{Group: "none", User: "busy"}, providers.ErrNotFound, `group "none"`},
			{iam.AttachPolicy{Group: "group-0001", ARN: extra + "2"}, providers.ErrNotFound, "policy/extra2"},
			{iam.PutInlinePolicy{Group: "full", Name: "p", Document: "{}"}, providers.ErrInvalid, "malformed"},
			{iam.CreateGroup{Group: "a b"}, providers.ErrInvalid, "iam:CreateGroup"},
			{iam.DeleteInlinePolicy{Group: "full", Name: "p"}, providers.ErrRejected, "iam:DeleteGroupPolicy"},
		} {
			wantError(t, a.provider.Apply(t.Context(), c.change), c.class, c.text)
		}
	})
}

func TestALostReplyIsNeverAConflict(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		must(t, a.provider.Check(t.Context()))
		a.After(func(strictiam.Call) *strictiam.Fault { return strictiam.Cut() })
		wantError(t, a.provider.Apply(t.Context(), iam.CreateGroup{Group: "team"}), providers.ErrUnavailable, "connection")
		wantError(t, a.provider.Apply(t.Context(), iam.UpdateGroup{Group: "team", NewName: "crew", NewPath: "/"}), providers.ErrUnavailable, "connection")
		a.wantCalls(2, "CreateGroup", "UpdateGroup")
		if _, ok := a.Group("crew"); !ok {
			t.Error("the writes did not happen")
		}
	})
}

func TestThrottlingSlowsTheWholeAccount(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		users := numbered("user", 400)
		a.AddUsers(users...)
		a.PutGroup(strictiam.Group{Name: "team"})
		clients := []iam.Provider{a.provider, a.open(func(*providers.Connection) {})}
		undo := a.ThrottleAbove(20)

		var workers sync.WaitGroup
		for worker, share := range slices.Collect(slices.Chunk(users, 25)) {
			workers.Go(func() {
				for _, user := range share {
					for clients[worker%2].Apply(t.Context(), iam.AddMember{Group: "team", User: user}) != nil {
						time.Sleep(time.Second) // As the reconcile loop would.
					}
				}
			})
		}
		workers.Wait()
		if got, _ := a.Group("team"); !slices.Equal(got.Members, users) {
			t.Errorf("%d of %d users were added", len(got.Members), len(users))
		}
		if refused := len(a.Writes()) - len(users); refused == 0 || refused > len(users)/2 {
			t.Errorf("%d requests were throttled on the way to %d writes", refused, len(users))
		}

		undo()
		for range 100 {
			a.observe("none", 0)
		}
		before := time.Now()
		a.observe("team", 0)
		if waited := time.Since(before); waited > 0 {
			t.Errorf("a read still waits %v after throttling has ended", waited)
		}
	})
}

func TestOnlyTrustedBackendsShareALimiter(t *testing.T) {
	withAccount(t, func(t *testing.T, a *account) {
		waits := func(provider iam.Provider) bool {
			before := time.Now()
			for range 2 {
				_, err := provider.Observe(t.Context(), iam.Ref{Group: "none"})
				must(t, err)
			}
			return time.Since(before) > 0
		}
		throttle := func(provider iam.Provider) {
			a.Throttle(4)
			_, err := provider.Observe(t.Context(), iam.Ref{Group: "none"})
			wantError(t, err, providers.ErrUnavailable, "throttling")
		}
		untrusted := func(conn *providers.Connection) { conn.Trusted = false }

		throttle(a.open(untrusted))
		if waits(a.provider) || waits(a.open(untrusted)) {
			t.Error("a local Backend's throttling slowed another Backend")
		}
		throttle(a.provider)
		if !waits(a.open(func(*providers.Connection) {})) {
			t.Error("a second shared Backend of the account was not slowed")
		}
	})
}

func TestOtherPartitions(t *testing.T) {
	for partition, c := range map[string]struct{ region, host string }{
		"aws-cn":     {"cn-north-1", "iam.cn-north-1.amazonaws.com.cn"},
		"aws-us-gov": {"us-gov-west-1", "iam.us-gov.amazonaws.com"},
	} {
		t.Run(partition, func(t *testing.T) {
			withAccountIn(t, partition, func(t *testing.T, a *account) {
				// The transport is the strict server's handler, so no name is ever dialled.
				a.provider = a.open(func(conn *providers.Connection) {
					conn.Spec.AWS.Region, conn.Spec.AWS.Endpoint, conn.Trusted = c.region, "", false
				})
				policy := "arn:" + partition + ":iam::aws:policy/ReadOnlyAccess"
				a.apply(iam.CreateGroup{Group: "team"}, iam.AttachPolicy{Group: "team", ARN: policy})
				if got := a.observe("team", 0); !strings.HasPrefix(got.ARN, "arn:"+partition+":") || !slices.Equal(got.Policies, []string{policy}) {
					t.Errorf("observed %+v", got)
				}
				if identity, err := a.provider.Identity(t.Context()); err != nil || identity != partition+":"+a.Account {
					t.Errorf("the identity is %q, %v", identity, err)
				}
				if _, ok := a.hosts.Load(c.host); !ok {
					t.Errorf("no request was addressed to %s", c.host)
				}
			})
		})
	}
}

func TestEveryChangeOnBothServers(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	user, document := harness.Name("user"), awkward
	strict := strictiam.Start(t)
	strict.AddUsers(user)
	_, err := h.IAM().CreateUser(t.Context(), &iamsdk.CreateUserInput{UserName: &user})
	h.Must(err)
	managed, err := h.IAM().CreatePolicy(t.Context(), &iamsdk.CreatePolicyInput{PolicyName: &user, PolicyDocument: &document})
	h.Must(err)

	for url, policy := range map[string]string{strict.URL: strict.AddPolicy(user), h.Stack.AWS.URL: *managed.Policy.Arn} {
		open := func() *account {
			provider, err := new(awsiam.Accounts).Open(connection(h, url))
			h.Must(err)
			return &account{t: t, provider: provider}
		}
		a, first, group := open(), harness.Name("first"), harness.Name("group")
		var created iam.Group
		a.apply(
			iam.CreateGroup{Group: first, Path: "/", Result: &created},
			iam.UpdateGroup{Group: first, NewName: group, NewPath: "/teams/"},
			iam.AddMember{Group: group, User: user},
			iam.AttachPolicy{Group: group, ARN: policy},
			iam.PutInlinePolicy{Group: group, Name: "inline", Document: awkward},
		)
		live := a.observe(group, 0)
		want := iam.State{
			Group:   iam.Group{Name: group, Path: "/teams/", ID: created.ID, ARN: live.ARN, Created: created.Created},
			Members: map[string]string{user: user}, Policies: []string{policy}, InlinePolicies: map[string]string{"inline": awkward},
		}
		for source, got := range map[string]iam.State{"live": live, "snapshot": open().observe(group, time.Hour)} {
			got.AsOf = time.Time{}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s read of %s (-want +got):\n%s", source, url, diff)
			}
		}

		removals := []iam.Change{
			iam.RemoveMember{Group: group, User: user},
			iam.DetachPolicy{Group: group, ARN: policy},
			iam.DeleteInlinePolicy{Group: group, Name: "inline"},
		}
		a.apply(slices.Concat(removals, removals)...)
		if got := a.observe(group, 0); len(got.Members)+len(got.Policies)+len(got.InlinePolicies) > 0 {
			t.Errorf("%s still has %+v", url, got)
		}
		a.apply(iam.DeleteGroup{Group: group})
		a.apply(removals...)
	}
}
