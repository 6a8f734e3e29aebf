// Package queue decides which object is reconciled next.
//
// controller-runtime's controller has one line of work and one fixed set of workers, which a
// hanging backend or a busy namespace can fill. Here each pool (a Backend) has workers of its
// own, and its lanes (the namespaces) take turns.
package queue

import (
	"container/list"
	"context"
	"runtime"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Key names an object.
type Key = types.NamespacedName

// Priority orders the work within a pool.
type Priority int

const (
	// Routine is for drift checks and retries.
	Routine Priority = iota
	// Urgent is for changes that somebody is waiting on.
	Urgent
)

// Place says where a key waits. Pools never hold each other up. The lanes of one pool take
// turns, and none may fill it.
type Place struct{ Pool, Lane string }

// Queue runs a function for each key that is added, never twice at once for one key.
type Queue struct {
	workers int
	place   func(Key) Place

	mu      sync.Mutex
	pools   map[string]*pool
	items   map[Key]*item
	timers  map[Key]*time.Timer
	start   func(Key) // nil unless the queue is running
	waiting int
}

// item is a key that is waiting, running, or running and due to run again.
type item struct {
	place     Place
	priority  Priority
	lane      *lane
	element   *list.Element // set while waiting
	startedAs Priority
	again     bool
	// surplus is set for a run that came back from a pause to a full lane. It takes no room from other lanes.
	surplus bool
}

// count adds the item's run to the load of its lane and its pool, or with -1 takes it away.
func (it *item) count(by int) {
	if it.lane.running[it.startedAs] += by; !it.surplus {
		it.lane.pool.running[it.startedAs] += by
	}
}

// New returns a queue that runs up to workers keys at once in each pool.
func New(workers int, place func(Key) Place) *Queue {
	return &Queue{
		workers: workers,
		place:   place,
		pools:   map[string]*pool{},
		items:   map[Key]*item{},
		timers:  map[Key]*time.Timer{},
	}
}

// Add asks for one run of key that starts after this call. It replaces any earlier AddAfter.
func (q *Queue) Add(key Key, priority Priority) {
	place := q.place(key)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stopTimer(key)

	it, known := q.items[key]
	switch {
	case !known:
		it = &item{place: place, priority: priority}
		q.items[key] = it
		q.enqueue(key, it)
	case it.element == nil:
		it.place, it.priority, it.again = place, max(it.priority, priority), true
	case place != it.place || priority > it.priority:
		previous := it.lane
		q.dequeue(it)
		it.place, it.priority = place, max(it.priority, priority)
		q.enqueue(key, it)
		q.prune(previous)
	}
}

// AddAfter adds key as routine work after delay. It replaces any earlier AddAfter.
func (q *Queue) AddAfter(key Key, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stopTimer(key)
	q.timers[key] = time.AfterFunc(delay, func() { q.Add(key, Routine) })
}

// Demote makes routine work of a key that waits for Run. A standby calls it for what the leader has
// seen to, or on taking over it would have every edit wait behind all that were ever made.
func (q *Queue) Demote(key Key) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if it := q.items[key]; q.start == nil && it != nil && it.element != nil {
		q.dequeue(it)
		it.priority = Routine
		q.enqueue(key, it)
	}
}

// Len returns the number of keys that are waiting for a worker.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting
}

// Run calls work for the keys added before and after, until ctx ends and those calls have returned.
func (q *Queue) Run(ctx context.Context, work func(context.Context, Key)) {
	var running sync.WaitGroup
	q.mu.Lock()
	q.start = func(key Key) {
		running.Go(func() {
			// A new goroutine for each key would have to grow its stack each time.
			for more := true; more; key, more = q.finish(key) {
				work(ctx, key)
				// A drift check on a shared read never waits. A row of them would have each answer that
				// an edit gets queue behind a whole time slice of every worker.
				runtime.Gosched()
			}
		})
	}
	for _, p := range q.pools {
		q.dispatch(p)
	}
	q.mu.Unlock()

	<-ctx.Done()
	q.mu.Lock()
	q.start = nil
	q.mu.Unlock()
	running.Wait()
}

func (q *Queue) stopTimer(key Key) {
	if timer, ok := q.timers[key]; ok {
		timer.Stop()
		delete(q.timers, key)
	}
}

func (q *Queue) enqueue(key Key, it *item) {
	p, ok := q.pools[it.place.Pool]
	if !ok {
		p = &pool{name: it.place.Pool, lanes: map[string]*lane{}}
		q.pools[p.name] = p
	}
	it.lane = p.lane(it.place.Lane)
	it.element = it.lane.waiting[it.priority].PushBack(key)
	q.waiting++
	q.dispatch(p)
}

func (q *Queue) dequeue(it *item) {
	it.lane.waiting[it.priority].Remove(it.element)
	it.element = nil
	q.waiting--
}

func (q *Queue) dispatch(p *pool) {
	for key, ok := q.take(p); ok; key, ok = q.take(p) {
		q.start(key)
	}
}

// take marks the key that is next in a pool as running, if one may run.
func (q *Queue) take(p *pool) (key Key, ok bool) {
	if q.start == nil {
		return key, false
	}
	if key, ok = p.next(q.workers); !ok {
		return key, false
	}
	it := q.items[key]
	q.dequeue(it)
	it.startedAs, it.priority, it.surplus = it.priority, Routine, false
	it.count(1)
	return key, true
}

// finish ends the run of a key, and returns the next one for its worker.
func (q *Queue) finish(key Key) (next Key, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	it := q.items[key]
	l := it.lane
	it.count(-1)
	if it.again {
		it.again = false
		q.enqueue(key, it)
	} else {
		delete(q.items, key)
	}
	next, ok = q.take(l.pool)
	q.dispatch(l.pool)
	q.prune(l)
	return next, ok
}

// prune forgets a lane, and its pool, once they are idle.
func (q *Queue) prune(l *lane) {
	if l.running.total() > 0 || l.paused > 0 || l.waiting[Routine].Len() > 0 || l.waiting[Urgent].Len() > 0 {
		return
	}
	l.pool.turns.Remove(l.turn)
	delete(l.pool.lanes, l.name)
	if len(l.pool.lanes) == 0 {
		delete(q.pools, l.pool.name)
	}
}
