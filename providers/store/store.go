// Package store is the contract for secret stores: what a read asks for and returns, how a
// path is spelled, and the cache that lets many objects share one read.
package store

import (
	"encoding/json"
	"time"

	"github.com/credkeel/credkeel/providers"
)

// Provider reads one secret store under one identity.
//
// Observe fails with providers.ErrNotFound if the secret or the version does not exist or
// was deleted, and for no other cause: callers remove optional keys on it. The State that
// comes with that error has its AsOf set, and nothing else.
type Provider = providers.Provider[Ref, State]

// Ref names one version of one secret.
type Ref struct {
	// Path is the secret's name, as Naming.Canonical spells it.
	Path string
	// Version pins a version, in the store's own terms. Empty means the current one.
	Version string
	// MaxAge is how old an answer may be. Zero asks for a live read.
	MaxAge time.Duration
}

// State is the content of a secret. It is shared between callers, who must not change it.
type State struct {
	// AsOf is when the read that gave this content began.
	AsOf time.Time
	// Fields holds each field as the JSON that the store sent. It is non-nil, even if
	// empty, exactly when the store keeps several named fields of JSON under one path.
	Fields map[string]json.RawMessage
	// Value is the whole secret, byte for byte, when the store keeps one value per name.
	Value []byte
	// Data stands in for Fields where each is a run of bytes, which JSON could not hold.
	Data map[string][]byte
	// Batchable is set by a live provider for a Value that Cached may read again in a batch.
	Batchable *Batchable
}

// Size is the number of bytes of content.
func (s State) Size() int {
	size := len(s.Value)
	for name, value := range s.Fields {
		size += len(name) + len(value)
	}
	for name, value := range s.Data {
		size += len(name) + len(value)
	}
	return size
}
