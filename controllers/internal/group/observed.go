package group

import (
	"time"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	// clockSkew is how far IAM's clock may be from ours. Past it, AWS refuses our signatures.
	clockSkew = 5 * time.Minute
	// doubt is how long after its creation or rename a group that reads as missing may still exist.
	doubt = 15 * time.Second
)

// site is all that was observed of one group name.
type site struct {
	// name is the spelling to call the group by.
	name   string
	record record.Record
	state  iam.State

	// pending holds the users that another object claims but has not yet recorded.
	pending record.Names
	// gone lists the claimants that have vanished without withdrawing their claims.
	gone []record.Object
	// released holds the users whose last claim has ended since the owner last looked.
	released record.Names
	// ownerGone is set if the recorded owner no longer exists.
	ownerGone bool
	// renaming is set for a Membership if the owner is part way through a rename.
	renaming bool
}

// added returns what Credkeel added to the group that is there now.
func (s *site) added() record.Added {
	if !s.state.Exists() || s.record.Added.GroupID != s.state.ID {
		return record.Added{}
	}
	return s.record.Added
}

// owns reports whether owner's entry proves that the group there now is its own. An intent
// to create does so for a group made at that time, and to which no policy has been given,
// as Credkeel gives none until it has recorded the id.
func (s *site) owns(owner record.Owner) bool {
	switch {
	case !s.state.Exists():
		return false
	case owner.GroupID == s.state.ID:
		return true
	default:
		return owner.Creating && owner == s.record.Owner && s.state.Created.Sub(owner.Since).Abs() <= clockSkew &&
			len(s.state.Policies)+len(s.state.InlinePolicies) == 0
	}
}

// confirmed returns the entry of an owner for which owns is true, with the group's id in it.
func (s *site) confirmed(owner record.Owner) record.Owner {
	owner.Adopted = owner.Adopted && owner.GroupID == s.state.ID
	owner.GroupID, owner.Creating = s.state.ID, false
	return owner
}

// reservedFrom reports whether the name belongs to an object other than self.
func (s *site) reservedFrom(self record.Object) bool {
	owner := s.record.Owner
	return owner.Object != record.Object{} && owner.Object != self && !s.ownerGone && (!s.state.Exists() || s.owns(owner))
}

// inDoubt reports whether the group's absence may be no more than a stale read. Seeing it
// under another name settles nothing, as that read may be the stale one.
func (s *site) inDoubt(now time.Time) bool {
	return !s.state.Exists() && now.Sub(s.record.Owner.Since) < doubt
}

// superseded reports whether the read may show an earlier group than the one just put under this name.
func (s *site) superseded(now time.Time) bool {
	owner := s.record.Owner
	return s.state.Exists() && s.state.ID != owner.GroupID && now.Sub(owner.Since) < doubt &&
		(owner.Creating || s.state.Created.Before(owner.Since.Truncate(time.Second)))
}

// held returns the users that objects other than self have a recorded claim on.
func held(r record.Record, self record.Object) record.Names {
	users := record.Names{}
	for object, claim := range r.Claims {
		if object != self {
			for user := range claim {
				users.Add(user)
			}
		}
	}
	return users
}

// without returns a record from which an object has withdrawn, leaving the group as it is.
// What was added for that object alone is no longer Credkeel's to take away.
func without(r record.Record, object record.Object) record.Record {
	r = r.Clone()
	left := r.Claims[object]
	if r.Owner.Object == object {
		r.Owner, r.Added.Policies, r.Added.InlinePolicies = record.Owner{}, nil, nil
		left = r.Added.Members
	}
	others := held(r, object)
	for user := range left {
		if !others.Has(user) {
			r.Added.Members.Remove(user)
		}
	}
	r.Claim(object, nil)
	return r
}

// ownedBy returns a record that has passed to owner.
func ownedBy(r record.Record, name string, owner record.Owner) record.Record {
	if previous := r.Owner.Object; previous != owner.Object {
		r = without(r, previous)
	}
	r = r.Clone()
	r.Group, r.Owner = name, owner
	return r
}
