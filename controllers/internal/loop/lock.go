package loop

import (
	"context"
	"fmt"
	"slices"
)

// LockIn is Lock for names in a given system, which the Backend may not lead to or be able to
// name. A pass takes every lock through one of the two, and so never waits for itself.
func (p *Pass[O]) LockIn(ctx context.Context, system string, names ...string) error {
	all := slices.Clone(p.locked)
	for _, name := range names {
		if key := system + "/" + name; !slices.Contains(all, key) {
			all = append(all, key)
		}
	}
	if len(all) == len(p.locked) {
		return nil
	}
	p.unlock()
	p.locked, p.unlock = nil, func() {}
	unlock, err := p.env.Locks.Lock(ctx, all...)
	if err != nil {
		return fmt.Errorf("waiting for another object to finish with the same name: %w", err)
	}
	p.locked, p.unlock = all, unlock
	return nil
}
