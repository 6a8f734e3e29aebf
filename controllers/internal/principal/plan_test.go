package principal

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/iam"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// The second grant has the wider boundary, and so allows no inline policy.
const grants = `
grants:
- namespaces: [shop]
  groups: {join: [readers], members: ["shop.*"]}
  iamUsers: {names: ["{namespace}.*"], paths: [/teams/], tags: {Team: ["{namespace}"]}, policies: [read, write], inlinePolicies: true, permissionsBoundary: "tight-{namespace}", adopt: true}
  iamRoles: {names: ["{namespace}.*"], paths: [/teams/], inlinePolicies: true}
- namespaces: [shop]
  iamUsers: {names: ["{namespace}.*"], policies: [billing], permissionsBoundary: wide}
`

// target is the user shop.app, as the first grant leaves an empty spec.
func target(t *testing.T, spec string) Target {
	t.Helper()
	var shared corev1alpha1.Backend
	at := Target{
		Principal: iam.Principal{Kind: iam.User, Name: "shop.app"}, Spec: &iamv1alpha1.PrincipalSpec{},
		Owner: ownertag.Owner{Cluster: "here", Predecessor: "old", Namespace: "shop", Name: "app"}, Record: Record{Boundary: "tight-shop"},
	}
	for text, into := range map[string]any{grants: &shared.Spec, spec: at.Spec} {
		if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	at.Backend = &backend.Binding{Grants: grant.For(&shared, "shop", nil)}
	at.Have = iam.PrincipalState{Name: "shop.app", ID: "id", Path: "/", Boundary: "tight-shop", Tags: at.OwnerTag(false)}
	return at
}

func unowned(at *Target) {
	at.Have.Tags, at.Have.Boundary, at.Record = map[string]string{}, "", Record{}
}

func check(t *testing.T, plan loop.Plan, err error, steps []string, refusal string) {
	t.Helper()
	if diff := cmp.Diff(steps, plan.Changes()); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
	if err == nil {
		err = plan.Unmet
	}
	reason, text, _ := strings.Cut(refusal, ": ")
	if (err == nil) != (refusal == "") || err != nil && (failure.Reason(err) != reason || !strings.Contains(err.Error(), text)) {
		t.Errorf("error = %v, want %q", err, refusal)
	}
}

func TestPlan(t *testing.T) {
	inline := map[string]string{"Own": `{"a": ["b"]}`}
	for name, tc := range map[string]struct {
		spec    string
		session time.Duration
		edit    func(*Target)
		steps   []string
		refusal string
	}{
		"nothing to do": {spec: `{tags: {team: shop}, inlinePolicies: {own: '{"a":"b"}'}}`, edit: func(at *Target) { at.Have.Tags["TEAM"], at.Have.InlinePolicies = "shop", inline }},
		"the boundary and the tags are in the creation": {
			spec: `{tags: {team: shop}, policies: [read]}`, edit: func(at *Target) { at.Have = iam.PrincipalState{} },
			steps: []string{`create IAM user "shop.app" with the permissions boundary "tight-shop"`, `attach policy "read"`},
		},
		"a boundary is repaired first, and removals go before additions": {
			spec: `{path: teams, tags: {team: shop}, policies: [read]}`,
			edit: func(at *Target) {
				at.Have.Boundary, at.Have.Policies, at.Have.Tags["x"] = "wide", []string{"admin"}, "y"
			},
			steps: []string{
				`set the permissions boundary "tight-shop"`, `remove tag "x"`, `detach policy "admin"`,
				`move IAM user "shop.app" to "/teams/"`, `set tag "team" to "shop"`, `attach policy "read"`,
			},
		},
		"dropped lists withdraw only what Credkeel added": {
			edit: func(at *Target) {
				at.Have.Policies, at.Have.Tags["Team"], at.Have.Tags["x"] = []string{"admin", "read"}, "shop", "y"
				at.Record.Policies, at.Record.Tags = []string{"read"}, []string{"team"}
			},
			steps: []string{`remove tag "team"`, `detach policy "read"`},
		},
		"a wider boundary comes only once the inline policy has gone": {
			spec: `{policies: [billing]}`, edit: func(at *Target) { at.Have.InlinePolicies, at.Record.InlinePolicies = inline, []string{"own"} },
			steps: []string{`delete inline policy "Own"`, `set the permissions boundary "wide"`, `attach policy "billing"`},
		},
		"and never while one stays": {
			spec: `{policies: [billing]}`, edit: func(at *Target) { at.Have.InlinePolicies = inline }, refusal: "Denied: counting what",
		},
		"nor when the record is lost": {
			spec: `{policies: [billing]}`, edit: func(at *Target) { at.Have.InlinePolicies, at.Record = inline, Record{} }, refusal: "Denied: counting what",
		},
		"nor sooner because the read shows a third boundary": {
			spec: `{policies: [billing]}`,
			edit: func(at *Target) {
				at.Have.Boundary, at.Have.InlinePolicies, at.Record.InlinePolicies = "stale", inline, []string{"own"}
			},
			steps: []string{`delete inline policy "Own"`, `set the permissions boundary "wide"`, `attach policy "billing"`},
		},
		"a path that an adopted one keeps needs the same grant": {
			spec: `{policies: [billing]}`, edit: func(at *Target) { at.Have.Path, at.Have.Tags = "/teams/", at.OwnerTag(true) }, refusal: "Denied: one grant must cover",
		},
		"inline policies need a boundary": {
			spec: `{inlinePolicies: {own: "{}"}}`, edit: func(at *Target) { at.Kind = iam.Role }, refusal: "Denied: without a permissionsBoundary",
		},
		"a tag's value needs the grant":   {spec: `{tags: {tEAM: billing}}`, refusal: `Denied: tag "tEAM=billing"`},
		"two spellings of one tag":        {spec: `{tags: {team: shop, Team: shop}}`, refusal: "InvalidSpec: one key"},
		"the ownership tag is refused":    {spec: "{tags: {\"Cred\u212Aeel:owner\": x}}", refusal: "InvalidSpec: reserved"},
		"flags allow none":                {edit: func(at *Target) { at.Backend.Grants = grant.ForFlags() }, refusal: "Denied: allows no iamUsers"},
		"a default name that is too long": {edit: func(at *Target) { at.Name += strings.Repeat("x", 60) }, refusal: "InvalidSpec: 64 characters"},
		"a role stays where it is":        {spec: `{path: /teams/}`, edit: func(at *Target) { at.Kind = iam.Role }, refusal: "InvalidSpec: cannot move a role"},
		"a role's sessions need the grant": {
			session: 2 * time.Hour, edit: func(at *Target) { at.Kind = iam.Role }, refusal: "Denied: a session of 2h0m0s (the most is 1h0m0s)",
		},

		"one without a tag is not taken": {edit: unowned, refusal: "Conflict: set spec.adopt"},
		"nor another object's": {
			spec: `{adopt: true}`, edit: func(at *Target) { at.Owner.Name = "other" }, refusal: "Conflict: another object",
		},
		"nor another cluster's": {edit: func(at *Target) { at.Owner.Cluster = "there" }, refusal: `Conflict: cluster "here"`},
		"the predecessor's is taken over": {
			edit: func(at *Target) { at.Owner.Cluster, at.Owner.Predecessor = "next", "here" }, steps: []string{`take over IAM user "shop.app"`},
		},
		"an adopted one is bounded before it is given anything": {
			spec: `{adopt: true, policies: [read]}`, edit: func(at *Target) { unowned(at); at.Have.Groups = []string{"Readers"} },
			steps: []string{`adopt IAM user "shop.app"`, `set the permissions boundary "tight-shop"`, `attach policy "read"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			at := target(t, tc.spec)
			if tc.edit != nil {
				tc.edit(&at)
			}
			var plan loop.Plan
			task, err := NewTask(at)
			if task.Session = tc.session; err == nil {
				plan, err = task.Plan(noon, Own{})
			}
			check(t, plan, err, tc.steps, tc.refusal)
		})
	}
}

// The user may have the wide boundary of a moment ago, though the read shows the tight one.
func TestNoPolicyIsGivenOnTheWordOfARead(t *testing.T) {
	for _, recorded := range []string{"wide", "tight-shop"} {
		at := target(t, `{inlinePolicies: {own: "{}"}}`)
		at.Record.Boundary = recorded
		task, _ := NewTask(at)
		plan, err := task.Plan(noon, Own{})
		check(t, plan, err, []string{`put inline policy "own"`}, "")
		if !slices.ContainsFunc(plan.Steps[:len(plan.Steps)-1], func(step *loop.Step) bool { return step.Text == `set the permissions boundary "tight-shop"` }) {
			t.Errorf("with %q on record, the boundary is not set before the policy is put", recorded)
		}
	}
}

func TestWhatAnAdoptedUserHoldsMustFit(t *testing.T) {
	for excess, held := range map[string]iam.PrincipalState{
		`policy "admin"`:              {Policies: []string{"admin"}},
		`membership of group "staff"`: {Groups: []string{"readers", "staff"}},
		`tag "team=billing"`:          {Tags: map[string]string{"team": "billing"}},
		`path "/admins/"`:             {Path: "/admins/"},
		"having an access key":        {AccessKeys: []iam.AccessKey{{ID: "a"}}},
		"having a login profile":      {Attachments: []string{"a login profile"}},
	} {
		t.Run(excess, func(t *testing.T) {
			at := target(t, `{adopt: true, policies: [], tags: {team: shop}}`)
			at.Have, at.Record = held, Record{}
			at.Have.ID = "id"
			task, _ := NewTask(at)
			plan, err := task.Plan(noon, Own{})
			check(t, plan, err, nil, "Denied: "+excess)
		})
	}
}

func TestTeardown(t *testing.T) {
	adopted := func(at *Target) { maps.Copy(at.Have.Tags, at.OwnerTag(true)) }
	release := []string{`release IAM user "shop.app"`}
	for name, tc := range map[string]struct {
		spec    string
		edit    func(*Target)
		steps   []string
		refusal string
	}{
		"in IAM's order": {
			edit: func(at *Target) {
				at.Have.Groups, at.Have.Policies, at.Have.InlinePolicies = []string{"g"}, []string{"p"}, map[string]string{"i": "{}"}
			},
			steps: []string{"end", `remove member "shop.app" from "g"`, `detach policy "p"`, `delete inline policy "i"`, `delete IAM user "shop.app"`},
		},
		"access ends even if the deletion is blocked": {
			edit:  func(at *Target) { at.Have.Policies, at.Have.Attachments = []string{"p"}, []string{"a login profile"} },
			steps: []string{"end"}, refusal: "Conflict: has a login profile",
		},
		"Retain":                       {spec: `{deletionPolicy: Retain}`, edit: func(*Target) {}, steps: release},
		"an adopted one stays":         {edit: adopted, steps: release},
		"unless it is to go":           {spec: `{deletionPolicy: Delete}`, edit: adopted, steps: []string{"end", `delete IAM user "shop.app"`}},
		"the operator's own stays":     {edit: func(at *Target) { at.IsOperator = true }, steps: release},
		"somebody else's is untouched": {edit: unowned},
		"a read may lack a young one": {
			edit: func(at *Target) { at.Have, at.Record.Claimed = iam.PrincipalState{}, noon.Add(-time.Second) }, refusal: "Drifted: moments ago",
		},
	} {
		t.Run(name, func(t *testing.T) {
			at := target(t, tc.spec)
			tc.edit(&at)
			check(t, Teardown{Target: at}.Plan(noon, []loop.Step{{Text: "end"}}, nil), nil, tc.steps, tc.refusal)
		})
	}
}
