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
// under way. "Not found" is kept like any answer; failures are not.
//
// Each Open wraps its own client, so an answer never passes from one identity to another.
// The result is a Writer or a Lister if live is.
func Cached(live Provider) Provider {
	c := &cache{Provider: live, reads: map[version]*read{}}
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
}

// read is guarded by the cache's mutex. Its outcome never changes once it is over.
type read struct {
	began time.Time
	keep  time.Duration // the longest MaxAge asked for
	done  chan struct{} // closed and dropped when it is over

	content packed
	err     error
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
	if !r.answered() {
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

	keep := max(ref.MaxAge, minKeep)
	if last := c.reads[key]; last != nil {
		last.keep = max(last.keep, keep)
		if time.Since(last.began) < ref.MaxAge {
			return last, last.done
		}
		keep = last.keep
		c.drop(key)
	}
	r := &read{began: time.Now(), done: make(chan struct{}), keep: keep}
	c.reads[key] = r
	if c.sweeper == nil {
		c.sweeper = time.AfterFunc(minKeep, c.sweep)
	}
	go c.fetch(context.WithoutCancel(ctx), key, r)
	return r, r.done
}

func (c *cache) fetch(ctx context.Context, key version, r *read) {
	state, err := c.observeLive(ctx, key)
	content := pack(state)

	c.mu.Lock()
	defer c.mu.Unlock()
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
	r.done = nil
}

func (c *cache) observeLive(ctx context.Context, key version) (state State, err error) {
	// This goroutine is out of reach of the reconciler's own recovery, and an SDK that
	// trips over one server's reply must not end the process for every tenant.
	defer func() {
		if recover() != nil {
			err = providers.Errorf(providers.ErrUnavailable, "the server's reply could not be understood; check the Backend's address")
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return c.Provider.Observe(ctx, Ref{Path: key.path, Version: key.version})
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
		if time.Since(r.began) >= r.keep {
			c.drop(key)
		}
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
	}
	delete(c.reads, key)
}

func (c *cache) Close() error {
	c.mu.Lock()
	clear(c.reads)
	c.bytes = 0
	c.stopSweeping()
	c.mu.Unlock()
	return c.Provider.Close()
}
