package loop

import (
	"context"
	"fmt"
	"slices"
)

// Lock waits until no other pass works on any of these names in the Backend's broker or
// account, and holds them until this one ends. A call that adds names first lets go of the
// earlier ones, to rule out deadlock, so whatever was read under them must be read again.
func (p *Pass[O]) Lock(ctx context.Context, names ...string) error {
	system, err := p.Backend.System(ctx)
	if err != nil {
		return err
	}
	return p.LockIn(ctx, system, names...)
}

// LockIn is Lock for names in a given system, which the Backend may not lead to or be able to
// name. A pass takes every lock through one of the two, and so never waits for itself.
func (p *Pass[O]) LockIn(ctx context.Context, system string, names ...string) error {
	held := p.asks()
	all := slices.Clone(held.locked)
	for _, name := range names {
		if key := system + "/" + name; !slices.Contains(all, key) {
			all = append(all, key)
		}
	}
	if len(all) == len(held.locked) {
		return nil
	}
	p.unlockAll()
	unlock, err := p.env.Locks.Lock(ctx, all...)
	if err != nil {
		return fmt.Errorf("waiting for another object to finish with the same name: %w", err)
	}
	held.locked, held.unlock = all, unlock
	return nil
}

func (p *Pass[O]) unlockAll() {
	held := p.asks()
	held.unlock()
	held.locked, held.unlock = nil, func() {}
}
