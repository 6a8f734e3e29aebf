package group

import (
	"cmp"
	"strconv"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/iam"
)

// groupSync makes IAM equal to a Group.
type groupSync struct {
	*task
	wish   wish
	status *iamv1alpha1.GroupStatus

	grants grant.Set
	found  *site
}

func (g *groupSync) Authorize(grants grant.Set) error {
	g.grants = grants
	return grants.AllowGroups(g.wish.request(iam.State{}))
}

func (g *groupSync) Diff() (loop.Plan, error) {
	tenure, err := diffOwnership(g.wish, g.wished[0], g.former, g.now())
	if err != nil {
		return loop.Plan{}, err
	}
	plan, s := tenure.plan, tenure.site
	if tenure.adopts {
		// A group that is to be moved must fit the grant where it is, too.
		inPlace := g.wish
		inPlace.path = ""
		if err := cmp.Or(g.grants.AllowGroups(g.wish.request(s.state)), g.grants.AllowGroups(inPlace.request(s.state))); err != nil {
			return loop.Plan{}, failure.New(corev1alpha1.ReasonDenied, "group %q cannot be adopted with what it holds: %v", s.name, err)
		}
	}
	if path := pathFor(g.wish, s.confirmed(s.record.Owner)); s.state.Exists() && path != "" && path != s.state.Path {
		plan.AddIndependent(unrecorded{Change: iam.UpdateGroup{Group: s.name, NewName: s.name, NewPath: path}, state: s.state})
	}
	d := diffContents(s, g.wish, g.blocked)
	g.refusals.order(g.self, d.add)
	schedule(&plan, newEdit(s, g.wish, d))
	g.waiters.add(g.self, g.system, d.waiting...)
	plan.Unmet = blockedError(d.blocked)
	g.found = tenure.found
	return plan, nil
}

func (g *groupSync) Report() {
	state, _ := replay(g.found.state, g.made...)
	g.status.Name, g.status.ARN, g.status.GroupID, g.status.MemberCount = "", "", "", nil
	if state.Exists() {
		count := int32(len(state.Members))
		g.status.Name, g.status.ARN, g.status.GroupID, g.status.MemberCount = state.Name, state.ARN, state.ID, &count
	}
}

// groupTeardown deletes the group of a deleted Group.
type groupTeardown struct {
	*task
	policy corev1alpha1.DeletionPolicy
}

func (*groupTeardown) Authorize(grant.Set) error { return nil }

func (g *groupTeardown) Diff() (loop.Plan, error) {
	return diffDeletion(g.self, g.policy, g.former, g.now())
}

func (*groupTeardown) Report() {}

func blockedError(users []string) error {
	if len(users) == 0 {
		return nil
	}
	return failure.New(corev1alpha1.ReasonDenied,
		"the account's blockedUsers keeps out %s; drop them from this object, or ask whoever runs the Backend", quoted(users))
}

func quoted(names []string) string {
	var all []string
	for _, name := range names {
		all = append(all, strconv.Quote(name))
	}
	return text.Sample(all, ", ")
}
