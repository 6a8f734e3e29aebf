package group

import (
	"cmp"
	"fmt"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

// groupEnd takes out of a revoked Group's groups what Credkeel put in, but for the members that
// another object claims. The groups stay its own.
type groupEnd struct{}

func (groupEnd) addSteps(p *planner) error {
	self := p.want.self
	current, owner := findOwned(self, p.former)
	others := slices.DeleteFunc(slices.Clone(p.former), func(g *observedGroup) bool { return g == current })
	if err := p.checkCaughtUp(cmp.Or(current, &observedGroup{}), others); err != nil {
		return err
	}
	var owned []*observedGroup
	if current != nil {
		// A rename that was cut short has left what was added in the record of the old name.
		owned = append(owned, p.rename(current, owner, current, others))
	}
	for _, g := range others {
		switch {
		case g.record.Owner.Object == self && g.isOwnedBy(g.record.Owner):
			owned = append(owned, g)
		case current == nil && len(g.record.Claims[self]) > 0:
			unclaimed := g.record.Clone()
			unclaimed.Claim(self, nil)
			p.plan.Add(p.saveStep(unclaimed))
		}
	}
	var (
		updates []*update
		waiting []string
	)
	for _, g := range owned {
		d := diffContents(g, p.want, nil)
		updates, waiting = append(updates, p.newUpdate(g, d)), append(waiting, d.waiting...)
	}
	p.addUpdates(updates...)
	p.plan.Unmet = waitingError(waiting)
	return nil
}

// nameIfOnlyAClaim makes a change of the step that saves an update, if all that an end takes away is a
// claim on members whom another object holds too. That claim is access, since it would keep them in after the other's end.
func (p *planner) nameIfOnlyAClaim(save *loop.Step, u *update) {
	if p.want.ends && len(u.remove) == 0 && overlap(u.before.Claims[p.want.self], u.before.Added.Members) {
		save.Text, save.Quiet, save.RecordedElsewhere = fmt.Sprintf("withdraw its claim in group %q", u.group.name), false, true
	}
}

// waitingError is for an object that is to let go of users whom another has yet to record its claim on.
func waitingError(users []string) error {
	if len(users) == 0 {
		return nil
	}
	return failure.New(corev1alpha1.ReasonBackendUnavailable, "another object also claims %s and has yet to take over; wait for it", quoted(users[:1]))
}

// removes returns what a removalLimit counts a removal from a group as, or "" if it does not count.
// All that a Group loses counts once.
func (p *planner) removes(removal iam.Change) string {
	if !p.want.limited {
		return ""
	}
	if member, ok := removal.(iam.RemoveMember); ok && !p.want.isGroup() {
		return describeMember(member.Group, member.User)
	}
	return describeGroup(removal.Target())
}

// leftBy names what stays in IAM when an object withdraws from a record.
func leftBy(self record.Object, r record.Record) (things []string) {
	if r.Owner.Object == self {
		return []string{describeGroup(r.Group)}
	}
	for _, user := range minus(r.Claims[self], claimedUsers(r, self)).Sorted() {
		if r.Added.Members.Has(user) {
			things = append(things, describeMember(r.Group, user))
		}
	}
	return things
}

func describeGroup(group string) string { return fmt.Sprintf("IAM group %q", group) }

func describeMember(group, user string) string {
	return fmt.Sprintf("member %q of %s", user, describeGroup(group))
}
