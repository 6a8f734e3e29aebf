package store

import (
	"container/heap"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/credkeel/credkeel/providers"
)

// When an answer is too old for its caller, the cache reads it again together with the others that
// are next to be. Their callers then find them fresh, and fall due together from there on. A batch
// only ever confirms a value: whatever it does not answer is read alone, which alone gives errors.

// BatchReader reads several secrets in one call, under one identity. It must be comparable.
type BatchReader interface {
	// BatchSize is the most names in one call.
	BatchSize() int
	// ReadBatch returns the values by name, and leaves out any that it did not get.
	ReadBatch(ctx context.Context, names []string) (map[string][]byte, error)
}

// Batchable says how a value that has been read alone can be read again in a batch.
type Batchable struct {
	Reader BatchReader
	// Name is the one that the store has answered to, with any version.
	Name string
}

const (
	// batchRest is how long a name that a batch did not answer is read alone, and how long a reader
	// is left unused after maxRefusals in a row. One refusal may be for a single name's sake.
	batchRest   = time.Hour
	maxRefusals = 3
)

// errNotInBatch has the callers of a read start another.
var errNotInBatch = errors.New("not answered in a batch")

// lane is the state of one BatchReader. It is guarded by the cache's mutex.
type lane struct {
	reader BatchReader
	// asked holds the answers that have been asked for since they were read. So nothing is read more often than it is asked for.
	asked byReadiness
	// alone holds until when each name is kept out of batches, and restsUntil until when all are.
	alone      map[string]time.Time
	restsUntil time.Time
	refusals   int
}

// member is a read's place in a lane.
type member struct {
	lane *lane
	name string
	key  version
	// ready is from when the answer may be replaced before it is too old, and index its place in asked or else -1.
	ready time.Time
	index int
}

func (c *cache) memberOf(key version, from *Batchable) *member {
	if from == nil {
		return nil
	}
	if c.lanes[from.Reader] == nil {
		c.lanes[from.Reader] = &lane{reader: from.Reader, alone: map[string]time.Time{}}
	}
	return &member{lane: c.lanes[from.Reader], name: from.Name, key: key, index: -1}
}

func (m *member) mayBatch(now time.Time) bool {
	return m != nil && !now.Before(m.lane.restsUntil) && !now.Before(m.lane.alone[m.name])
}

// offer lets batches take an answer along once it is half as old as its last caller accepts.
func (r *read) offer() {
	if r.leaveLane(); r.done == nil && r.interest.Stands() && r.member.mayBatch(time.Now()) {
		r.member.ready = r.began.Add(r.maxAge / 2)
		heap.Push(&r.member.lane.asked, r)
	}
}

func (r *read) offered() bool { return r.member != nil && r.member.index >= 0 }

func (r *read) leaveLane() {
	if r.offered() {
		heap.Remove(&r.member.lane.asked, r.member.index)
	}
}

// companions takes out of its lane the answers to read again together with one that is too old.
func (r *read) companions(now time.Time) (others []*read) {
	if r.done != nil || !r.member.mayBatch(now) {
		return nil
	}
	r.leaveLane()
	l := r.member.lane
	for len(others) < l.reader.BatchSize()-1 && len(l.asked) > 0 && !now.Before(l.asked[0].member.ready) {
		if next := heap.Pop(&l.asked).(*read); next.interest.Stands() && next.member.mayBatch(now) {
			others = append(others, next)
		}
	}
	return others
}

// startBatch replaces answers of one lane with reads that one call is to answer, and returns the first.
func (c *cache) startBatch(ctx context.Context, old []*read) *read {
	batch := make([]*read, len(old))
	for i, last := range old {
		batch[i] = c.begin(last.member.key)
		batch[i].member = last.member
	}
	go c.fetchBatch(ctx, old[0].member.lane, batch)
	return batch[0]
}

func (c *cache) fetchBatch(ctx context.Context, l *lane, batch []*read) {
	names := make([]string, len(batch))
	for i, r := range batch {
		names[i] = r.member.name
	}
	slices.Sort(names)
	values, err := contained(ctx, func(ctx context.Context) (map[string][]byte, error) {
		return l.reader.ReadBatch(ctx, slices.Compact(names))
	})

	c.mu.Lock()
	defer c.mu.Unlock()
	// An outage says nothing of what may be read in a batch.
	outage, rested := errors.Is(err, providers.ErrUnavailable), time.Now().Add(batchRest)
	switch {
	case len(values) > 0:
		l.refusals = 0
	case !outage:
		if l.refusals++; l.refusals >= maxRefusals {
			l.refusals, l.restsUntil = 0, rested
		}
	}
	for _, r := range batch {
		if value, ok := values[r.member.name]; ok {
			c.finish(r.member.key, r, packed{bytes: value}, nil)
			continue
		}
		if !outage {
			l.alone[r.member.name] = rested
		}
		c.finish(r.member.key, r, packed{}, errNotInBatch)
	}
}

func (l *lane) sweep() {
	maps.DeleteFunc(l.alone, func(_ string, until time.Time) bool { return !time.Now().Before(until) })
}

// byReadiness is a heap.
type byReadiness []*read

func (h byReadiness) Len() int           { return len(h) }
func (h byReadiness) Less(i, j int) bool { return h[i].member.ready.Before(h[j].member.ready) }

func (h byReadiness) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].member.index, h[j].member.index = i, j
}

func (h *byReadiness) Push(item any) {
	r := item.(*read)
	r.member.index, *h = len(*h), append(*h, r)
}

func (h *byReadiness) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	r.member.index, *h = -1, slices.Delete(*h, last, last+1)
	return r
}
