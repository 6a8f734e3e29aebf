package group

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
)

// notes is what is remembered of each object from one pass to the next. It makes passes come
// sooner and events more exact. Nothing goes wrong when a restart loses it.
type notes struct {
	mu sync.Mutex
	// waiting holds the objects that cannot go on until another does something about a user:
	// takes it out of one of its ten groups, or records a claim on it.
	waiting map[record.Object]awaited
	// refusedAt holds when IAM last refused each of an object's additions.
	refusedAt map[record.Object]map[change]time.Time
	// released tells a group's owner which members a Membership has left behind. The record
	// keeps no trace of them, so they would pass for added by hand.
	released map[record.Object]record.Names
}

type awaited struct {
	system string
	users  record.Names
}

func newNotes() *notes {
	return &notes{
		waiting: map[record.Object]awaited{}, refusedAt: map[record.Object]map[change]time.Time{}, released: map[record.Object]record.Names{},
	}
}

// renew replaces the notes on an object with what its updates call for: it waits for their
// waiting users, and keeps only the refusals of additions that are still to be made.
func (n *notes) renew(object record.Object, system string, updates []*update) {
	refusedAt := n.refusals(object)
	n.forget(object)
	for _, u := range updates {
		for _, user := range u.waiting {
			n.waitFor(object, system, user)
		}
		for _, c := range u.add {
			if at, ok := refusedAt[c]; ok {
				n.refuse(object, c, at)
			}
		}
	}
}

func (n *notes) forget(object record.Object) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.waiting, object)
	delete(n.refusedAt, object)
	delete(n.released, object)
}

// waitFor has an object wait for a user. stop undoes that, but leaves an earlier wait in place.
func (n *notes) waitFor(object record.Object, system, user string) (stop func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.waiting[object].users.Has(user) {
		return func() {}
	}
	if n.waiting[object].users == nil {
		n.waiting[object] = awaited{system: system, users: record.Names{}}
	}
	n.waiting[object].users.Add(user)
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.waiting[object].users.Remove(user); len(n.waiting[object].users) == 0 {
			delete(n.waiting, object)
		}
	}
}

// takeWaiting returns the objects other than self that wait for one of the users, and ends their waits.
func (n *notes) takeWaiting(self record.Object, system string, users []string) (found []record.Object) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for object, awaited := range n.waiting {
		if object != self && awaited.system == system && slices.ContainsFunc(users, awaited.users.Has) {
			found = append(found, object)
			delete(n.waiting, object)
		}
	}
	return found
}

func (n *notes) refuse(object record.Object, addition change, at time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.refusedAt[object] == nil {
		n.refusedAt[object] = map[change]time.Time{}
	}
	n.refusedAt[object][addition] = at
}

func (n *notes) refusals(object record.Object) map[change]time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.refusedAt[object])
}

// release tells the owner in r of the users that self alone claims there, less those in except.
func (n *notes) release(r record.Record, self record.Object, except ...record.Names) {
	owner, users := r.Owner.Object, minus(r.Claims[self], except...)
	if owner == self || owner == (record.Object{}) || len(users) == 0 {
		return
	}
	users = minus(users, claimedUsers(r, self))
	n.mu.Lock()
	defer n.mu.Unlock()
	n.released[owner] = users.Union(n.released[owner])
}

func (n *notes) releasedTo(owner record.Object) record.Names {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.released[owner]
}
