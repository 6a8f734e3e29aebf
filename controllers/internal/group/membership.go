package group

import (
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/providers/iam"
)

// membershipSync puts a Membership's user into the groups that it names, and takes it out of
// those it has left. One that is deleted, expired or revoked names none.
type membershipSync struct {
	user   string
	status *iamv1alpha1.MembershipStatus
}

func (s membershipSync) addSteps(p *planner) error {
	var (
		updates                   []*update
		missing, blocked, waiting []string
	)
	for _, g := range p.former {
		var d difference
		if g.state.Exists() {
			d = diffContents(g, desired{self: p.want.self}, nil)
		}
		updates, waiting = append(updates, p.newUpdate(g, d)), append(waiting, d.waiting...)
	}
	for _, g := range p.named {
		var d difference
		if g.state.Exists() {
			d = diffContents(g, p.want, p.blocked)
		} else {
			missing = append(missing, p.want.groups[iam.Fold(g.name)])
			// A claim that is on record stays, since the group may only be in the middle of a rename.
			if g.record.Claims[p.want.self].Has(s.user) {
				d.claim = record.NamesOf(s.user)
			}
		}
		updates, blocked = append(updates, p.newUpdate(g, d)), append(blocked, d.blocked...)
	}
	p.addUpdates(updates...)

	switch {
	case len(blocked) > 0:
		p.plan.Unmet = blockedError(slices.Compact(blocked))
	case len(p.unread) > 0:
		p.plan.Unmet = sampleOf(p.unread)
	case len(missing) > 0:
		noGroup := failure.New(corev1alpha1.ReasonNotFound, "there is no group %s; create it, or drop it from spec.groups", quoted(missing))
		p.plan.Unmet = sampleOf(append([]error{noGroup}, p.absent...))
	case p.want.leaving && len(waiting) > 0:
		p.plan.Unmet = waitingError(waiting)
	default:
		p.plan.Unmet = sampleOf(p.absent)
	}
	p.plan.Report = func() { s.status.Groups = p.groupsWith(s.user) }
	return nil
}

// groupsWith returns those of the named groups that a user is in once the steps have run.
func (p *planner) groupsWith(user string) (groups []string) {
	for _, g := range p.named {
		made := slices.DeleteFunc(p.made(), func(c iam.Change) bool { return c.Target() != g.name })
		state, _ := replay(g.state, made...)
		if _, member := state.Members[iam.Fold(user)]; member {
			groups = append(groups, g.name)
		}
	}
	return groups
}
