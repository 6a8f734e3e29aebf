// Package namelock lets one holder at a time work on a name.
package namelock

import (
	"context"
	"sync"
)

// Table is a set of locks that exist only while they are held. The zero value is ready to use.
type Table struct {
	mu   sync.Mutex
	held map[string]chan struct{}
}

// Lock waits until it can take all the names at once. Taking none before that keeps two
// callers from each holding what the other needs.
func (t *Table) Lock(ctx context.Context, names ...string) (unlock func(), err error) {
	released := make(chan struct{})
	for {
		busy := t.take(names, released)
		if busy == nil {
			break
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, name := range names {
			delete(t.held, name)
		}
		close(released)
	}, nil
}

// take takes all the names, or returns a channel that closes when one in the way is released.
func (t *Table) take(names []string, released chan struct{}) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range names {
		if busy, ok := t.held[name]; ok {
			return busy
		}
	}
	if t.held == nil {
		t.held = map[string]chan struct{}{}
	}
	for _, name := range names {
		t.held[name] = released
	}
	return nil
}
