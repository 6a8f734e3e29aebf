package group

import (
	"cmp"
	"slices"
	"sync"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/providers/iam"
)

// refusals sends the additions that IAM refused to the back of the line. A pass has only so
// much time, and hundreds of missing users would otherwise use it up before the rest had a turn.
type refusals struct {
	mu      sync.Mutex
	count   uint64
	objects map[record.Object]map[iam.Change]uint64
}

func (r *refusals) add(object record.Object, change iam.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.objects == nil {
		r.objects = map[record.Object]map[iam.Change]uint64{}
	}
	if r.objects[object] == nil {
		r.objects[object] = map[iam.Change]uint64{}
	}
	r.count++
	r.objects[object][change] = r.count
}

// order sorts an object's additions by when they were last refused, and forgets all others.
func (r *refusals) order(object record.Object, changes []iam.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := map[iam.Change]uint64{}
	for _, change := range changes {
		if turn, refused := r.objects[object][change]; refused {
			kept[change] = turn
		}
	}
	delete(r.objects, object)
	if len(kept) > 0 {
		r.objects[object] = kept
		slices.SortStableFunc(changes, func(a, b iam.Change) int { return cmp.Compare(kept[a], kept[b]) })
	}
}
