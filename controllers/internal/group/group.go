package group

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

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

func (g *groupSync) Observe(ctx context.Context, provider iam.Provider, maxAge time.Duration) (time.Time, error) {
	asOf, err := g.task.Observe(ctx, provider, maxAge)
	if err == nil && g.preview {
		g.lookUp(ctx, provider, wishedAdditions(g.wish, g.blocked, slices.Concat(g.wished, g.former)))
	}
	return asOf, err
}

func (g *groupSync) Diff() (loop.OldPlan, error) {
	plan, err := g.diff()
	// Of a group that belongs to another namespace, a read-only Group learns only that it matches.
	target := g.wished[0]
	if owner := target.record.Owner.Object; g.wish.readOnly && !g.preview && target.reservedFrom(g.self) && owner.Namespace != g.self.Namespace {
		if err != nil || slices.ContainsFunc(plan.Steps, func(step loop.OldStep) bool { return !step.Quiet }) {
			return loop.OldPlan{}, reserved(g.wish, owner)
		}
	}
	return plan, err
}

func (g *groupSync) diff() (loop.OldPlan, error) {
	tenure, err := diffOwnership(g.wish, g.wished[0], g.former, g.now())
	if err != nil {
		return loop.OldPlan{}, err
	}
	plan, s := tenure.plan, tenure.site
	if tenure.adopts {
		// A group that is to be moved must fit the grant where it is, too.
		inPlace := g.wish
		inPlace.path = ""
		if err := cmp.Or(g.grants.AllowGroups(g.wish.request(s.state)), g.grants.AllowGroups(inPlace.request(s.state))); err != nil {
			return loop.OldPlan{}, failure.New(corev1alpha1.ReasonDenied, "group %q cannot be adopted with what it holds: %v", s.name, err)
		}
	}
	if path := pathFor(g.wish, s.confirmed(s.record.Owner)); s.state.Exists() && path != "" && path != s.state.Path {
		plan.AddIndependent(unrecorded{Change: iam.UpdateGroup{Group: s.name, NewName: s.name, NewPath: path}, state: s.state})
	}
	d := diffContents(s, g.wish, g.blocked.users())
	g.refusals.order(g.self, d.add)
	schedule(&plan, newEdit(s, g.wish, d))
	g.waiters.add(g.self, g.system, d.waiting...)
	plan.Unmet = cmp.Or(blockedError(d.blocked), sampleOf(g.absent))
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

func (g *groupTeardown) Diff() (loop.OldPlan, error) {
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

// sampleOf gives a sample of the failures under the reason of the first, or nil if there are none.
func sampleOf(failures []error) error {
	if len(failures) == 0 {
		return nil
	}
	var messages []string
	for _, err := range failures {
		messages = append(messages, err.Error())
	}
	return failure.New(failure.Reason(failures[0]), "%s", text.Sample(messages, "; "))
}

func quoted(names []string) string {
	var all []string
	for _, name := range names {
		all = append(all, strconv.Quote(name))
	}
	return text.Sample(all, ", ")
}
