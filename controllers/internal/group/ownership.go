package group

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

// ownership is the outcome of planning how a Group comes to own the group that it names.
type ownership struct {
	// before is the group as it was found, and after as the steps leave it. For a group that is
	// to be created they are one value, which the step fills in.
	before, after *observedGroup
	// adopts is set if the group is being taken over with all that it holds.
	adopts bool
}

// takeOwnership decides between keeping, renaming, adopting and creating. Its steps must all
// succeed before the group's contents are touched.
func (p *planner) takeOwnership() (ownership, error) {
	self, target := p.want.self, p.named[0]
	adopter := record.Owner{Object: self, GroupID: target.state.ID, Adopted: true}
	if p.want.readOnly && target.state.Exists() {
		// It compares the group as IAM has it, whoever owns it and whatever is on record.
		asIs := &observedGroup{name: target.name, state: target.state, record: record.Record{Owner: adopter}}
		return ownership{before: target, after: asIs, adopts: target.record.Owner.Object != self}, nil
	}
	if target.belongsToAnother(self) {
		return ownership{}, p.ownedByAnother(target)
	}
	if err := p.checkCaughtUp(target, p.former); err != nil {
		return ownership{}, err
	}
	current, owner := findOwned(self, slices.Concat(p.named, p.former))
	owned := ownership{before: target, after: target}
	switch {
	case current == target && len(p.former) == 0:
	case current == target, current != nil && !target.state.Exists():
		return ownership{before: current, after: p.rename(current, owner, target, p.former)}, nil
	case !target.state.Exists():
		created := &observedGroup{name: p.want.name, record: target.record}
		owned = ownership{before: created, after: created}
		creation := iam.CreateGroup{Group: p.want.name, Path: cmp.Or(p.want.path, "/")}
		p.addChange(creation, loop.Step{Do: func(ctx context.Context) error { return p.writer.create(ctx, creation, created) }})
	case current != nil:
		return ownership{}, failure.New(corev1alpha1.ReasonConflict,
			"group %q cannot be renamed, as another group is already called %q; choose another spec.name", current.name, target.name)
	case p.want.adopt:
		adopted := *target
		adopted.record = withOwner(target.record, target.name, adopter)
		owned.after, owned.adopts = &adopted, true
		p.plan.Add(loop.Step{Text: fmt.Sprintf("adopt group %q", target.name), Cause: loop.CauseApplied, Do: p.saveStep(adopted.record).Do})
	case target.record.Owner.Object == self && target.record.Owner.GroupID != "":
		return ownership{}, failure.New(corev1alpha1.ReasonConflict,
			"group %q was replaced by another of the same name; set spec.adopt to take that one over, or choose another spec.name", target.name)
	default:
		return ownership{}, nameTaken(target.name)
	}
	for _, g := range p.former {
		p.plan.Add(p.saveStep(without(g.record, self)))
	}
	return owned, nil
}

// checkCaughtUp fails if the read of one of the other groups may be stale. One group under two names
// is a rename that only one of the reads has seen.
func (p *planner) checkCaughtUp(target *observedGroup, others []*observedGroup) error {
	for _, g := range others {
		if g.mayYetAppear(p.now) || g.state.Exists() && g.state.ID == target.state.ID {
			return notCaughtUp(g.name)
		}
	}
	return nil
}

// findOwned returns the first of the groups that is self's, by any of self's records: a group
// keeps its id through a rename, even one made by hand.
func findOwned(self record.Object, groups []*observedGroup) (*observedGroup, record.Owner) {
	for _, g := range groups {
		for _, proof := range append([]*observedGroup{g}, groups...) {
			if owner := proof.record.Owner; owner.Object == self && g.isOwnedBy(owner) && !g.belongsToAnother(self) {
				return g, g.confirmed(owner)
			}
		}
	}
	return nil, record.Owner{}
}

// rename renames a group if that is still to be done, and brings its records together under the
// new name. The claims of other objects move too, so that their members stay until those objects
// have had a pass of their own. It returns the group as its steps leave it.
func (p *planner) rename(current *observedGroup, owner record.Owner, target *observedGroup, former []*observedGroup) *observedGroup {
	self, renamed := p.want.self, *target
	if current != target {
		owner.Since = p.now.UTC()
		update := iam.UpdateGroup{Group: current.name, NewName: p.want.name, NewPath: cmp.Or(pathFor(p.want, owner), current.state.Path)}
		renamed.name = update.NewName
		renamed.state, _ = replay(current.state, update)
		p.addChange(update, loop.Step{Do: func(ctx context.Context) error {
			return p.writer.rename(ctx, update, current.state, target.record, owner)
		}})
	}

	added := renamed.added()
	added.GroupID = current.state.ID
	renamed.record = withOwner(target.record, renamed.name, owner)
	var left []record.Record
	for _, g := range former {
		switch old := g.record; {
		case old.Added.GroupID == added.GroupID:
			added.Members = added.Members.Union(old.Added.Members)
			added.Policies = added.Policies.Union(old.Added.Policies)
			added.InlinePolicies = added.InlinePolicies.Union(old.Added.InlinePolicies)
			for object, users := range old.Claims {
				renamed.record.Claim(object, users.Union(renamed.record.Claims[object]))
			}
			maps.Copy(renamed.record.Retained, old.Retained)
			left = append(left, record.Record{System: old.System, Group: g.name})
		case g != current && old.Owner.Object == self && g.isOwnedBy(old.Owner):
			// A second group of its own stays on record, to be deleted with the object.
		default:
			left = append(left, without(old, self))
		}
	}
	renamed.record.Added = added
	if len(left) > 0 {
		p.plan.Add(p.saveStep(renamed.record))
	}
	for _, r := range left {
		p.plan.Add(p.saveStep(r))
	}
	return &renamed
}

// pathFor returns the path that an owned group should have, or "" for whichever it has.
func pathFor(want desired, owner record.Owner) string {
	if owner.Adopted {
		return want.path
	}
	return cmp.Or(want.path, "/")
}

// ownedByAnother keeps the owner's name out of the status of other namespaces, which have no need to know it.
func (p *planner) ownedByAnother(g *observedGroup) error {
	who := "a Group in another namespace"
	if owner := g.record.Owner.Object; owner.Namespace == p.want.self.Namespace {
		who = "Group " + owner.Name
	} else if p.preview {
		who = "Group " + keyOf(owner).String()
	}
	return failure.New(corev1alpha1.ReasonConflict,
		"group %q belongs to %s; choose another spec.name, or join it with a Membership", p.want.name, who)
}

func nameTaken(name string) error {
	return failure.New(corev1alpha1.ReasonConflict,
		"group %q exists and was not created for this object; set spec.adopt to take it over, or choose another spec.name", name)
}

func notCaughtUp(name string) error {
	return failure.New(corev1alpha1.ReasonBackendUnavailable,
		"IAM has not caught up with the last change to group %q; this passes by itself", name)
}
