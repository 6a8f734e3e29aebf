package group

import (
	"context"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
)

// ownerDelay lets a Group take in a burst of Memberships with one read.
const ownerDelay = time.Second

// shared is what all Groups and Memberships have in common.
type shared struct {
	records *record.Store
	others  others
	now     func() time.Time

	recent   recentWrites
	waiters  waiters
	refusals refusals
	released released
}

// others is the rest of the cluster's Groups and Memberships, as one of them sees it.
type others interface {
	// pending returns those of the matching users that an object other than self claims in the
	// site's group, with the right to enforce it, and has not recorded yet.
	pending(ctx context.Context, self record.Object, s *site, match func(user string) bool) record.Names
	// missingFor returns how long an object has been known not to exist, and whether it is.
	missingFor(object record.Object) (time.Duration, bool)
	wake(object record.Object, after time.Duration)
	// wakeJoiners wakes the Memberships that name a group.
	wakeJoiners(group string)
}

// forget drops what is remembered of a deleted object.
func (s *shared) forget(object record.Object) {
	s.waiters.forget(object)
	s.refusals.order(object, nil)
	s.released.take(object)
}

// wakeOwnerOf has a group's owner recount its members, and remove those that only it may.
func (s *shared) wakeOwnerOf(r record.Record, except record.Object) {
	if owner := r.Owner.Object; owner != except && owner != (record.Object{}) {
		s.others.wake(owner, ownerDelay)
	}
}
