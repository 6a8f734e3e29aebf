package group

import (
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

// causeOf tells the withdrawal of what some object once asked for from the removal of what
// someone put there by hand, which has no cause of its own.
func (e *edit) causeOf(removal iam.Change) string {
	added, name := entry(e.before.Added, removal)
	if _, member := removal.(iam.RemoveMember); added.Has(name) || member && e.site.released.Has(name) {
		return loop.CauseApplied
	}
	return ""
}

// released tells a group's owner which members a Membership has left behind. The record keeps no
// trace of them, so they would pass for added by hand.
type released struct {
	mu     sync.Mutex
	owners map[record.Object]record.Names
}

// add notes the users on whom self has the only claim in r, but for those that the lists hold.
func (l *released) add(r record.Record, self record.Object, except ...record.Names) {
	owner := r.Owner.Object
	if owner == self || owner == (record.Object{}) {
		return
	}
	users := r.Claims[self].Union(nil)
	drop := func(names record.Names) {
		maps.DeleteFunc(users, func(user string, _ sets.Empty) bool { return names.Has(user) })
	}
	for _, names := range except {
		drop(names)
	}
	if len(users) == 0 {
		return
	}
	drop(held(r, self))

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.owners == nil {
		l.owners = map[record.Object]record.Names{}
	}
	l.owners[owner] = users.Union(l.owners[owner])
}

// take returns and forgets what was left to an owner.
func (l *released) take(owner record.Object) record.Names {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.owners, owner)
	return l.owners[owner]
}
