package content

import (
	"context"
	"errors"
	"slices"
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
	// Generated holds the values of spec.generate. Package generate fills it in.
	Generated map[string][]byte
	// listed is what each entry with find selects, by its place in the spec. Secrets lacks those that are gone.
	listed map[string][]store.Listed
}

// Read fetches every secret of dataFrom and keysMap, and returns when the oldest answer was read.
// grants limit what find sees. Its listings are always live. provider may be nil if there is nothing to read.
func (s *Spec) Read(ctx context.Context, provider store.Provider, grants grant.Set, maxAge time.Duration) (Found, time.Time, error) {
	asOf := time.Now()
	if s.templateErr != nil {
		return Found{}, asOf, s.templateErr
	}
	listed, more, err := s.list(ctx, provider, grants)
	if err != nil {
		return Found{}, asOf, err
	}
	found, size := Found{Secrets: make(map[store.Ref]store.State, len(s.reads)+len(more)), listed: listed}, 0
	for _, read := range slices.Concat(s.reads, more) {
		if _, both := found.Secrets[read.ref]; both {
			continue
		}
		ref := read.ref
		ref.MaxAge = maxAge
		state, err := provider.Observe(ctx, ref)
		if !state.AsOf.IsZero() && state.AsOf.Before(asOf) {
			asOf = state.AsOf
		}
		if (read.optional || s.Generators.creates(read.ref)) && errors.Is(err, providers.ErrNotFound) {
			continue
		}
		if err != nil {
			return Found{}, asOf, err
		}
		if size += state.Size() + fieldCost*(len(state.Fields)+len(state.Data)); size > maxRead {
			return Found{}, asOf, invalid("the secrets that the definition reads come to more than %d MiB; split it", maxRead>>20)
		}
		found.Secrets[read.ref] = state
	}
	return found, asOf, nil
}
