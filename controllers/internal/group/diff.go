package group

import (
	"cmp"
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/controllers/internal/policy"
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
		d.diffPolicies(g, want)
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
		leaving = iamname.Surplus(want.users, sortedKeys(added), g.state.Members, want.exclusive)
	} else {
		leaving = slices.DeleteFunc(iamname.Surplus(want.users, sortedKeys(claimed), nil, false), func(user string) bool { return !added.Has(user) })
	}
	if len(leaving) == 0 {
		return
	}
	othersClaim := claimedUsers(g.record, slices.Concat([]record.Object{want.self}, g.vanished, g.expired)...)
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

func (d *difference) diffPolicies(g *observedGroup, want desired) {
	lists := policy.Lists{Managed: want.policies, Inline: want.inlinePolicies}
	detach, attach := lists.DiffManaged(g.state.Policies, sortedKeys(g.added().Policies))
	remove, put := lists.DiffInline(g.state.InlinePolicies, sortedKeys(g.added().InlinePolicies))
	for _, c := range detach {
		d.remove = append(d.remove, change{Change: iam.DetachPolicy{Group: g.name, ARN: c.Name}, list: managedPolicies, name: c.Key, unseen: c.Unseen})
	}
	for _, c := range remove {
		d.remove = append(d.remove, change{Change: iam.DeleteInlinePolicy{Group: g.name, Name: c.Name}, list: inlinePolicies, name: c.Key, unseen: c.Unseen})
	}
	for _, c := range attach {
		d.add = append(d.add, change{Change: iam.AttachPolicy{Group: g.name, ARN: c.Name}, list: managedPolicies, name: c.Key})
	}
	for _, c := range put {
		d.add = append(d.add, change{Change: iam.PutInlinePolicy{Group: g.name, Name: c.Name, Document: c.Document}, list: inlinePolicies, name: c.Key})
	}
}
