package group

import (
	"cmp"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

// tenure is how a Group comes to own the group that it names.
type tenure struct {
	// plan holds the steps that must succeed before the group's contents are touched.
	plan loop.OldPlan
	// site is the group as those steps leave it.
	site *site
	// found is the group as it is now.
	found *site
	// adopts is set if the group is being taken over with all that it holds.
	adopts bool
}

// diffOwnership decides between keeping, renaming, adopting and creating. target is the name
// wished for, and former are the other names whose records mention the object.
func diffOwnership(w wish, target *site, former []*site, now time.Time) (tenure, error) {
	if w.readOnly && target.state.Exists() {
		return watching(w, target), nil
	}
	if target.reservedFrom(w.self) {
		return tenure{}, reserved(w, target.record.Owner.Object)
	}
	sites := append([]*site{target}, former...)
	for _, s := range former {
		// One group under two names is a rename that only one of the reads has seen.
		if s.inDoubt(now) || s.state.Exists() && s.state.ID == target.state.ID {
			return tenure{}, unsettled(s.name)
		}
	}
	current, owner := findOwned(w.self, sites)
	t := tenure{site: target, found: target}
	switch {
	case current == target && len(former) == 0:
	case current == target, current != nil && !target.state.Exists():
		return relocate(w, current, owner, target, former, now), nil
	case !target.state.Exists():
		t.site = &site{name: w.name, record: target.record}
		t.found = t.site
		t.plan.Add(creation{CreateGroup: iam.CreateGroup{Group: w.name, Path: cmp.Or(w.path, "/")}, site: t.site, self: w.self})
	case current != nil:
		return tenure{}, failure.New(corev1alpha1.ReasonConflict,
			"group %q cannot be renamed, as another group is already called %q; choose another spec.name", current.name, target.name)
	case w.adopt:
		adopted := *target
		adopted.record = ownedBy(target.record, target.name, record.Owner{Object: w.self, GroupID: target.state.ID, Adopted: true})
		t.site, t.adopts = &adopted, true
		t.plan.Steps = append(t.plan.Steps, loop.OldStep{Change: adoption{save{adopted.record}}, Cause: loop.CauseApplied})
	case target.record.Owner.Object == w.self && target.record.Owner.GroupID != "":
		return tenure{}, failure.New(corev1alpha1.ReasonConflict,
			"group %q was replaced by another of the same name; set spec.adopt to take that one over, or choose another spec.name", target.name)
	default:
		return tenure{}, taken(target.name)
	}
	for _, s := range former {
		t.plan.Steps = append(t.plan.Steps, quietly(save{without(s.record, w.self)}))
	}
	return t, nil
}

// watching is the tenure of a read-only Group over a group that exists: it compares the group as
// IAM has it, whoever owns it and whatever is on record.
func watching(w wish, target *site) tenure {
	owner := record.Owner{Object: w.self, GroupID: target.state.ID, Adopted: true}
	bare := &site{name: target.name, state: target.state, record: record.Record{Owner: owner}}
	return tenure{site: bare, found: target, adopts: target.record.Owner.Object != w.self}
}

// findOwned returns the first site whose group is self's, by any of self's records: a group
// keeps its id through a rename, even one made by hand.
func findOwned(self record.Object, sites []*site) (*site, record.Owner) {
	for _, s := range sites {
		for _, proof := range append([]*site{s}, sites...) {
			if owner := proof.record.Owner; owner.Object == self && s.owns(owner) && !s.reservedFrom(self) {
				return s, s.confirmed(owner)
			}
		}
	}
	return nil, record.Owner{}
}

// relocate renames a group if that is still to be done, and brings its records together under
// the new name. The claims of other objects move too, so that their members stay until
// those objects have had their say.
func relocate(w wish, current *site, owner record.Owner, target *site, former []*site, now time.Time) tenure {
	id := current.state.ID
	moved := *target
	t := tenure{site: &moved, found: current}
	if current != target {
		owner.Since = now.UTC()
		update := iam.UpdateGroup{Group: current.name, NewName: w.name, NewPath: cmp.Or(pathFor(w, owner), current.state.Path)}
		moved.name = w.name
		moved.state, _ = replay(current.state, update)
		t.plan.Add(rename{UpdateGroup: update, state: current.state, before: target.record, intent: ownedBy(target.record, w.name, owner)})
	}

	added := moved.added()
	moved.record = ownedBy(target.record, moved.name, owner)
	added.GroupID = id
	var emptied []loop.OldStep
	for _, s := range former {
		switch {
		case s.record.Added.GroupID == id:
			added.Members = added.Members.Union(s.record.Added.Members)
			added.Policies = added.Policies.Union(s.record.Added.Policies)
			added.InlinePolicies = added.InlinePolicies.Union(s.record.Added.InlinePolicies)
			for object, users := range s.record.Claims {
				moved.record.Claim(object, users.Union(moved.record.Claims[object]))
			}
			emptied = append(emptied, quietly(save{record.Record{System: s.record.System, Group: s.name}}))
		case s != current && s.record.Owner.Object == w.self && s.owns(s.record.Owner):
			// A second group of its own stays on record, to be deleted with the object.
		default:
			emptied = append(emptied, quietly(save{without(s.record, w.self)}))
		}
	}
	moved.record.Added = added
	if len(emptied) > 0 {
		t.plan.Steps = slices.Concat(t.plan.Steps, []loop.OldStep{quietly(save{moved.record})}, emptied)
	}
	return t
}

// pathFor returns the path that an owned group should have, or "" for whichever it has.
func pathFor(w wish, owner record.Owner) string {
	if owner.Adopted {
		return w.path
	}
	return cmp.Or(w.path, "/")
}

// diffDeletion empties and deletes the groups that self can prove it owns, and withdraws from the records.
func diffDeletion(self record.Object, policy corev1alpha1.DeletionPolicy, sites []*site, now time.Time) (loop.OldPlan, error) {
	var plan loop.OldPlan
	var withdrawals []loop.OldStep
	for _, s := range sites {
		owner, left := s.record.Owner, without(s.record, self)
		switch {
		case owner.Object != self:
		case s.inDoubt(now):
			return loop.OldPlan{}, unsettled(s.name)
		case s.owns(owner) && !retains(policy, s.confirmed(owner)):
			bare := &site{name: s.name, state: s.state}
			everything := wish{self: self, exclusive: true, policies: map[string]string{}, inlinePolicies: map[string]inlinePolicy{}}
			for _, change := range diffContents(bare, everything, nil).remove {
				plan.AddIndependent(unrecorded{Change: change, state: s.state})
			}
			plan.Steps = append(plan.Steps, loop.OldStep{Change: deletion{DeleteGroup: iam.DeleteGroup{Group: s.name}, id: s.state.ID}, Last: true})
			left.Added = record.Added{}
		}
		withdrawals = append(withdrawals, loop.OldStep{Change: save{left}, Last: true, Quiet: true})
	}
	plan.Steps = append(plan.Steps, withdrawals...)
	return plan, nil
}

func retains(policy corev1alpha1.DeletionPolicy, owner record.Owner) bool {
	return policy == corev1alpha1.DeletionPolicyRetain || policy == "" && owner.Adopted && !owner.Creating
}

func quietly(change loop.Change) loop.OldStep { return loop.OldStep{Change: change, Quiet: true} }

// reserved keeps the owner's name out of the status of other namespaces, which have no need to know it.
func reserved(w wish, owner record.Object) error {
	who := "a Group in another namespace"
	if owner.Namespace == w.self.Namespace {
		who = "Group " + owner.Name
	} else if w.namesOthers {
		who = "Group " + keyOf(owner).String()
	}
	return failure.New(corev1alpha1.ReasonConflict,
		"group %q belongs to %s; choose another spec.name, or join it with a Membership", w.name, who)
}

func taken(name string) error {
	return failure.New(corev1alpha1.ReasonConflict,
		"group %q exists and was not created for this object; set spec.adopt to take it over, or choose another spec.name", name)
}

func unsettled(name string) error {
	return failure.New(corev1alpha1.ReasonBackendUnavailable,
		"IAM has not caught up with the last change to group %q; this passes by itself", name)
}
