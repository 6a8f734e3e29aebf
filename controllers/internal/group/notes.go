package group

import (
	"slices"
	"sync"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
)

// waiters remembers which objects cannot go on until another does something about a user:
// takes it out of one of its ten groups, or records a claim on it.
type waiters struct {
	mu      sync.Mutex
	objects map[record.Object]waiter
}

type waiter struct {
	system string
	users  record.Names
}

func (w *waiters) add(object record.Object, system string, users ...string) {
	for _, user := range users {
		w.try(object, system, user)
	}
}

// try is add for a wait that may turn out to be needless. undo leaves an earlier wait in place.
func (w *waiters) try(object record.Object, system, user string) (undo func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.objects[object].users.Has(user) {
		return func() {}
	}
	if w.objects == nil {
		w.objects = map[record.Object]waiter{}
	}
	if w.objects[object].users == nil {
		w.objects[object] = waiter{system: system, users: record.Names{}}
	}
	w.objects[object].users.Add(user)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.objects[object].users.Remove(user); len(w.objects[object].users) == 0 {
			delete(w.objects, object)
		}
	}
}

func (w *waiters) forget(object record.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.objects, object)
}

// take returns and forgets the objects other than self that wait for one of the users.
func (w *waiters) take(self record.Object, system string, users ...string) []record.Object {
	w.mu.Lock()
	defer w.mu.Unlock()
	var found []record.Object
	for object, waiter := range w.objects {
		if object != self && waiter.system == system && slices.ContainsFunc(users, waiter.users.Has) {
			found = append(found, object)
			delete(w.objects, object)
		}
	}
	return found
}
