package group

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
)

func TestPlansForARevokedGroup(t *testing.T) {
	for why, c := range map[string]struct {
		edit func(*observedGroup)
		want []string
	}{
		"only what Credkeel added goes":  {func(*observedGroup) {}, []string{"remove member a from g", "detach policy p"}},
		"another's claim keeps a member": {func(g *observedGroup) { g.record.Claims[joiner] = namesOf("a") }, []string{"detach policy p"}},
		"its own claim is still a change": {
			func(g *observedGroup) { g.record.Claims[joiner], g.record.Added.Policies = namesOf("a"), nil }, []string{"withdraw its claim in group g"},
		},
		"an expired claim keeps nobody":         {func(g *observedGroup) { g.record.Claims[joiner], g.expired = namesOf("a"), []record.Object{joiner} }, []string{"remove member a from g", "detach policy p"}},
		"one yet to be recorded is waited for":  {func(g *observedGroup) { g.pending = namesOf("a") }, []string{"detach policy p", "BackendUnavailable"}},
		"a group that replaced it is untouched": {edit: func(g *observedGroup) { g.state.ID = "2" }},
	} {
		g := at("g", "1", mine, "a", "by-hand")
		g.state.Policies, g.record.Claims = []string{"p", "q"}, claims{me: namesOf("a", "by-hand")}
		g.record.Added.Members, g.record.Added.Policies = namesOf("a"), namesOf("p")
		c.edit(g)
		o := &observation{want: desired{self: me, leaving: true, ends: true}, goal: groupEnd{}, former: []*observedGroup{g}}
		if diff := cmp.Diff(c.want, planned(t, o)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", why, diff)
		}
	}
}

func TestWhatARemovalLimitCounts(t *testing.T) {
	for why, c := range map[string]struct {
		want   desired
		goal   goal
		counts []string
	}{
		"a deleted Group, once": {desired{self: me, limited: true}, groupDeletion{}, []string{`IAM group "g"`}},
		"a revoked Group, once": {desired{self: me, limited: true}, groupEnd{}, []string{`IAM group "g"`}},
		"a revoked Membership":  {desired{self: joiner, limited: true}, membershipSync{}, []string{`member "b" of IAM group "g"`}},
		"but no expired one":    {desired{self: joiner}, membershipSync{}, []string{""}},
	} {
		g := at("g", "1", mine, "a", "b", "c")
		g.record.Added.Members, g.record.Claims = namesOf("a", "b", "c"), claims{me: namesOf("a", "c"), joiner: namesOf("b")}
		plan, err := (&observation{want: c.want, goal: c.goal, former: []*observedGroup{g}}).Plan(noon)
		var counts []string
		for _, step := range plan.Steps {
			if !step.Quiet {
				counts = append(counts, step.Removes)
			}
		}
		if diff := cmp.Diff(c.counts, slices.Compact(counts)); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", why, err, diff)
		}
	}
}

func TestWhatAWithdrawalLeaves(t *testing.T) {
	r := at("g", "1", mine).record
	r.Added.Members, r.Claims = namesOf("a", "b"), claims{me: namesOf("a"), joiner: namesOf("a", "b", "there-first")}
	for self, want := range map[record.Object][]string{me: {`IAM group "g"`}, joiner: {`member "b" of IAM group "g"`}} {
		if plan, _ := (withdrawal{self: self, records: []record.Record{r}}).Plan(noon); !slices.Equal(plan.Leaves, want) {
			t.Errorf("%s leaves %q, want %q", self, plan.Leaves, want)
		}
	}
}
