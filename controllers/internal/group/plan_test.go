package group

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

type (
	spec   = iamv1alpha1.GroupSpec
	inline = map[string]iamv1alpha1.PolicyDocument
	claims = map[record.Object]record.Names
)

var (
	me      = record.Object{Kind: kindGroup, Namespace: "shop", Name: "me"}
	rival   = record.Object{Kind: kindGroup, Namespace: "shop", Name: "rival"}
	joiner  = record.Object{Kind: kindMembership, Namespace: "shop", Name: "joiner"}
	noon    = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	namesOf = record.NamesOf
)

func wishOf(t interface{ Fatal(...any) }, s spec) wish {
	group := &iamv1alpha1.Group{Spec: s}
	group.Namespace, group.Name = me.Namespace, me.Name
	w, err := groupWish(group)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func texts[T fmt.Stringer](changes ...T) []string {
	var all []string
	for _, change := range changes {
		all = append(all, strings.ReplaceAll(change.String(), `"`, ""))
	}
	return all
}

func visible(plan loop.OldPlan) []string {
	var changes []loop.Change
	for _, step := range plan.Steps {
		if !step.Quiet {
			changes = append(changes, step.Change)
		}
	}
	return texts(changes...)
}

func TestDiffContents(t *testing.T) {
	additive := iamv1alpha1.MembershipPolicyAdditive
	for why, c := range map[string]struct {
		spec              spec
		members, attached []string
		documents         map[string]string
		added             record.Added
		claims            claims
		pending, blocked  record.Names
		gone              []record.Object
		want              []string
	}{
		"names compare in any case": {spec: spec{Users: []string{"ALICE", "alice"}}, members: []string{"Alice"}},
		"removals go first, in IAM's spelling": {
			spec: spec{Users: []string{"a"}, Policies: []string{"p"}}, members: []string{"Z"}, attached: []string{"q"},
			want: []string{"remove member Z from g", "detach policy q", "add member a to g", "attach policy p"},
		},
		"empty lists mean none": {
			spec:    spec{Users: []string{}, Policies: []string{}, InlinePolicies: inline{}},
			members: []string{"a"}, attached: []string{"p"}, documents: map[string]string{"i": "{}"},
			want: []string{"remove member a from g", "detach policy p", "delete inline policy i"},
		},
		"absent lists withdraw only what was added": {
			members: []string{"a", "b"}, attached: []string{"p", "q"}, documents: map[string]string{"i": "{}", "j": "{}"},
			added: record.Added{Members: namesOf("a"), Policies: namesOf("p"), InlinePolicies: namesOf("i")},
			want:  []string{"remove member a from g", "detach policy p", "delete inline policy i"},
		},
		"Additive spares members added by hand": {
			spec: spec{Users: []string{}, MembershipPolicy: additive}, members: []string{"a"}, claims: claims{me: namesOf("a")},
		},
		"an added member is removed even if a stale read lacks it": {
			added: record.Added{Members: namesOf("a")}, want: []string{"remove member a from g"},
		},
		"what was added to an earlier group is void": {
			members: []string{"a"}, added: record.Added{GroupID: "earlier", Members: namesOf("a")},
		},
		"another's recorded claim keeps a member": {spec: spec{Users: []string{}}, members: []string{"a"}, claims: claims{joiner: namesOf("a")}},
		"so does one yet to be recorded":          {spec: spec{Users: []string{}}, members: []string{"a"}, pending: namesOf("a")},
		"but not that of a vanished object": {
			spec: spec{Users: []string{}}, members: []string{"a"}, claims: claims{joiner: namesOf("a")}, gone: []record.Object{joiner},
			want: []string{"remove member a from g"},
		},
		"a block beats every claim": {
			spec: spec{Users: []string{"a", "b"}}, members: []string{"A", "c"}, claims: claims{joiner: namesOf("a", "c")}, blocked: namesOf("a", "b", "c"),
			want: []string{"remove member A from g", "remove member c from g"},
		},
		"documents compare by meaning": {
			spec: spec{InlinePolicies: inline{"I": `{"a": ["x"]}`}}, documents: map[string]string{"i": `{"a":"x"}`},
		},
		"a document shrinks before another grows": {
			spec: spec{InlinePolicies: inline{"a": `{"k":"long"}`, "z": `{}`}}, documents: map[string]string{"a": `{}`, "z": `{"k":"long"}`},
			want: []string{"put inline policy z", "put inline policy a"},
		},
	} {
		if c.added.GroupID == "" {
			c.added.GroupID = "id"
		}
		d := diffContents(&site{
			name: "g", record: record.Record{Claims: c.claims, Added: c.added}, pending: c.pending, gone: c.gone,
			state: iam.State{Group: iam.Group{ID: "id"}, Members: byFold(c.members), Policies: c.attached, InlinePolicies: c.documents},
		}, wishOf(t, c.spec), c.blocked)
		if diff := cmp.Diff(c.want, texts(slices.Concat(d.remove, d.add)...)); diff != "" {
			t.Errorf("%s: %s", why, diff)
		}
	}
}

// at returns a site with a group made at noon, or with none if id is empty.
func at(name, id string, owner record.Owner) *site {
	s := &site{name: name, record: record.Record{Group: name, Owner: owner, Added: record.Added{GroupID: owner.GroupID}}}
	if id != "" {
		s.state.Group = iam.Group{Name: name, Path: "/", ID: id, Created: noon}
	}
	return s
}

func TestDiffOwnership(t *testing.T) {
	var nobody record.Owner
	mine, theirs := record.Owner{Object: me, GroupID: "1"}, record.Owner{Object: rival, GroupID: "1"}
	intent := func(since time.Time) record.Owner { return record.Owner{Object: me, Creating: true, Since: since} }
	orphan, furnished := at("g", "1", theirs), at("g", "1", intent(noon))
	orphan.ownerGone, furnished.state.Policies = true, []string{"p"}

	for why, c := range map[string]struct {
		target *site
		former []*site
		adopt  bool
		want   string
	}{
		"a free name":                         {target: at("g", "", nobody), want: "create group g"},
		"its own group":                       {target: at("g", "1", mine)},
		"its own group, deleted by hand":      {target: at("g", "", mine), want: "create group g"},
		"its own group, replaced by hand":     {target: at("g", "2", mine), want: "Conflict"},
		"someone's group":                     {target: at("g", "1", nobody), want: "Conflict"},
		"someone's group, with adopt":         {target: at("g", "1", nobody), adopt: true, want: "adopt group g"},
		"another object's, even with adopt":   {target: at("g", "1", theirs), adopt: true, want: "Conflict"},
		"a name that another is creating":     {target: at("g", "", theirs), want: "Conflict"},
		"a vanished object's, with adopt":     {target: orphan, adopt: true, want: "adopt group g"},
		"killed right after creating":         {target: at("g", "1", intent(noon))},
		"made long after the intent":          {target: at("g", "1", intent(noon.Add(-time.Hour))), want: "Conflict"},
		"given policies since the intent":     {target: furnished, want: "Conflict"},
		"a new name":                          {target: at("g", "", nobody), former: []*site{at("old", "1", mine)}, want: "rename group old to /g"},
		"a new name that is taken":            {target: at("g", "2", nobody), former: []*site{at("old", "1", mine)}, adopt: true, want: "Conflict"},
		"renamed already":                     {target: at("g", "1", nobody), former: []*site{at("old", "", mine)}},
		"seen under both names":               {target: at("g", "1", mine), former: []*site{at("old", "1", mine)}, want: "BackendUnavailable"},
		"a new name for a replaced group":     {target: at("g", "", nobody), former: []*site{at("old", "2", mine)}, want: "create group g"},
		"a new name for one not yet readable": {target: at("g", "", nobody), former: []*site{at("old", "", intent(noon))}, want: "BackendUnavailable"},
	} {
		tenure, err := diffOwnership(wishOf(t, spec{Name: "g", Adopt: c.adopt}), c.target, c.former, noon)
		got := strings.Join(visible(tenure.plan), ", ")
		if err != nil {
			got = failure.Reason(err)
		}
		if got != c.want {
			t.Errorf("%s: got %q (%v), want %q", why, got, err, c.want)
		}
	}
}

func TestDiffDeletion(t *testing.T) {
	created, adopted := record.Owner{Object: me, GroupID: "1"}, record.Owner{Object: me, GroupID: "1", Adopted: true}
	deletes := []string{"remove member a from g", "detach policy p", "delete group g"}
	for why, c := range map[string]struct {
		site   *site
		policy corev1alpha1.DeletionPolicy
		want   []string
	}{
		"created":              {site: at("g", "1", created), want: deletes},
		"created, with Retain": {site: at("g", "1", created), policy: corev1alpha1.DeletionPolicyRetain},
		"adopted":              {site: at("g", "1", adopted)},
		"adopted, with Delete": {site: at("g", "1", adopted), policy: corev1alpha1.DeletionPolicyDelete, want: deletes},
		"replaced":             {site: at("g", "2", created)},
		"another object's":     {site: at("g", "1", record.Owner{Object: rival, GroupID: "1"})},
	} {
		c.site.state.Members, c.site.state.Policies = byFold([]string{"a"}), []string{"p"}
		plan, err := diffDeletion(me, c.policy, []*site{c.site}, noon)
		if diff := cmp.Diff(c.want, visible(plan)); err != nil || diff != "" {
			t.Errorf("%s: %v %s", why, err, diff)
		}
	}
}

func TestOneDiffConvergesAndSparesClaimedMembers(t *testing.T) {
	users := rapid.SliceOfN(rapid.StringMatching(`[a-dA-D]`), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		wished, theirs, blocked := users.Draw(t, "wished"), namesOf(users.Draw(t, "theirs")...), namesOf(users.Draw(t, "blocked")...)
		exclusive := rapid.Bool().Draw(t, "exclusive")
		w := wishOf(t, spec{Users: wished})
		w.exclusive = exclusive
		s := at("g", "1", record.Owner{Object: me, GroupID: "1"})
		s.state.Members = byFold(users.Draw(t, "members"))
		s.record.Claims, s.record.Added.Members = claims{joiner: theirs}, namesOf(users.Draw(t, "added")...)

		want := record.Names{}
		for user := range namesOf(slices.Concat(wished, sortedKeys(s.state.Members))...) {
			byHand := !exclusive && !s.record.Added.Members.Has(user)
			if !blocked.Has(user) && (namesOf(wished...).Has(user) || theirs.Has(user) || byHand) {
				want.Add(user)
			}
		}

		e := newEdit(s, w, diffContents(s, w, blocked))
		changes := slices.Concat(e.remove, e.add)
		for _, change := range changes {
			e.outcomes[change] = made
		}
		after := &site{name: "g", record: e.recorded(false)}
		after.state, _ = replay(s.state, changes...)
		if diff := cmp.Diff(want, namesOf(sortedKeys(after.state.Members)...)); diff != "" {
			t.Fatal(diff)
		}
		if again := newEdit(after, w, diffContents(after, w, blocked)); again.changesRecord() {
			t.Fatalf("a second diff is not empty: %+v", again.difference)
		}
	})
}
