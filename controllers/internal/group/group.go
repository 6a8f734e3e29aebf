package group

import (
	"cmp"
	"context"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/policy"
	"github.com/credkeel/credkeel/providers/iam"
)

// groupSync makes IAM equal to a Group.
type groupSync struct {
	grants grant.Set
	status *iamv1alpha1.GroupStatus
}

func (s groupSync) addSteps(p *planner) error {
	err := s.converge(p)
	// Of a group that belongs to another namespace, a read-only Group learns only whether it matches.
	target, self := p.named[0], p.want.self
	foreign := target.belongsToAnother(self) && target.record.Owner.Object.Namespace != self.Namespace
	if p.want.readOnly && foreign && !p.preview && (err != nil || len(p.plan.Changes()) > 0) {
		return p.ownedByAnother(target)
	}
	return err
}

func (s groupSync) converge(p *planner) error {
	owned, err := p.takeOwnership()
	if err != nil {
		return err
	}
	g := owned.after
	if owned.adopts {
		// A group that is to be moved must fit the grant where it is, too.
		inPlace := p.want
		inPlace.path = ""
		if err := cmp.Or(s.grants.AllowGroups(p.want.request(g.state)), s.grants.AllowGroups(inPlace.request(g.state))); err != nil {
			return failure.New(corev1alpha1.ReasonDenied, "group %q cannot be adopted with what it holds: %v", g.name, err)
		}
	}
	if path := pathFor(p.want, g.confirmed(g.record.Owner)); g.state.Exists() && path != "" && path != g.state.Path {
		move := iam.UpdateGroup{Group: g.name, NewName: g.name, NewPath: path}
		p.addChange(move, loop.Step{Independent: true, Do: func(ctx context.Context) error { return p.writer.apply(ctx, move, g.state) }})
	}
	d := diffContents(g, p.want, p.blocked)
	p.addUpdates(p.newUpdate(g, d))
	p.plan.Unmet = cmp.Or(blockedError(d.blocked), sampleOf(p.absent))
	p.plan.Report = func() {
		state, _ := replay(owned.before.state, p.made()...)
		s.status.Name, s.status.ARN, s.status.GroupID, s.status.MemberCount = "", "", "", nil
		if state.Exists() {
			s.status.Name, s.status.ARN, s.status.GroupID, s.status.MemberCount = state.Name, state.ARN, state.ID, new(int32(len(state.Members)))
		}
	}
	return nil
}

// groupDeletion empties and deletes the groups that a deleted Group can prove it owns, and
// then withdraws it from the records.
type groupDeletion struct {
	policy     corev1alpha1.DeletionPolicy
	keepsMarks bool
}

func (d groupDeletion) addSteps(p *planner) error {
	var withdrawn []record.Record
	for _, g := range p.former {
		owner, left := g.record.Owner, without(g.record, p.want.self)
		switch {
		case owner.Object != p.want.self:
		case g.mayYetAppear(p.now):
			return notCaughtUp(g.name)
		case !g.isOwnedBy(owner):
		case retains(d.policy, g.confirmed(owner)):
			left, p.plan.Leaves = leftAsItIs(g.record, p.want.self, d.keepsMarks), append(p.plan.Leaves, describeGroup(g.name))
		default:
			p.deleteGroup(g)
			left.Added = record.Added{}
		}
		withdrawn = append(withdrawn, left)
	}
	for _, r := range withdrawn {
		step := p.saveStep(r)
		step.SkipAfterFailure = true
		p.plan.Add(step)
	}
	return nil
}

// deleteGroup first removes all that a group holds, whoever claims it: IAM deletes only an empty one.
func (p *planner) deleteGroup(g *observedGroup) {
	empty := desired{self: p.want.self, exclusive: true, policies: map[string]string{}, inlinePolicies: map[string]policy.Inline{}}
	for _, c := range diffContents(&observedGroup{name: g.name, state: g.state}, empty, nil).remove {
		do := func(ctx context.Context) error { return p.writer.remove(ctx, c, g.state) }
		p.addChange(c.Change, loop.Step{Do: do, Independent: true, Concurrent: p.sideBySide(c), Removes: p.removes(c.Change)})
	}
	deletion := iam.DeleteGroup{Group: g.name}
	p.addChange(deletion, loop.Step{SkipAfterFailure: true, Removes: p.removes(deletion), Do: func(ctx context.Context) error { return p.writer.delete(ctx, deletion, g.state.ID) }})
}

func retains(policy corev1alpha1.DeletionPolicy, owner record.Owner) bool {
	return policy == corev1alpha1.DeletionPolicyRetain || policy == "" && owner.Adopted && !owner.Creating
}
