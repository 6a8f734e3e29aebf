package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// These cases need what only the strict server does.

func strictLife(t *testing.T, kind iam.PrincipalKind) (*life, *strictiam.Server) {
	t.Parallel()
	h, server := harness.New(t), strictiam.Start(t)
	return newLife(t, h, awsConnection(h, server.URL), kind), server
}

// sent counts the calls to IAM since it was last asked. A snapshot goes by its filter.
func sent(server *strictiam.Server) map[string]int {
	defer server.ResetCalls()
	counts := map[string]int{}
	for _, call := range server.Calls() {
		if call.Action == "GetAccountAuthorizationDetails" {
			counts[call.Params.Get("Filter.member.1")+call.Params.Get("Filter.member.2")+call.Params.Get("Filter.member.3")+" snapshot"]++
		} else if call.Action != "GetCallerIdentity" {
			counts[call.Action]++
		}
	}
	return counts
}

func TestCreateAccessKeyIsSentOnce(t *testing.T) {
	l, server := strictLife(t, iam.User)
	for name, fault := range map[string]*strictiam.Fault{"cut": strictiam.Cut(), "failed": strictiam.ServiceFailure(), "throttled": strictiam.Throttling()} {
		server.AddUsers(name)
		undo := server.After(func(c strictiam.Call) *strictiam.Fault { return map[bool]*strictiam.Fault{true: fault}[c.IsWrite()] })
		_, _, err := l.api().CreateAccessKey(t.Context(), name)
		undo()
		l.refused(err, providers.ErrUnavailable, "")
		if user, _ := server.User(name); len(user.Keys) != 1 {
			t.Errorf("a %s call made %d keys", name, len(user.Keys))
		}
	}
	_, _, err := l.api().CreateAccessKey(t.Context(), "nobody")
	l.refused(err, providers.ErrNotFound, `"nobody" does not exist`)
}

func TestTryingAKey(t *testing.T) {
	l, server := strictLife(t, iam.User)
	l.conn.Spec.AWS.RoleARN = server.AddRole("operator", strictiam.Trust{})
	l.principals = l.connect()
	good, inactive := server.AddAccessKey("old"), server.AddAccessKey("old")
	server.DeactivateAccessKey(inactive.ID)
	server.AddUsers(l.Name)
	server.LateKeys(time.Hour)
	id, secret, err := l.api().CreateAccessKey(t.Context(), l.Name)
	l.h.Must(err)
	mistyped, late := strictiam.AccessKey{ID: good.ID, Secret: "other"}, strictiam.AccessKey{ID: id, Secret: secret}
	for i, key := range []strictiam.AccessKey{mistyped, good, mistyped, inactive, late, {}} {
		if ok, err := l.api().TryAccessKey(t.Context(), key.ID, key.Secret); err != nil || ok != (key == good) || ok != server.Accepts(key.ID, key.Secret) {
			t.Errorf("trying key %d gave %t, %v", i, ok, err)
		}
	}
	for id, want := range map[string]bool{good.ID: true, inactive.ID: false, "KEYTHATNOBODYHASMADE": false} {
		if used, err := l.api().AccessKeyLastUsed(t.Context(), id); err != nil || used.IsZero() == want {
			t.Errorf("key %s was last used at %v, %v", id, used, err)
		}
	}
	server.Before(func(strictiam.Call) *strictiam.Fault { return strictiam.ServiceFailure() })
	_, err = l.api().TryAccessKey(t.Context(), good.ID, good.Secret)
	l.refused(err, providers.ErrUnavailable, "")
}

func TestTheClientKnowsItsOwnUserAndRole(t *testing.T) {
	l, server := strictLife(t, iam.User)
	server.PutUser(strictiam.Principal{Name: "Operator", Path: "/system/user/"})
	key := server.AddAccessKey("operator")
	l.conn.Credentials = map[string]string{"AWS_ACCESS_KEY_ID": key.ID, "AWS_SECRET_ACCESS_KEY": key.Secret}
	user := iam.Principal{Kind: iam.User, Name: "Operator"}
	for role, want := range map[string][]iam.Principal{
		"": {user},
		server.AddRole("deep/path/manager", strictiam.Trust{}): {{Kind: iam.Role, Name: "manager"}, user},
	} {
		l.conn.Spec.AWS.RoleARN = role
		client := l.connect().api()
		for range 2 {
			server.ResetCalls()
			if got, err := client.Self(t.Context()); err != nil || !slices.Equal(got, want) {
				t.Errorf("with roleARN %q it is %v, %v", role, got, err)
			}
		}
		if calls := server.Calls(); len(calls) > 0 {
			t.Errorf("asking again sent %v", calls)
		}
	}
}

func TestWhatDriftChecksSend(t *testing.T) {
	l, server := strictLife(t, iam.User)
	const each = 20
	for i := range each {
		name := fmt.Sprint("p", i)
		server.PutGroup(strictiam.Group{Name: name, Members: []string{name}})
		server.PutRole(strictiam.Principal{Name: name})
	}
	principal := func(kind iam.PrincipalKind, keys bool) func(string) (bool, error) {
		return func(name string) (bool, error) {
			state, err := l.Observe(t.Context(), iam.PrincipalRef{Principal: iam.Principal{Kind: kind, Name: name}, Keys: keys, MaxAge: time.Hour})
			return state.Exists(), err
		}
	}
	check := func(what string, read func(string) (bool, error), want map[string]int) {
		for i := range each {
			if found, err := read(fmt.Sprint("P", i)); !found {
				t.Fatalf("%s: one is missing: %v", what, err)
			}
		}
		if diff := cmp.Diff(want, sent(server)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", what, diff)
		}
	}
	check("groups", func(name string) (bool, error) {
		state, err := l.Provider.Observe(t.Context(), iam.Ref{Group: name, Policies: true, MaxAge: time.Hour})
		return state.Exists(), err
	}, map[string]int{"UserGroup snapshot": 1})
	check("users", principal(iam.User, false), map[string]int{"User snapshot": 1})
	check("users with keys", principal(iam.User, true), map[string]int{"ListAccessKeys": each})
	check("roles", principal(iam.Role, false), map[string]int{"Role snapshot": 1, "GetRole": each})

	server.DeleteRole("p0")
	if found, err := principal(iam.Role, false)("p0"); found || err != nil {
		t.Errorf("a role that went after the snapshot: %t, %v", found, err)
	}
	server.ResetCalls()
	server.Deny("GetAccountAuthorizationDetails")
	l.principals = l.connect()
	check("without the right to a snapshot", principal(iam.User, false),
		map[string]int{"User snapshot": 1, "GetUser": each, "ListAttachedUserPolicies": each, "ListUserPolicies": each})
}

func TestWhatKeepsAPrincipalFromDeletion(t *testing.T) {
	l, server := strictLife(t, iam.User)
	server.ShortPages(1)
	for want, seed := range map[string]strictiam.Principal{
		"a login profile": {LoginProfile: true}, "an MFA device": {MFADevice: true}, "a signing certificate": {SigningCertificate: true},
		"an SSH public key": {SSHPublicKey: true}, "": {ServiceCredential: true},
	} {
		seed.Name = l.Name
		server.PutUser(seed)
		if got := strings.Join(l.read().Attachments, ","); got != want {
			t.Errorf("found %q, want %q", got, want)
		}
		l.refused(l.try(iam.DeletePrincipal{}), providers.ErrConflict, "service-specific")
	}
	server.PutUser(strictiam.Principal{Name: l.Name})
	server.PutGroup(strictiam.Group{Name: "Team", Members: []string{l.Name}})
	if got := l.read().Groups; !slices.Equal(got, []string{"Team"}) {
		t.Errorf("it is in %q", got)
	}
	l.refused(l.try(iam.DeletePrincipal{}), providers.ErrConflict, "groups")
	server.DeleteGroup("Team")
	server.AddAccessKey(l.Name)
	l.refused(l.try(iam.DeletePrincipal{}), providers.ErrConflict, "access keys")

	l.Kind = iam.Role
	server.PutRole(strictiam.Principal{Name: l.Name, InstanceProfiles: []string{"a", "b"}})
	if got := l.read().Attachments; !slices.Equal(got, []string{`instance profile "a"`, `instance profile "b"`}) {
		t.Errorf("found %q", got)
	}
	l.refused(l.try(iam.DeletePrincipal{}), providers.ErrConflict, "instance profile")
}

func TestQuotasOfPrincipalsAreNamed(t *testing.T) {
	l, server := strictLife(t, iam.Role)
	longTrust := strings.Replace(trustsEC2, `"Effect"`, `"Sid":"`+strings.Repeat("x", 2048)+`","Effect"`, 1)
	l.refused(l.try(iam.CreatePrincipal{TrustPolicy: longTrust}), providers.ErrQuota, "2,048 characters")
	l.refused(l.try(iam.CreatePrincipal{TrustPolicy: trustsEC2, Boundary: "arn:aws:iam::aws:policy/None"}), providers.ErrNotFound, "permissions boundary")
	many := tags{}
	for i := range 50 {
		many[fmt.Sprint("key", i)] = ""
	}
	l.apply(iam.CreatePrincipal{TrustPolicy: trustsEC2, Tags: many}, iam.SetTags{Tags: tags{"KEY0": "another case takes no room"}})
	l.refused(l.try(iam.SetTags{Tags: tags{"more": ""}}), providers.ErrQuota, "50 tags")
	l.refused(l.try(iam.SetTrustPolicy{Document: longTrust}), providers.ErrQuota, "2,048 characters")
	l.refused(l.try(iam.SetTrustPolicy{Document: readsBucket}), providers.ErrInvalid, "trust policy")
	l.refused(l.try(iam.PutPrincipalPolicy{Name: "long", Document: strings.Replace(readsBucket, "b/", strings.Repeat("b", 10240), 1)}), providers.ErrQuota, "10,240")
	for i := range 10 {
		l.apply(iam.AttachPrincipalPolicy{ARN: server.AddPolicy(fmt.Sprint("p", i))})
	}
	l.refused(l.try(iam.AttachPrincipalPolicy{ARN: server.AddPolicy("more")}), providers.ErrQuota, "managed policies")
	server.PrincipalQuotas(0, 0)
	l.Kind = iam.User
	l.refused(l.try(iam.CreatePrincipal{}), providers.ErrQuota, "quota of users")
}

func TestAPolicyThatGoesMidwayIsNoMissingUser(t *testing.T) {
	l, server := strictLife(t, iam.User)
	server.PutUser(strictiam.Principal{Name: l.Name, InlinePolicies: tags{"read": readsBucket}})
	server.Before(func(c strictiam.Call) *strictiam.Fault {
		if c.Action == "GetUserPolicy" {
			server.EditUser(l.Name, func(p *strictiam.Principal) { p.InlinePolicies = nil })
		}
		return nil
	})
	if got := l.read(); !got.Exists() || len(got.InlinePolicies) > 0 {
		t.Errorf("read %+v", got)
	}
}

func TestANewUserIsKnownBeforeReadsFindIt(t *testing.T) {
	l, server := strictLife(t, iam.User)
	finder, member := l.Provider.(iam.Finder), iam.AddMember{Group: "team", User: l.Name}
	l.refused(finder.Find(t.Context(), member), providers.ErrNotFound, l.Name)
	server.StaleReads(time.Hour)
	var made iam.PrincipalState
	l.apply(iam.CreatePrincipal{Result: &made})
	if stored, _ := server.User(l.Name); l.read().Exists() || made.ID != stored.ID {
		t.Errorf("made %+v of %+v, and read %+v", made, stored, l.read())
	}
	l.h.Must(finder.Find(t.Context(), member))
}
