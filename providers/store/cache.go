package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/credkeel/credkeel/providers"
)

const (
	// minKeep is how long an answer stays when nobody has asked for one as old.
	minKeep = time.Minute
	// maxCacheBytes bounds one client's answers. Past it, a new one displaces others.
	maxCacheBytes = 32 << 20
	// answerCost and fieldCost are about what each takes in memory besides its text.
	answerCost, fieldCost = 1 << 10, 64
	// readTimeout ends a shared read that all of its callers may have left.
	readTimeout = 2 * time.Minute
)

// Cached returns a provider that honours Ref.MaxAge and sets State.AsOf, on top of one that
// reads live every time. Callers who accept the same answer share one read, even while it is
// under way. "Not found" is kept like any answer; failures are not.
//
// Each Open wraps its own client, so an answer never passes from one identity to another.
func Cached(live Provider) Provider {
	return &cache{Provider: live, reads: map[version]*read{}}
}

type version struct{ path, version string }

type cache struct {
	Provider

	mu    sync.Mutex
	reads map[version]*read // the latest of each version
	bytes int
}

type read struct {
	began time.Time
	done  chan struct{}
	// Set before done is closed.
	state State
	err   error
	// Guarded by the cache's mutex.
	keep   time.Duration // the longest MaxAge asked for
	bytes  int
	expiry *time.Timer
}

func (c *cache) Observe(ctx context.Context, ref Ref) (State, error) {
	if err := ctx.Err(); err != nil {
		return State{}, providers.Unanswered(err)
	}
	r := c.join(ctx, ref)
	select {
	case <-r.done:
		return r.state, r.err
	case <-ctx.Done():
		return State{}, providers.Unanswered(ctx.Err())
	}
}

// join returns a read that began recently enough for ref, and starts one if there is none.
func (c *cache) join(ctx context.Context, ref Ref) *read {
	key := version{ref.Path, ref.Version}
	c.mu.Lock()
	defer c.mu.Unlock()

	keep := max(ref.MaxAge, minKeep)
	if last := c.reads[key]; last != nil {
		last.keep = max(last.keep, keep)
		if time.Since(last.began) < ref.MaxAge {
			return last
		}
		keep = last.keep
		c.drop(key)
	}
	r := &read{began: time.Now(), done: make(chan struct{}), keep: keep}
	c.reads[key] = r
	go c.fetch(context.WithoutCancel(ctx), key, r)
	return r
}

func (c *cache) fetch(ctx context.Context, key version, r *read) {
	defer close(r.done)
	r.state, r.err = c.observeLive(ctx, key)
	answered := r.err == nil || errors.Is(r.err, providers.ErrNotFound)
	if answered {
		r.state.AsOf = r.began
	}
	size := answerCost + len(key.path) + len(key.version) + r.state.Size() + fieldCost*len(r.state.Fields)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.reads[key] != r: // overtaken by a later read
	case !answered || size > maxCacheBytes:
		c.drop(key)
	default:
		c.makeRoom(size)
		r.bytes = size
		c.bytes += size
		r.expiry = time.AfterFunc(r.keep, func() { c.expire(key, r) })
	}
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

func (c *cache) expire(key version, r *read) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reads[key] != r {
		return
	}
	if left := r.keep - time.Since(r.began); left > 0 {
		r.expiry.Reset(left)
		return
	}
	c.drop(key)
}

// makeRoom drops answers at random: tenants choose how long theirs are kept, so one could
// otherwise fill the cache for good. It needs the mutex held.
func (c *cache) makeRoom(size int) {
	for key, r := range c.reads {
		if c.bytes+size <= maxCacheBytes {
			return
		}
		if r.bytes > 0 {
			c.drop(key)
		}
	}
}

// drop needs the mutex held.
func (c *cache) drop(key version) {
	r := c.reads[key]
	if r.expiry != nil {
		r.expiry.Stop()
	}
	c.bytes -= r.bytes
	delete(c.reads, key)
}

func (c *cache) Close() error {
	c.mu.Lock()
	for key := range c.reads {
		c.drop(key)
	}
	c.mu.Unlock()
	return c.Provider.Close()
}
