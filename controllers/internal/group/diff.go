package group

import (
	"cmp"
	"maps"
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/group/policy"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/providers/iam"
)

// difference is what it takes to bring the contents of one group to one object's wish.
type difference struct {
	// All removals go before any addition, so that a swap fits within IAM's quotas.
	remove, add []iam.Change
	// claim is the object's recorded claim once the removals are made.
	claim record.Names
	// keptOut holds every blocked user, and blocked lists those of them that are wished for.
	keptOut record.Names
	blocked []string
	// waiting lists the users that stay until another object has recorded its claim on them.
	waiting []string
}

// diffContents compares the members and policies of a group that exists, or is about to.
//
// What Credkeel added is removed even if it was not seen: the read may have been stale, and
// the record is about to forget it.
func diffContents(s *site, w wish, blocked record.Names) difference {
	d := difference{claim: record.NamesOf(sortedKeys(w.users)...), keptOut: blocked}
	d.removeMembers(s, w, blocked)
	for _, user := range sortedKeys(w.users) {
		if blocked.Has(user) {
			d.blocked = append(d.blocked, w.users[user])
		} else if _, member := s.state.Members[user]; !member {
			d.add = append(d.add, iam.AddMember{Group: s.name, User: w.users[user]})
		}
	}
	if w.owner() {
		d.diffPolicies(s, w)
		d.diffInlinePolicies(s, w)
	}
	return d
}

func (d *difference) removeMembers(s *site, w wish, blocked record.Names) {
	d.remove = evictions(s.name, s.state, blocked)
	leaving := leavers(s, w)
	if len(leaving) == 0 {
		return
	}
	claims := s.record
	if len(s.gone) > 0 {
		claims = claims.Clone()
		for _, object := range s.gone {
			claims.Claim(object, nil)
		}
	}
	others := held(claims, w.self)
	for _, user := range leaving.Sorted() {
		spelling, member := s.state.Members[user]
		switch {
		case member && blocked.Has(user), others.Has(user):
		case s.pending.Has(user):
			d.waiting = append(d.waiting, user)
			if s.record.Claims[w.self].Has(user) {
				d.claim.Add(user)
			}
		default:
			d.remove = append(d.remove, iam.RemoveMember{Group: s.name, User: cmp.Or(spelling, user)})
		}
	}
}

// leavers returns the users that the object would remove if no other claimed them. A Membership
// answers for its own past claim, and the owner for the whole group.
func leavers(s *site, w wish) record.Names {
	added := s.added().Members
	leaving := record.Names{}
	consider := func(user string) {
		if _, wished := w.users[user]; !wished {
			leaving.Add(user)
		}
	}
	if !w.owner() {
		for user := range s.record.Claims[w.self] {
			if added.Has(user) {
				consider(user)
			}
		}
		return leaving
	}
	for user := range added {
		consider(user)
	}
	if w.exclusive {
		for user := range s.state.Members {
			consider(user)
		}
	}
	return leaving
}

// evictions removes the blocked users, whoever claims or added them.
func evictions(group string, state iam.State, blocked record.Names) []iam.Change {
	var changes []iam.Change
	for _, user := range blocked.Sorted() {
		if spelling, member := state.Members[user]; member {
			changes = append(changes, iam.RemoveMember{Group: group, User: spelling})
		}
	}
	return changes
}

func (d *difference) diffPolicies(s *site, w wish) {
	attached := byFold(s.state.Policies)
	for _, arn := range surplus(attached, w.policies, s.added().Policies) {
		d.remove = append(d.remove, iam.DetachPolicy{Group: s.name, ARN: arn})
	}
	for _, key := range sortedKeys(w.policies) {
		if _, ok := attached[key]; !ok {
			d.add = append(d.add, iam.AttachPolicy{Group: s.name, ARN: w.policies[key]})
		}
	}
}

func (d *difference) diffInlinePolicies(s *site, w wish) {
	documents := s.state.InlinePolicies
	present := byFold(sortedKeys(documents))
	for _, name := range surplus(present, w.inlinePolicies, s.added().InlinePolicies) {
		d.remove = append(d.remove, iam.DeleteInlinePolicy{Group: s.name, Name: name})
	}
	var puts []iam.PutInlinePolicy
	for _, key := range sortedKeys(w.inlinePolicies) {
		wished := w.inlinePolicies[key]
		name := cmp.Or(present[key], wished.name)
		if !policy.Equal(documents[name], wished.document) {
			puts = append(puts, iam.PutInlinePolicy{Group: s.name, Name: name, Document: wished.document})
		}
	}
	// A group's documents share one quota of size, so those that shrink go first.
	growth := func(put iam.PutInlinePolicy) int { return len(put.Document) - len(documents[put.Name]) }
	slices.SortStableFunc(puts, func(a, b iam.PutInlinePolicy) int { return cmp.Compare(growth(a), growth(b)) })
	for _, put := range puts {
		d.add = append(d.add, put)
	}
}

// surplus returns what is not wished for of what Credkeel added and, if the list is
// managed, of what is present.
func surplus[V any](present map[string]string, wished map[string]V, added record.Names) []string {
	candidates := added.Union(nil)
	if wished != nil {
		for key := range maps.Keys(present) {
			candidates.Add(key)
		}
	}
	var names []string
	for _, key := range candidates.Sorted() {
		if _, ok := wished[key]; !ok {
			names = append(names, cmp.Or(present[key], key))
		}
	}
	return names
}

// diffMissing is the difference for a Membership whose group does not exist. It keeps as much
// of its claim as it still wishes for, since the group may only be in the middle of a rename.
func diffMissing(s *site, w wish) difference {
	d := difference{claim: record.Names{}}
	for user := range w.users {
		if s.record.Claims[w.self].Has(user) {
			d.claim.Add(user)
		}
	}
	return d
}
