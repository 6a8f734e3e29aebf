package secret

import (
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/queue"
)

// relation ties waiters to keys, and can be read in both directions. Its zero value is empty.
type relation[K comparable] struct {
	waiters map[K]map[queue.Waiter]bool
	keys    map[queue.Waiter][]K
}

func (r *relation[K]) add(waiter queue.Waiter, key K) {
	if r.waiters == nil {
		r.waiters, r.keys = map[K]map[queue.Waiter]bool{}, map[queue.Waiter][]K{}
	}
	if r.waiters[key] == nil {
		r.waiters[key] = map[queue.Waiter]bool{}
	}
	if !r.waiters[key][waiter] {
		r.waiters[key][waiter], r.keys[waiter] = true, append(r.keys[waiter], key)
	}
}

// keepOnly drops a waiter's other keys, and reports whether it had any.
func (r *relation[K]) keepOnly(waiter queue.Waiter, keep []K) (dropped bool) {
	kept := slices.DeleteFunc(r.keys[waiter], func(key K) bool {
		if slices.Contains(keep, key) {
			return false
		}
		if delete(r.waiters[key], waiter); len(r.waiters[key]) == 0 {
			delete(r.waiters, key)
		}
		dropped = true
		return true
	})
	if len(kept) == 0 {
		delete(r.keys, waiter)
	} else {
		r.keys[waiter] = kept
	}
	return dropped
}
