package queue

import (
	"context"
	"time"
)

// pausesPerWorker bounds the runs of a pool that have lent their workers. Further ones pause with theirs.
const pausesPerWorker = 4

// Pause waits for a time, or until ctx ends, and meanwhile lends the worker of the key's run to another key.
//
// The run then goes on without waiting for a worker, since those that have them may be waiting for a
// name that it has locked. Its lane starts nothing until it is within its share again.
func (w Waiter) Pause(ctx context.Context, length time.Duration) error {
	defer w.Queue.lend(w.Key)()
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q *Queue) lend(key Key) (takeBack func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	it := q.items[key]
	if it == nil || it.element != nil || it.lane.pool.paused == pausesPerWorker*q.workers {
		return func() {}
	}
	l := it.lane
	it.count(-1)
	l.paused++
	l.pool.paused++
	q.dispatch(l.pool)
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		it.surplus = !l.running.admits(it.startedAs, most(q.workers))
		it.count(1)
		l.paused--
		l.pool.paused--
	}
}
