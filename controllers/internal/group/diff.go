package group

import (
	"cmp"
	"maps"
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/group/policy"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/providers/iam"
)

// list is one of the three lists of things that a group holds.
type list int

const (
	members list = iota
	managedPolicies
	inlinePolicies
)

// in returns what Credkeel added to this list.
func (l list) in(added record.Added) record.Names {
	return [...]record.Names{members: added.Members, managedPolicies: added.Policies, inlinePolicies: added.InlinePolicies}[l]
}

// change adds one thing to a group, or removes one.
type change struct {
	iam.Change
	list list
	// name is the thing's folded name.
	name string
	// unseen marks the removal of something that Credkeel added and the read did not show. The
	// read may have been stale, and the record is about to forget the thing.
	unseen bool
	// blockedBy, for the removal of a blocked user, is the Backend that lists it.
	blockedBy queue.Key
}

// difference is what it takes to bring the contents of one group to what one object desires.
type difference struct {
	// All removals go before any addition, so that a swap fits within IAM's quotas.
	remove, add []change
	// claim is the object's recorded claim once the removals are made.
	claim record.Names
	// blocked lists the desired users that are blocked.
	blocked []string
	// waiting lists the users that stay until another object has recorded its claim on them.
	waiting []string
}

// diffContents compares the members and policies of a group that exists, or is about to.
func diffContents(g *observedGroup, want desired, blocked blocklist) difference {
	d := difference{claim: record.NamesOf(sortedKeys(want.users)...), remove: evictions(g, blocked)}
	d.removeMembers(g, want, blocked)
	for _, user := range sortedKeys(want.users) {
		if blocked.has(user) {
			d.blocked = append(d.blocked, want.users[user])
		} else if _, member := g.state.Members[user]; !member {
			d.add = append(d.add, change{Change: iam.AddMember{Group: g.name, User: want.users[user]}, list: members, name: user})
		}
	}
	if want.isGroup() {
		d.diffManagedPolicies(g, want)
		d.diffInlinePolicies(g, want)
	}
	return d
}

// evictions removes the blocked users, whoever claims or added them.
func evictions(g *observedGroup, blocked blocklist) (changes []change) {
	for _, user := range sortedKeys(blocked) {
		if spelling, member := g.state.Members[user]; member {
			changes = append(changes, change{Change: iam.RemoveMember{Group: g.name, User: spelling}, list: members, name: user, blockedBy: blocked[user]})
		}
	}
	return changes
}

// removeMembers removes the users that the object has no use for, unless another claims them.
// A Group answers for all that Credkeel added, and a Membership only for its own past claim.
func (d *difference) removeMembers(g *observedGroup, want desired, blocked blocklist) {
	added, claimed := g.added().Members, g.record.Claims[want.self]
	var leaving []string
	if want.isGroup() {
		leaving = surplus(want.users, added, g.state.Members, want.exclusive)
	} else {
		leaving = slices.DeleteFunc(surplus(want.users, claimed, nil, false), func(user string) bool { return !added.Has(user) })
	}
	if len(leaving) == 0 {
		return
	}
	othersClaim := claimedUsers(g.record, append([]record.Object{want.self}, g.vanished...)...)
	for _, user := range leaving {
		spelling, member := g.state.Members[user]
		switch {
		case member && blocked.has(user), othersClaim.Has(user):
		case g.pending.Has(user):
			d.waiting = append(d.waiting, user)
			if claimed.Has(user) {
				d.claim.Add(user)
			}
		default:
			removal := iam.RemoveMember{Group: g.name, User: cmp.Or(spelling, user)}
			d.remove = append(d.remove, change{Change: removal, list: members, name: user, unseen: !member})
		}
	}
}

func (d *difference) diffManagedPolicies(g *observedGroup, want desired) {
	attached := byFold(g.state.Policies)
	for _, key := range surplus(want.policies, g.added().Policies, attached, want.policies != nil) {
		removal := iam.DetachPolicy{Group: g.name, ARN: cmp.Or(attached[key], key)}
		d.remove = append(d.remove, change{Change: removal, list: managedPolicies, name: key, unseen: attached[key] == ""})
	}
	for _, key := range sortedKeys(want.policies) {
		if attached[key] == "" {
			d.add = append(d.add, change{Change: iam.AttachPolicy{Group: g.name, ARN: want.policies[key]}, list: managedPolicies, name: key})
		}
	}
}

func (d *difference) diffInlinePolicies(g *observedGroup, want desired) {
	documents := g.state.InlinePolicies
	present := byFold(sortedKeys(documents))
	for _, key := range surplus(want.inlinePolicies, g.added().InlinePolicies, present, want.inlinePolicies != nil) {
		removal := iam.DeleteInlinePolicy{Group: g.name, Name: cmp.Or(present[key], key)}
		d.remove = append(d.remove, change{Change: removal, list: inlinePolicies, name: key, unseen: present[key] == ""})
	}
	// A group's documents share one quota of size, so those that shrink go first.
	growth := func(key string) int { return len(want.inlinePolicies[key].document) - len(documents[present[key]]) }
	keys := sortedKeys(want.inlinePolicies)
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(growth(a), growth(b)) })
	for _, key := range keys {
		wanted := want.inlinePolicies[key]
		if name := cmp.Or(present[key], wanted.name); !policy.Equal(documents[name], wanted.document) {
			put := iam.PutInlinePolicy{Group: g.name, Name: name, Document: wanted.document}
			d.add = append(d.add, change{Change: put, list: inlinePolicies, name: key})
		}
	}
}

// surplus returns, in order, the folded names that were added and are not wanted. If the object's
// list is exclusive, so that nothing else may be there, it counts those that are present as well.
func surplus[V any](wanted map[string]V, added record.Names, present map[string]string, exclusive bool) []string {
	names := slices.Collect(maps.Keys(added))
	if exclusive {
		names = slices.AppendSeq(names, maps.Keys(present))
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		_, ok := wanted[name]
		return ok
	})
	slices.Sort(names)
	return slices.Compact(names)
}
