package cli

import (
	"net/http"
	"testing"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// withAccount gives the shell an account's keys and endpoint.
func (s *shell) withAccount(iam *strictiam.Server) *shell {
	s.env = append(s.env, "AWS_ENDPOINT_URL="+iam.URL, "AWS_ACCESS_KEY_ID="+strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+strictiam.SecretAccessKey)
	return s
}

func TestPlanReportsAMissingIAMUserOrPolicy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, iam := h.Namespace(), strictiam.Start(t)
	iam.AddUsers("alice", "bob")
	operator := h.Operator(harness.Controllers("group"), harness.Watch(ns), h.WithAWS(iam.URL))
	s := newShell(t, h, "$NS", ns, "$OWN", operator.Namespace, "$POLICY", iam.AddPolicy("reader")).withAccount(iam)
	const line = "plan -n $NS --operator-namespace $OWN --watch-namespaces $NS --aws.region us-east-1 --aws.qps 0 -f -"
	s.apply(object("Group", "devs, namespace: $NS", "{users: [alice]}"))
	group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(ns, "devs")}
	h.WaitReady(group)

	right := object("Group", "devs", "{users: [BOB], policies: ['$POLICY']}")
	wrong := object("Group", "devs", "{users: [alcie], policies: ['$POLICY-typo']}") +
		object("Group", "new", "{users: [bob, carol]}") + object("Membership", "dave", "{user: dave, groups: [$NS.new]}")
	missing := []string{
		`remove member "alice"`, `! NotFound: IAM user "alcie" does not exist`, `policy "$POLICY-typo" does not exist`,
		`! NotFound: IAM user "carol"`, `! NotFound: IAM user "dave"`, "3 errors",
	}
	s.pipe(right, line).want(2, "0 errors").without("not be checked")
	s.pipe(wrong, line).want(1, missing...)

	t.Log("without the snapshot, each user is looked up")
	iam.Deny("GetAccountAuthorizationDetails")
	s.pipe(right, line).want(2, "0 errors").without("not be checked")
	s.pipe(wrong, line).want(1, missing...)

	t.Log("a denial is not taken for absence")
	iam.Deny("GetUser", "GetPolicy")
	s.pipe(wrong, line).want(2, "could not be checked", "iam:GetUser", "iam:GetPolicy", "0 errors")

	t.Log("the operator looks nothing up, and shrinks at once")
	iam.ResetCalls()
	s.apply(object("Group", "devs, namespace: $NS", "{users: [alcie]}"))
	h.WaitReason(group, "NotFound")
	if held, _ := iam.Group(ns + ".devs"); len(held.Members) > 0 || len(iam.Calls("GetUser")) > 0 {
		t.Errorf("the members are %q, after %d look-ups", held.Members, len(iam.Calls("GetUser")))
	}

	t.Log("plan names the owner of a group, which status keeps from another namespace")
	other := h.Namespace()
	s.pipe(object("Group", "rival, namespace: "+other, "{name: $NS.devs}"), "plan --operator-namespace $OWN --watch-namespaces $NS,"+other+" --aws.region us-east-1 -f -").
		want(1, "belongs to Group $NS/devs")
}

// fenced sends whatever is not for loopback to a proxy that refuses it, and fails the test if anything was.
func (s *shell) fenced() *shell {
	fence := s.Proxy("http://127.0.0.1")
	fence.Fail(http.StatusForbidden, "")
	s.env = append(s.env, "HTTPS_PROXY="+fence.URL, "HTTP_PROXY="+fence.URL)
	s.t.Cleanup(func() {
		if fence.Count() > 0 {
			s.t.Errorf("%d requests were meant for another host", fence.Count())
		}
	})
	return s
}

func TestEachIdentityComesWithItsOwnSettings(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const line = "plan -n $NS --operator-namespace $OWN -f -"
	for name, c := range map[string]struct {
		flags, deployed, inShell string
		operators                bool
	}{
		"the user's, where the Deployment has no endpoint": {flags: " --own-identity"},
		"the user's, where it has another":                 {flags: " --own-identity", deployed: "{name: AWS_ENDPOINT_URL, value: '$THEIRS'}"},
		"the operator's, whatever the shell says":          {deployed: "{name: AWS_ENDPOINT_URL, value: '$THEIRS'}", inShell: "AWS_ENDPOINT_URL_STS", operators: true},
		"the operator's, for each service": {
			deployed: "{name: AWS_ENDPOINT_URL_STS, value: '$THEIRS'}, {name: AWS_ENDPOINT_URL_IAM, value: '$THEIRS'}", operators: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, mine, theirs := h.For(t), strictiam.Start(t), strictiam.Start(t)
			s := newShell(t, h, "$NS", h.Namespace(), "$OWN", h.Namespace(), "$THEIRS", theirs.URL).withAccount(mine).fenced()
			if c.inShell != "" {
				s.env = append(s.env, c.inShell+"="+mine.URL)
			}
			id, key := theirs.AddKey("operator")
			s.apply(deployment("--watch-namespaces=$NS, --aws.region=us-east-1",
				"{name: AWS_ACCESS_KEY_ID, value: '"+id+"'}, {name: AWS_SECRET_ACCESS_KEY, value: '"+key+"'}, "+c.deployed))

			s.pipe(object("Group", "devs", "{}"), line+c.flags).want(2, "create group")
			s.run("doctor --operator-namespace $OWN"+c.flags).want(1, "ok backend the aws backend given by flags")
			unused := theirs
			if c.operators {
				unused = mine
			}
			if calls := unused.Calls(); len(calls) > 0 {
				t.Errorf("the other identity's server got %+v", calls)
			}
		})
	}

	t.Run("the user's Vault", func(t *testing.T) {
		t.Parallel()
		h := h.For(t)
		ns, theirs := h.Namespace(), h.Proxy(h.Stack.Vault.URL)
		s := newShell(t, h, "$NS", ns, "$OWN", h.Namespace(), "$PATH", h.PutKV(ns, map[string]any{"a": "b"})).fenced()
		s.env = append(s.env, "VAULT_ADDR="+h.Stack.Vault.URL, "VAULT_TOKEN="+h.Stack.Vault.Token)
		s.apply(deployment("--watch-namespaces=$NS, --vault.auth-method=token", "{name: VAULT_ADDR, value: '"+theirs.URL+"'}"))
		s.pipe(object("SecretDefinition", "a", "{dataFrom: [{path: $PATH}]}"), line+" --own-identity").want(2, `create Secret "a"`)
		if theirs.Count() > 0 {
			t.Errorf("the shell's token went to the Deployment's address: %v", theirs.Requests())
		}
	})
}
