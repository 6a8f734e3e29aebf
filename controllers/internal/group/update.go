package group

import (
	"maps"
	"slices"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

type outcome int

const (
	// unmade is a change that was not tried, or that IAM refused.
	unmade outcome = iota
	// unknown is a change that got no answer.
	unknown
	made
)

// edit is a difference on its way into IAM and into the record.
//
// The record always errs towards remembering: an addition is recorded before it is made and
// a removal after, so that no kill between two writes leaves a member nobody answers for.
type edit struct {
	difference

	site *site
	wish wish
	// before is the record as it was observed.
	before record.Record

	outcomes map[iam.Change]outcome
	// announced is set once the additions were recorded, or failed to be with announceErr.
	announced   bool
	announceErr error
	// unsaved is when the oldest removal that is not on record began.
	unsaved time.Time
}

func newEdit(s *site, w wish, d difference) *edit {
	before := s.record
	before.Added = s.added()
	return &edit{difference: d, site: s, wish: w, before: before, outcomes: map[iam.Change]outcome{}}
}

// schedule adds the edits to a plan: every removal, then every addition, then the records.
func schedule(plan *loop.OldPlan, edits ...*edit) {
	for _, e := range edits {
		for _, change := range e.remove {
			// Removing what was not even seen is a precaution, not news.
			step := loop.OldStep{Change: removal{Change: change, edit: e}, Independent: true, Quiet: !holds(e.site.state, change), Cause: e.causeOf(change)}
			if member, ok := change.(iam.RemoveMember); ok && !step.Quiet && e.keptOut.Has(member.User) {
				step.Change = eviction{RemoveMember: member, edit: e}
			}
			plan.Steps = append(plan.Steps, step)
		}
	}
	for _, e := range edits {
		for _, change := range e.add {
			plan.AddIndependent(addition{Change: change, edit: e})
		}
	}
	for _, e := range edits {
		if e.changesRecord() {
			plan.Steps = append(plan.Steps, loop.OldStep{Change: commit{e}, Independent: true, Quiet: true})
		}
	}
}

// holds reports whether a group has the thing that a removal names, in the group's own spelling.
func holds(state iam.State, removal iam.Change) (found bool) {
	switch removal := removal.(type) {
	case iam.RemoveMember:
		_, found = state.Members[iam.Fold(removal.User)]
	case iam.DetachPolicy:
		found = slices.Contains(state.Policies, removal.ARN)
	case iam.DeleteInlinePolicy:
		_, found = state.InlinePolicies[removal.Name]
	}
	return found
}

func (e *edit) changesRecord() bool {
	s := e.site
	switch {
	case len(e.remove)+len(e.add)+len(s.gone) > 0, !maps.Equal(e.claim, s.record.Claims[e.wish.self]):
		return true
	case e.wish.owner():
		return !s.state.Exists() || s.record.Owner != s.confirmed(s.record.Owner) || s.record.Added.GroupID != s.state.ID
	default:
		return s.state.Exists() && len(e.claim) > 0 && s.record.Added.GroupID != s.state.ID
	}
}

// recorded returns the record for the outcomes so far. With announce, it also holds the
// additions that are still to be made.
func (e *edit) recorded(announce bool) record.Record {
	s, self := e.site, e.wish.self
	r := s.record
	if s.state.Exists() {
		r.Group, r.Added = s.name, e.before.Added
		r.Added.GroupID = s.state.ID
	}
	r = r.Clone()
	if e.wish.owner() {
		r.Owner = s.confirmed(r.Owner)
	}
	for _, object := range s.gone {
		r.Claim(object, nil)
	}

	claim := e.claim.Union(nil)
	for _, change := range e.remove {
		names, name := entry(r.Added, change)
		_, member := change.(iam.RemoveMember)
		switch done := e.outcomes[change] == made; {
		case done && s.renaming:
			// The removal may have gone to a name that the group has left. The owner repeats it.
		case done:
			names.Remove(name)
		case member && e.before.Claims[self].Has(name):
			// The claim is how the object finds its way back to this group.
			claim.Add(name)
		}
	}
	r.Claim(self, claim)
	for _, change := range e.add {
		if announce || e.outcomes[change] != unmade {
			names, name := entry(r.Added, change)
			names.Add(name)
		}
	}
	return r
}

// entry returns where the record keeps the thing that a change adds or removes.
func entry(added record.Added, change iam.Change) (record.Names, string) {
	switch change := change.(type) {
	case iam.AddMember:
		return added.Members, change.User
	case iam.RemoveMember:
		return added.Members, change.User
	case iam.AttachPolicy:
		return added.Policies, change.ARN
	case iam.DetachPolicy:
		return added.Policies, change.ARN
	case iam.PutInlinePolicy:
		return added.InlinePolicies, change.Name
	case iam.DeleteInlinePolicy:
		return added.InlinePolicies, change.Name
	default:
		return record.Names{}, ""
	}
}
