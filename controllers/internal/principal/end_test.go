package principal

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	deny = `deny everything to IAM user "shop.app"`
	lift = `stop denying everything to IAM user "shop.app"`
)

func denialAt(at time.Time) string { return fmt.Sprintf(`{"before":%q}`, at.Format(time.Kitchen)) }

// sized returns a document of which IAM counts so many characters.
func sized(characters int) string { return `{ "a": "` + strings.Repeat("é", characters-8) + `" }` }

func ended(at *Target) {
	at.Record.Ended.At = noon.Add(-time.Hour)
	at.denial = denialAt(at.Record.Ended.At)
}

func TestEnd(t *testing.T) {
	full := func(size int) func(*Target) {
		return func(at *Target) {
			at.Have.InlinePolicies, at.Record.InlinePolicies = map[string]string{"Own": sized(size), "other": sized(48)}, []string{"own"}
		}
	}
	room := 2000 - len(denialAt(noon))
	for name, tc := range map[string]struct {
		edit    func(*Target)
		closed  bool
		steps   []string
		refusal string
	}{
		"logins stop first":                      {edit: func(*Target) {}, steps: []string{"close", deny}},
		"an ended one is left alone":             {edit: ended, closed: true},
		"a kill before the denial is repaired":   {edit: func(at *Target) { ended(at); at.denial = "" }, closed: true, steps: []string{deny}},
		"one that was opened is denied anew":     {edit: ended, steps: []string{"close", deny}},
		"the denial just fits":                   {edit: full(room), steps: []string{"close", deny}},
		"Credkeel's inline policies make way":    {edit: full(room + 1), steps: []string{"close", `delete inline policy "Own" to make room`, deny}},
		"somebody else's is untouched":           {edit: unowned},
		"as is another object's":                 {edit: func(at *Target) { at.Owner.Name = "other" }},
		"and the operator's own":                 {edit: func(at *Target) { at.IsOperator = true }},
		"the predecessor's ends without a claim": {edit: func(at *Target) { at.Owner.Cluster, at.Owner.Predecessor = "next", "here" }, steps: []string{"close", deny}},
		"a read may lack a young one": {
			edit: func(at *Target) { at.Have, at.Record.Claimed = iam.PrincipalState{}, noon.Add(-time.Second) }, refusal: "Drifted: moments ago",
		},
	} {
		t.Run(name, func(t *testing.T) {
			at, closing := target(t, ""), Closing{Denial: denialAt}
			if tc.edit(&at); !tc.closed {
				closing.Steps = []loop.Step{{Text: "close"}}
			}
			for revoked, want := range map[bool]string{false: "", true: `IAM user "shop.app"`} {
				plan := Ending{Target: at, revoked: revoked}.Plan(noon, closing)
				check(t, plan, nil, tc.steps, tc.refusal)
				if len(tc.steps) == 0 && len(plan.Steps) > 0 {
					t.Errorf("an idle plan has the step %q", plan.Steps[0].Text)
				}
				if slices.ContainsFunc(plan.Steps, func(step *loop.Step) bool { return step.Removes != want }) {
					t.Errorf("revoked: %t, and not every step removes %q", revoked, want)
				}
			}
		})
	}
}

func TestAccessComesBackLast(t *testing.T) {
	for name, tc := range map[string]struct {
		spec    string
		edit    func(*Target)
		steps   []string
		refusal string
	}{
		"after all that the spec has dropped or changed": {
			spec: `{policies: [read], inlinePolicies: {own: '{"a":"b"}'}}`,
			edit: func(at *Target) {
				at.Have.Policies, at.Have.InlinePolicies = []string{"write"}, map[string]string{"own": "{}"}
			},
			steps: []string{"narrow", `detach policy "write"`, `attach policy "read"`, `put inline policy "own"`, lift, "reopen"},
		},
		"the denial goes sooner if its room is needed": {
			spec: `{inlinePolicies: {own: '` + sized(2048) + `'}}`, edit: func(*Target) {}, steps: []string{"narrow", lift, `put inline policy "own"`, "reopen"},
		},
		"a denial that no record explains is lifted too": {edit: func(at *Target) { at.Record.Ended = Ended{} }, steps: []string{"narrow", lift}},
		"no spec may use the denial's name":              {spec: `{inlinePolicies: {Credkeel-Access-Ended: "{}"}}`, edit: func(*Target) {}, refusal: "InvalidSpec: rename it"},
	} {
		t.Run(name, func(t *testing.T) {
			at := target(t, tc.spec)
			ended(&at)
			tc.edit(&at)
			var plan loop.Plan
			task, err := NewTask(at)
			if err == nil {
				plan, err = task.Plan(noon, Own{Narrow: []loop.Step{{Text: "narrow"}}, Reopen: []loop.Step{{Text: "reopen"}}})
			}
			check(t, plan, err, tc.steps, tc.refusal)
		})
	}
}

func TestWhatATeardownLeavesAndRemoves(t *testing.T) {
	user := []string{`IAM user "shop.app"`}
	for name, tc := range map[string]struct {
		spec                   string
		keepsMarks             bool
		steps, leaves, removes []string
	}{
		"the denial goes just before its user": {steps: []string{lift, `delete IAM user "shop.app"`, "delete the record"}, removes: user},
		"a retained one stays ended":           {spec: `{deletionPolicy: Retain}`, steps: []string{`release IAM user "shop.app"`, "delete the record"}, leaves: user},
		"and may keep its tag and its record":  {spec: `{deletionPolicy: Retain}`, keepsMarks: true, leaves: user},
	} {
		at := target(t, tc.spec)
		ended(&at)
		plan := Teardown{Target: at, keepsMarks: tc.keepsMarks}.Plan(noon, nil, nil)
		var steps, removes []string
		for _, step := range plan.Steps {
			if steps = append(steps, step.Text); step.Removes != "" {
				removes = append(removes, step.Removes)
			}
		}
		if diff := cmp.Diff([][]string{tc.steps, tc.leaves, tc.removes}, [][]string{steps, plan.Leaves, slices.Compact(removes)}); diff != "" {
			t.Errorf("%s: steps, leaves and removes (-want +got):\n%s", name, diff)
		}
	}
}
