package group

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/providers"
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

	nobody record.Owner
	mine   = record.Owner{Object: me, GroupID: "1"}
	theirs = record.Owner{Object: rival, GroupID: "1"}
)

func desiredBy(t interface{ Fatal(...any) }, s spec) desired {
	group := &iamv1alpha1.Group{Spec: s}
	group.Namespace, group.Name = me.Namespace, me.Name
	want, err := desiredByGroup(group)
	if err != nil {
		t.Fatal(err)
	}
	return want
}

// at returns an observed group that was made at noon and has these members, or none if id is empty.
func at(name, id string, owner record.Owner, members ...string) *observedGroup {
	g := &observedGroup{name: name, record: record.Record{Group: name, Owner: owner, Added: record.Added{GroupID: owner.GroupID}}}
	if id != "" {
		g.state.Group, g.state.Members = iam.Group{Name: name, Path: "/", ID: id, Created: noon}, iamname.ByFold(members)
	}
	return g
}

func blocking(users record.Names) blocklist {
	blocked := blocklist{}
	blocked.add(queue.Key{Name: "aws"}, users.Sorted())
	return blocked
}

// observeSync returns what the sync of a Group has observed.
func observeSync(want desired, target *observedGroup, former ...*observedGroup) *observation {
	return &observation{want: want, goal: groupSync{grants: grant.All()}, named: []*observedGroup{target}, former: former}
}

// planned returns the changes that are planned at noon, without their quotes, and then the reason
// of any error or of what is unmet. It plans twice, to show that planning changes nothing.
func planned(t *testing.T, o *observation) []string {
	t.Helper()
	var plans [2][]string
	for i := range plans {
		plan, err := o.Plan(noon)
		for _, text := range plan.Changes() {
			plans[i] = append(plans[i], strings.ReplaceAll(text, `"`, ""))
		}
		for _, err := range []error{err, plan.Unmet} {
			if err != nil {
				plans[i] = append(plans[i], failure.Reason(err))
			}
		}
	}
	if diff := cmp.Diff(plans[0], plans[1]); diff != "" {
		t.Errorf("a second plan differs: %s", diff)
	}
	return plans[0]
}

func TestPlansForAGroupsContents(t *testing.T) {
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
		quiet             string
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
			added: record.Added{Members: namesOf("a")}, quiet: `remove member "a" from "g"`,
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
			want: []string{"remove member A from g", "remove member c from g", "Denied"},
		},
		"a new path": {spec: spec{Path: "team"}, want: []string{"rename group g to /team/g"}},
		"documents compare by meaning": {
			spec: spec{InlinePolicies: inline{"I": `{"a": ["x"]}`}}, documents: map[string]string{"i": `{"a":"x"}`},
		},
		"a document shrinks before another grows": {
			spec: spec{InlinePolicies: inline{"a": `{"k":"long"}`, "z": `{}`}}, documents: map[string]string{"a": `{}`, "z": `{"k":"long"}`},
			want: []string{"put inline policy z", "put inline policy a"},
		},
	} {
		if c.added.GroupID == "" {
			c.added.GroupID = "1"
		}
		g := at("g", "1", mine, c.members...)
		g.record.Claims, g.record.Added, g.pending, g.vanished = c.claims, c.added, c.pending, c.gone
		g.state.Policies, g.state.InlinePolicies = c.attached, c.documents
		o := observeSync(desiredBy(t, c.spec), g)
		o.blocked = blocking(c.blocked)
		if diff := cmp.Diff(c.want, planned(t, o)); diff != "" {
			t.Errorf("%s: %s", why, diff)
		}
		if plan, _ := o.Plan(noon); c.quiet != "" && plan.Steps[0].Text != c.quiet {
			t.Errorf("%s: the first step is %s, want %s", why, plan.Steps[0].Text, c.quiet)
		}
	}
}

func TestOnlyWhatWasPutThereByHandIsDrift(t *testing.T) {
	g := at("g", "1", mine, "added", "byhand", "released")
	g.record.Added.Members, g.released = namesOf("added"), namesOf("released")
	plan, _ := observeSync(desiredBy(t, spec{Users: []string{}}), g).Plan(noon)
	for i, want := range []string{loop.CauseApplied, "", loop.CauseApplied} {
		if step := plan.Steps[i]; step.Cause != want {
			t.Errorf("%s has the cause %q, want %q", step.Text, step.Cause, want)
		}
	}
}

func TestACorrectedReadIsRepeated(t *testing.T) {
	for corrected, want := range map[bool]time.Time{false: {}, true: noon.Add(trustWritesFor)} {
		g := at("g", "1", mine)
		g.corrected = corrected
		if plan, _ := observeSync(desiredBy(t, spec{}), g).Plan(noon); !plan.WakeAt.Equal(want) {
			t.Errorf("corrected: %t, wakes at %v, want %v", corrected, plan.WakeAt, want)
		}
	}
}

func TestPlansForOwnership(t *testing.T) {
	intent := func(since time.Time) record.Owner { return record.Owner{Object: me, Creating: true, Since: since} }
	orphan, furnished := at("g", "1", theirs), at("g", "1", intent(noon))
	orphan.ownerVanished, furnished.state.Policies = true, []string{"p"}

	for why, c := range map[string]struct {
		target *observedGroup
		former []*observedGroup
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
		"a new name":                          {target: at("g", "", nobody), former: []*observedGroup{at("old", "1", mine)}, want: "rename group old to /g"},
		"a new name that is taken":            {target: at("g", "2", nobody), former: []*observedGroup{at("old", "1", mine)}, adopt: true, want: "Conflict"},
		"renamed already":                     {target: at("g", "1", nobody), former: []*observedGroup{at("old", "", mine)}},
		"seen under both names":               {target: at("g", "1", mine), former: []*observedGroup{at("old", "1", mine)}, want: "BackendUnavailable"},
		"a new name for a replaced group":     {target: at("g", "", nobody), former: []*observedGroup{at("old", "2", mine)}, want: "create group g"},
		"a new name for one not yet readable": {target: at("g", "", nobody), former: []*observedGroup{at("old", "", intent(noon))}, want: "BackendUnavailable"},
	} {
		o := observeSync(desiredBy(t, spec{Name: "g", Adopt: c.adopt}), c.target, c.former...)
		if got := strings.Join(planned(t, o), ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", why, got, c.want)
		}
	}
}

func TestPlansForAReadOnlyGroup(t *testing.T) {
	foreign := record.Owner{Object: record.Object{Kind: kindGroup, Namespace: "bank", Name: "g"}, GroupID: "1"}
	for why, c := range map[string]struct {
		target  *observedGroup
		preview bool
		want    string
	}{
		"a group that matches":             {target: at("g", "1", nobody, "a")},
		"one that differs":                 {target: at("g", "1", nobody), want: "add member a to g"},
		"a neighbour's that differs":       {target: at("g", "1", theirs), want: "add member a to g"},
		"another namespace's that matches": {target: at("g", "1", foreign, "a")},
		"another namespace's that differs": {target: at("g", "1", foreign), want: "Conflict"},
		"the same, in a preview":           {target: at("g", "1", foreign), preview: true, want: "add member a to g"},
	} {
		o := observeSync(desiredBy(t, spec{Name: "g", Users: []string{"a"}}), c.target)
		o.want.readOnly, o.preview = true, c.preview
		if got := strings.Join(planned(t, o), ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", why, got, c.want)
		}
	}
}

func TestPlansForADeletedGroup(t *testing.T) {
	created, adopted := record.Owner{Object: me, GroupID: "1"}, record.Owner{Object: me, GroupID: "1", Adopted: true}
	deletes := []string{"remove member a from g", "detach policy p", "delete group g"}
	for why, c := range map[string]struct {
		group  *observedGroup
		policy corev1alpha1.DeletionPolicy
		want   []string
	}{
		"created":              {group: at("g", "1", created), want: deletes},
		"created, with Retain": {group: at("g", "1", created), policy: corev1alpha1.DeletionPolicyRetain},
		"adopted":              {group: at("g", "1", adopted)},
		"adopted, with Delete": {group: at("g", "1", adopted), policy: corev1alpha1.DeletionPolicyDelete, want: deletes},
		"not yet readable":     {group: at("g", "", record.Owner{Object: me, Creating: true, Since: noon}), want: []string{"BackendUnavailable"}},
		"replaced":             {group: at("g", "2", created)},
		"another object's":     {group: at("g", "1", record.Owner{Object: rival, GroupID: "1"})},
	} {
		c.group.state.Members, c.group.state.Policies = iamname.ByFold([]string{"a"}), []string{"p"}
		o := &observation{want: desired{self: me, leaving: true}, goal: groupDeletion{policy: c.policy}, former: []*observedGroup{c.group}}
		if diff := cmp.Diff(c.want, planned(t, o)); diff != "" {
			t.Errorf("%s: %s", why, diff)
		}
	}
}

func TestPlansForAMembership(t *testing.T) {
	type groups = []*observedGroup
	// joined returns a group to which the Membership has added its user, changed as given.
	joined := func(name string, changes ...func(*observedGroup)) *observedGroup {
		g := at(name, "1", theirs, "a")
		g.record.Claims, g.record.Added.Members = claims{joiner: namesOf("a")}, namesOf("a")
		for _, change := range changes {
			change(g)
		}
		return g
	}
	thereFirst := func(g *observedGroup) { g.record.Added.Members = nil }
	claimed := func(g *observedGroup) { g.record.Claims[rival] = namesOf("a") }
	pending := func(g *observedGroup) { g.pending = namesOf("a") }

	for why, c := range map[string]struct {
		named, former  groups
		deleted        bool
		blocked        record.Names
		unread, absent []error
		want           []string
	}{
		"a new group":                      {named: groups{at("g", "1", nobody)}, want: []string{"add member a to g"}},
		"one that it is in":                {named: groups{joined("g")}},
		"other members are not its affair": {named: groups{at("g", "1", nobody, "A", "b")}},
		"it leaves before it joins": {
			named: groups{at("g", "1", nobody)}, former: groups{joined("old")}, want: []string{"remove member a from old", "add member a to g"},
		},
		"a missing group holds up no other": {
			named: groups{at("f", "", nobody), at("g", "1", nobody)}, want: []string{"add member a to g", "NotFound"},
		},
		"nor does an unreadable one": {
			named: groups{at("g", "1", nobody)}, unread: []error{providers.ErrRejected}, want: []string{"add member a to g", "BackendRejected"},
		},
		"a user that a preview did not find": {
			named: groups{at("g", "1", nobody)}, absent: []error{providers.ErrNotFound}, want: []string{"add member a to g", "NotFound"},
		},
		"a blocked user": {
			named: groups{at("f", "1", nobody), joined("g")}, blocked: namesOf("a"), want: []string{"remove member a from g", "Denied"},
		},
		"it does not wait for a pending claim":  {former: groups{joined("g", pending)}},
		"deleted":                               {deleted: true, former: groups{joined("g")}, want: []string{"remove member a from g"}},
		"deleted, and the user was there first": {deleted: true, former: groups{joined("g", thereFirst)}},
		"deleted, and another has a claim":      {deleted: true, former: groups{joined("g", claimed)}},
		"deleted, and a claim is pending":       {deleted: true, former: groups{joined("g", pending)}, want: []string{"BackendUnavailable"}},
		"deleted, and so is the group":          {deleted: true, former: groups{at("g", "", nobody)}},
	} {
		o := &observation{
			want: desired{self: joiner, leaving: c.deleted}, goal: membershipSync{user: "a"},
			named: c.named, former: c.former, blocked: blocking(c.blocked), unread: c.unread, absent: c.absent,
		}
		if !c.deleted {
			o.want.users = iamname.ByFold([]string{"a"})
		}
		if diff := cmp.Diff(c.want, planned(t, o)); diff != "" {
			t.Errorf("%s: %s", why, diff)
		}
	}
}

// report plans, lets the steps with the given text fail and all others succeed, and fills in status.
func report(t *testing.T, o *observation, failing string) {
	t.Helper()
	plan, err := o.Plan(noon)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range plan.Steps {
		step.Do = func(context.Context) error {
			if step.Text == failing {
				return providers.ErrRejected
			}
			return nil
		}
	}
	if _, err := plan.Apply(t.Context()); err == nil {
		t.Fatalf("%s did not fail", failing)
	}
	plan.Report()
}

func TestStatusFollowsTheSteps(t *testing.T) {
	for failing, want := range map[string]struct {
		name    string
		members int32
	}{
		`rename group "old" to "/g"`: {"old", 1},
		`remove member "z" from "g"`: {"g", 3},
		`add member "b" to "g"`:      {"g", 1},
		// The step that records the additions has the text of the first, and none is made without it.
		`add member "a" to "g"`: {"g", 0},
	} {
		var status iamv1alpha1.GroupStatus
		o := observeSync(desiredBy(t, spec{Name: "g", Users: []string{"a", "b"}}), at("g", "", nobody), at("old", "1", mine, "z"))
		o.goal = groupSync{grants: grant.All(), status: &status}
		report(t, o, failing)
		if status.Name != want.name || *status.MemberCount != want.members {
			t.Errorf("%s fails: status has %s with %d members, want %+v", failing, status.Name, *status.MemberCount, want)
		}
	}

	var status iamv1alpha1.MembershipStatus
	report(t, &observation{
		want: desired{self: joiner, users: iamname.ByFold([]string{"a"})}, goal: membershipSync{user: "A", status: &status},
		named: []*observedGroup{at("in", "1", nobody, "a"), at("refused", "2", nobody), at("added", "3", nobody)},
	}, `add member "a" to "refused"`)
	if diff := cmp.Diff([]string{"in", "added"}, status.Groups); diff != "" {
		t.Errorf("a Membership's groups: %s", diff)
	}
}

func TestOneDiffConvergesAndSparesClaimedMembers(t *testing.T) {
	users := rapid.SliceOfN(rapid.StringMatching(`[a-dA-D]`), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		wanted, claimed, blocked := users.Draw(t, "wanted"), namesOf(users.Draw(t, "theirs")...), namesOf(users.Draw(t, "blocked")...)
		exclusive := rapid.Bool().Draw(t, "exclusive")
		w := desiredBy(t, spec{Users: wanted})
		w.exclusive = exclusive
		s := at("g", "1", mine)
		s.state.Members = iamname.ByFold(users.Draw(t, "members"))
		s.record.Claims, s.record.Added.Members = claims{joiner: claimed}, namesOf(users.Draw(t, "added")...)

		want := record.Names{}
		for user := range namesOf(slices.Concat(wanted, sortedKeys(s.state.Members))...) {
			byHand := !exclusive && !s.record.Added.Members.Has(user)
			if !blocked.Has(user) && (namesOf(wanted...).Has(user) || claimed.Has(user) || byHand) {
				want.Add(user)
			}
		}

		p := &planner{observation: &observation{want: w}}
		u := p.newUpdate(s, diffContents(s, w, blocking(blocked)))
		after := &observedGroup{name: "g", state: s.state}
		for _, c := range slices.Concat(u.remove, u.add) {
			u.answers[c] = nil
			after.state, _ = replay(after.state, c.Change)
		}
		after.record = u.recordWith(u.add)
		if diff := cmp.Diff(want, namesOf(sortedKeys(after.state.Members)...)); diff != "" {
			t.Fatal(diff)
		}
		if again := p.newUpdate(after, diffContents(after, w, blocking(blocked))); again.changesRecord() {
			t.Fatalf("a second diff is not empty: %+v", again.difference)
		}
	})
}
