package group

import (
	"maps"
	"slices"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	// clockSkew is how far IAM's clock may be from ours. Past it, AWS refuses our signatures.
	clockSkew = 5 * time.Minute
	// maxReadLag is how long after a group's creation or rename a read may still not show it.
	maxReadLag = 15 * time.Second
)

// observedGroup is all that was observed of one group name. There may be no such group.
type observedGroup struct {
	// name is the spelling to call the group by.
	name   string
	record record.Record
	state  iam.State
	// corrected is set if state holds a recent write of our own that IAM's answer lacked.
	corrected bool

	// pending holds the users that another object claims but has not yet recorded.
	pending record.Names
	// vanished lists the objects that are gone without having withdrawn their claims.
	vanished []record.Object
	// expired lists the objects that share a user with this one, and whose claims are past their date.
	expired []record.Object
	// released holds the users whose last claim has ended since the owner's last pass.
	released record.Names
	// ownerVanished is set if the recorded owner does not exist.
	ownerVanished bool
	// renaming is set for a Membership if the owner is part way through a rename.
	renaming bool
}

// added returns what Credkeel added to this very group, and not to an earlier one of its name.
func (g *observedGroup) added() record.Added {
	if !g.state.Exists() || g.record.Added.GroupID != g.state.ID {
		return record.Added{}
	}
	return g.record.Added
}

// isOwnedBy reports whether a record's entry proves that the group is its owner's. An entry with
// the group's id does. So does an intent to create, if the group was made at that time and has
// no policies: Credkeel gives it none until it has recorded the id.
func (g *observedGroup) isOwnedBy(owner record.Owner) bool {
	switch {
	case !g.state.Exists():
		return false
	case owner.GroupID == g.state.ID:
		return true
	default:
		return owner.Creating && owner == g.record.Owner && g.state.Created.Sub(owner.Since).Abs() <= clockSkew &&
			len(g.state.Policies)+len(g.state.InlinePolicies) == 0
	}
}

// confirmed returns an entry that isOwnedBy accepts, with the group's id in place of any intent.
func (g *observedGroup) confirmed(owner record.Owner) record.Owner {
	owner.Adopted = owner.Adopted && owner.GroupID == g.state.ID
	owner.GroupID, owner.Creating = g.state.ID, false
	return owner
}

// belongsToAnother reports whether the name belongs to an object other than self.
func (g *observedGroup) belongsToAnother(self record.Object) bool {
	owner := g.record.Owner
	return owner.Object != record.Object{} && owner.Object != self && !g.ownerVanished && (!g.state.Exists() || g.isOwnedBy(owner))
}

// mayYetAppear reports whether the group's absence may be no more than a stale read. Seeing it
// under another name proves nothing, as that read may be the stale one.
func (g *observedGroup) mayYetAppear(now time.Time) bool {
	return !g.state.Exists() && now.Sub(g.record.Owner.Since) < maxReadLag
}

// mayBePredecessor reports whether the read may show an earlier group than the one just put under this name.
func (g *observedGroup) mayBePredecessor(now time.Time) bool {
	owner := g.record.Owner
	return g.state.Exists() && g.state.ID != owner.GroupID && now.Sub(owner.Since) < maxReadLag &&
		(owner.Creating || g.state.Created.Before(owner.Since.Truncate(time.Second)))
}

// claimedUsers returns the users that any object but the given ones has a recorded claim on.
func claimedUsers(r record.Record, except ...record.Object) record.Names {
	users := record.Names{}
	for object, claim := range r.Claims {
		if !slices.Contains(except, object) {
			maps.Copy(users, claim)
		}
	}
	return users
}

// without returns a record from which an object has withdrawn, leaving the group as it is.
// What was added for that object alone stops being Credkeel's to take away.
func without(r record.Record, object record.Object) record.Record {
	r = r.Clone()
	left := r.Claims[object]
	if r.Owner.Object == object {
		r.Owner, r.Added.Policies, r.Added.InlinePolicies = record.Owner{}, nil, nil
		left = r.Added.Members
	}
	r.Claim(object, nil)
	r.Added.Members = minus(r.Added.Members, minus(left, claimedUsers(r)))
	return r
}

// withOwner returns a record that has passed to owner.
func withOwner(r record.Record, name string, owner record.Owner) record.Record {
	if previous := r.Owner.Object; previous != owner.Object {
		r = without(r, previous)
	}
	r = r.Clone()
	r.Group, r.Owner = name, owner
	return r
}
