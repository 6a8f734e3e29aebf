package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/credkeel/credkeel/providers"
)

const (
	// minKeep is how long an answer stays when nobody has asked for one as old. It is also
	// the time between two sweeps for those that nobody would take any more.
	minKeep = time.Minute
	// maxCacheBytes bounds one client's answers. Past it, a new one displaces others.
	maxCacheBytes = 32 << 20
	// answerCost is about what an answer takes in memory besides its name and content.
	answerCost = 256
	// readTimeout ends a shared read that all of its callers may have left.
	readTimeout = 2 * time.Minute
)

// Cached returns a provider that honours Ref.MaxAge and sets State.AsOf, on top of one that
// reads live every time. Callers who accept the same answer share one read, even while it is
// under way. "Not found" is kept like any answer; failures are not. Values that are Batchable are
// read again in batches, for as long as the providers.Interest of their last caller stands.
//
// Each Open wraps its own client, so an answer never passes from one identity to another.
// The result is a Writer or a Lister if live is.
func Cached(live Provider) Provider {
	c := &cache{Provider: live, reads: map[version]*read{}, lanes: map[BatchReader]*lane{}}
	writer, writes := live.(Writer)
	lister, lists := live.(Lister)
	switch {
	case writes && lists:
		return struct {
			writeThrough
			Lister
		}{writeThrough{c, writer}, lister}
	case writes:
		return writeThrough{c, writer}
	case lists:
		return struct {
			*cache
			Lister
		}{c, lister}
	}
	return c
}

// writeThrough forgets a secret after each write of its content. One that failed may have arrived too.
type writeThrough struct {
	*cache
	Writer
}

func (w writeThrough) Put(ctx context.Context, seen Stored, content State, mark string) error {
	defer w.forget(seen.Path)
	return w.Writer.Put(ctx, seen, content, mark)
}

func (w writeThrough) Delete(ctx context.Context, seen Stored) error {
	defer w.forget(seen.Path)
	return w.Writer.Delete(ctx, seen)
}

func (w writeThrough) Recover(ctx context.Context, seen Stored, content State, mark string) error {
	defer w.forget(seen.Path)
	return w.Writer.Recover(ctx, seen, content, mark)
}

type version struct{ path, version string }

type cache struct {
	Provider

	mu      sync.Mutex
	reads   map[version]*read // the latest of each version
	bytes   int               // of the reads that are over
	sweeper *time.Timer       // nil while there are no reads
	lanes   map[BatchReader]*lane
}

// read is guarded by the cache's mutex. Its outcome never changes once it is over.
type read struct {
	began time.Time
	keep  time.Duration // the longest MaxAge asked for
	done  chan struct{} // closed and dropped when it is over

	content packed
	err     error

	// member is nil unless the answer is Batchable. interest and maxAge are the last caller's.
	member   *member
	interest *providers.Interest
	maxAge   time.Duration
}

func (r *read) answered() bool { return r.err == nil || errors.Is(r.err, providers.ErrNotFound) }

func (r *read) size(key version) int {
	return answerCost + len(key.path) + len(key.version) + len(r.content.bytes)
}

func (c *cache) Observe(ctx context.Context, ref Ref) (State, error) {
	if err := ctx.Err(); err != nil {
		return State{}, providers.Unanswered(err)
	}
	r, done := c.join(ctx, ref)
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
			return State{}, providers.Unanswered(ctx.Err())
		}
	}
	switch {
	case errors.Is(r.err, errNotInBatch):
		// The read has been dropped, so the next is a single one.
		return c.Observe(ctx, ref)
	case !r.answered():
		return State{}, r.err
	}
	return r.content.unpack(r.began), r.err
}

// join returns a read that began recently enough for ref, and starts one if there is none.
// The channel is nil if the read is over.
func (c *cache) join(ctx context.Context, ref Ref) (*read, <-chan struct{}) {
	key := version{ref.Path, ref.Version}
	c.mu.Lock()
	defer c.mu.Unlock()

	r := c.reads[key]
	if r == nil || time.Since(r.began) >= ref.MaxAge {
		r = c.start(context.WithoutCancel(ctx), key, ref.MaxAge == 0)
	}
	if r.keep = max(r.keep, ref.MaxAge); ref.MaxAge > 0 {
		r.interest, r.maxAge = providers.InterestOf(ctx), ref.MaxAge
		r.offer()
	}
	return r, r.done
}

// start reads a secret anew: alone if it is new, has no company, or is wanted live. It needs the mutex held.
func (c *cache) start(ctx context.Context, key version, live bool) *read {
	if last := c.reads[key]; last != nil && !live {
		if others := last.companions(time.Now()); len(others) > 0 {
			return c.startBatch(ctx, append([]*read{last}, others...))
		}
	}
	r := c.begin(key)
	go c.fetch(ctx, key, r)
	return r
}

// begin puts a read that is under way in the place of any other. It needs the mutex held.
func (c *cache) begin(key version) *read {
	r := &read{began: time.Now(), done: make(chan struct{}), keep: minKeep}
	if last := c.reads[key]; last != nil {
		r.keep = last.keep
		c.drop(key)
	}
	c.reads[key] = r
	if c.sweeper == nil {
		c.sweeper = time.AfterFunc(minKeep, c.sweep)
	}
	return r
}

func (c *cache) fetch(ctx context.Context, key version, r *read) {
	state, err := contained(ctx, func(ctx context.Context) (State, error) {
		return c.Provider.Observe(ctx, Ref{Path: key.path, Version: key.version})
	})
	content := pack(state)

	c.mu.Lock()
	defer c.mu.Unlock()
	r.member = c.memberOf(key, state.Batchable)
	c.finish(key, r, content, err)
}

// finish gives a read its outcome. It needs the mutex held.
func (c *cache) finish(key version, r *read, content packed, err error) {
	r.content, r.err = content, err
	switch size := r.size(key); {
	case c.reads[key] != r: // overtaken by a later read
	case !r.answered() || size > maxCacheBytes:
		c.drop(key)
	default:
		c.makeRoom(size)
		c.bytes += size
	}
	close(r.done)
	if r.done = nil; c.reads[key] == r {
		r.offer()
	}
}

// contained runs a read that several callers may share.
func contained[T any](ctx context.Context, read func(context.Context) (T, error)) (_ T, err error) {
	// This goroutine is out of reach of the reconciler's own recovery, and an SDK that
	// trips over one server's reply must not end the process for every tenant.
	defer func() {
		if recover() != nil {
			err = providers.Errorf(providers.ErrUnavailable, "the server's reply could not be understood; check the Backend's address")
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return read(ctx)
}

// forget drops the reads of every version of a secret. Those under way still answer the callers
// that have joined them, and no later one.
func (c *cache) forget(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.reads {
		if key.path == path {
			c.drop(key)
		}
	}
}

func (c *cache) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, r := range c.reads {
		// An answer that is too old still says what its caller's batch is to read.
		if time.Since(r.began) >= r.keep && (!r.offered() || !r.interest.Stands()) {
			c.drop(key)
		}
	}
	for _, l := range c.lanes {
		l.sweep()
	}
	if len(c.reads) == 0 {
		c.stopSweeping()
	} else {
		c.sweeper.Reset(minKeep)
	}
}

// stopSweeping needs the mutex held.
func (c *cache) stopSweeping() {
	if c.sweeper != nil {
		c.sweeper.Stop()
		c.sweeper = nil
	}
}

// makeRoom drops answers at random: tenants choose how long theirs are kept, so one could
// otherwise fill the cache for good. It needs the mutex held.
func (c *cache) makeRoom(size int) {
	for key, r := range c.reads {
		if c.bytes+size <= maxCacheBytes {
			return
		}
		if r.done == nil {
			c.drop(key)
		}
	}
}

// drop needs the mutex held.
func (c *cache) drop(key version) {
	if r := c.reads[key]; r.done == nil {
		c.bytes -= r.size(key)
		r.leaveLane()
	}
	delete(c.reads, key)
}

func (c *cache) Close() error {
	c.mu.Lock()
	clear(c.reads)
	clear(c.lanes)
	c.bytes = 0
	c.stopSweeping()
	c.mu.Unlock()
	return c.Provider.Close()
}
