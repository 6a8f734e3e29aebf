package content

import (
	"context"
	"errors"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// maxRead bounds the size of all the secrets that one definition reads.
	maxRead = 16 << 20
	// fieldCost is about what a field takes in memory besides its text, and counts towards maxRead.
	fieldCost = 64
)

// Found is what the store has.
type Found struct {
	// Secrets lacks an optional secret that does not exist.
	Secrets map[store.Ref]store.State
}

// Read fetches every secret of dataFrom and keysMap, and returns when the oldest answer was read.
func (s *Spec) Read(ctx context.Context, provider store.Provider, _ grant.Set, maxAge time.Duration) (Found, time.Time, error) {
	found, asOf, size := Found{Secrets: make(map[store.Ref]store.State, len(s.reads))}, time.Now(), 0
	for _, read := range s.reads {
		ref := read.ref
		ref.MaxAge = maxAge
		state, err := provider.Observe(ctx, ref)
		if !state.AsOf.IsZero() && state.AsOf.Before(asOf) {
			asOf = state.AsOf
		}
		if read.optional && errors.Is(err, providers.ErrNotFound) {
			continue
		}
		if err != nil {
			return Found{}, asOf, err
		}
		if size += state.Size() + fieldCost*len(state.Fields); size > maxRead {
			return Found{}, asOf, invalid("the secrets that the definition reads come to more than %d MiB; split it", maxRead>>20)
		}
		found.Secrets[read.ref] = state
	}
	return found, asOf, nil
}
