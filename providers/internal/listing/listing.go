// Package listing gathers the result of a store.Query, within bounds that hold whatever a server answers.
package listing

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// The bounds of one listing.
const (
	// MaxCalls counts pages, folders and reads of tags.
	MaxCalls = 2000
	// MaxNames counts what the store names, wanted or not.
	MaxNames = 50000
)

// Listing is one query under way. It is not safe for concurrent use.
type Listing struct {
	query  store.Query
	naming store.Naming

	calls, names int
	tokens       map[[sha256.Size]byte]bool
	asked        map[[sha256.Size]byte]bool
	found        []store.Listed
}

// Start fails for a query whose path cannot be listed.
func Start(naming store.Naming, query store.Query) (l *Listing, err error) {
	if query.Under, err = naming.Folder(query.Under); err != nil {
		return nil, err
	}
	return &Listing{query: query, naming: naming, tokens: map[[sha256.Size]byte]bool{}, asked: map[[sha256.Size]byte]bool{}}, nil
}

// Under is the query's path, for messages.
func (l *Listing) Under() string { return l.query.Under }

// Prefix is what each path in the result starts with.
func (l *Listing) Prefix() string { return strings.TrimPrefix(l.query.Under, "/") }

// Tags are the tags that a secret must have.
func (l *Listing) Tags() map[string]string { return l.query.Tags }

// Called counts a request that gave some names, and the token of the next page if there is one.
func (l *Listing) Called(names int, next string) error {
	l.calls, l.names = l.calls+1, l.names+names
	token := sha256.Sum256([]byte(next))
	switch {
	case next != "" && l.tokens[token]:
		return providers.Errorf(providers.ErrUnavailable, "the listing of %q came back to a page that it had passed; check the Backend's address", l.Under())
	case l.calls > MaxCalls:
		return providers.Errorf(providers.ErrInvalid, "the listing of %q takes more than the limit of %d requests; narrow it", l.Under(), MaxCalls)
	case l.names > MaxNames:
		return providers.Errorf(providers.ErrInvalid, "the listing of %q goes through more than the limit of %d names; narrow it", l.Under(), MaxNames)
	}
	l.tokens[token] = true
	return nil
}

// Wants asks the query about a secret, unless it lies elsewhere or has come up before.
// Its path and its full name end alike, but for letter case.
func (l *Listing) Wants(path, full string) (store.Listed, bool) {
	rest, below := strings.CutPrefix(path, l.Prefix())
	key := sha256.Sum256([]byte(path))
	if !below || len(rest) > len(full) || l.asked[key] {
		return store.Listed{}, false
	}
	l.asked[key] = true
	secret := store.Listed{Path: path, Name: strings.TrimPrefix(full[len(full)-len(rest):], "/"), Full: full}
	return secret, l.query.Wants == nil || l.query.Wants(secret)
}

// Fits reports whether tags include those of the query.
func (l *Listing) Fits(tags map[string]string) bool {
	for key, want := range l.query.Tags {
		if got, ok := tags[key]; !ok || got != want {
			return false
		}
	}
	return true
}

// Add puts a wanted secret in the result.
func (l *Listing) Add(secret store.Listed) error {
	if path, err := l.naming.Canonical(secret.Path); err != nil || path != secret.Path {
		return providers.Errorf(providers.ErrInvalid, "%.256q is found, but no path can spell its name; rename it, or narrow the find to leave it out", secret.Path)
	}
	if len(l.found) >= l.query.Limit {
		return providers.Errorf(providers.ErrInvalid, "more than the limit of %d secrets are found under %q; narrow the find", l.query.Limit, l.Under())
	}
	l.found = append(l.found, secret)
	return nil
}

// Result returns what was added, in order of path.
func (l *Listing) Result() []store.Listed {
	slices.SortFunc(l.found, func(a, b store.Listed) int { return cmp.Compare(a.Path, b.Path) })
	return l.found
}
