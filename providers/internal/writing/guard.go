// Package writing holds what the writers of all stores share: the checks that come before any
// request, and the order in which a mark and content are written.
package writing

import (
	"context"
	"encoding/json"
	"regexp"
	"unicode/utf8"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

var markText = regexp.MustCompile(`^[A-Za-z0-9_.:/-]*$`)

// Store is a client that reads, writes and lists, all live.
type Store interface {
	store.Provider
	store.Writer
	store.Lister
}

// Guard returns a store that hands on only canonical paths, and only writes that fit the
// secret's Presence and Abilities.
func Guard(naming store.Naming, live Store) Store { return guard{live, naming} }

type guard struct {
	Store
	naming store.Naming
}

func (g guard) Inspect(ctx context.Context, path string) (store.Stored, error) {
	path, err := g.naming.Canonical(path)
	if err != nil {
		return store.Stored{}, err
	}
	return g.Store.Inspect(ctx, path)
}

func (g guard) Put(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	if seen.Presence == store.Deleted {
		return providers.Errorf(providers.ErrConflict, "%q was deleted; recover it before it is written", seen.Path)
	}
	if err := g.checkWrite(seen, content, mark); err != nil {
		return err
	}
	return g.Store.Put(ctx, seen, content, mark)
}

func (g guard) Recover(ctx context.Context, seen store.Stored, content store.State, mark string) error {
	if seen.Presence != store.Deleted {
		return g.Put(ctx, seen, content, mark)
	}
	if err := g.checkWrite(seen, content, mark); err != nil {
		return err
	}
	return g.Store.Recover(ctx, seen, content, mark)
}

func (g guard) Mark(ctx context.Context, seen store.Stored, mark string) error {
	if err := g.check(seen, mark); err != nil || mark == seen.Mark && !seen.Claimed {
		return err
	}
	return g.Store.Mark(ctx, seen, mark)
}

func (g guard) Delete(ctx context.Context, seen store.Stored) error {
	if err := g.check(seen, ""); err != nil || seen.Presence != store.Present {
		return err
	}
	return g.Store.Delete(ctx, seen)
}

func (g guard) check(seen store.Stored, mark string) error {
	switch path, err := g.naming.Canonical(seen.Path); {
	case err != nil:
		return err
	case path != seen.Path:
		return providers.Errorf(providers.ErrInvalid, "path %q is not one that was inspected", seen.Path)
	case mark != "" && !seen.Abilities.Marks:
		return providers.Errorf(providers.ErrInvalid, "%q cannot carry a mark of its owner", path)
	case len(mark) > store.MaxMarkLength || !markText.MatchString(mark):
		return providers.Errorf(providers.ErrInvalid, "the mark for %q is not up to %d letters, digits and -_.:/", path, store.MaxMarkLength)
	}
	return nil
}

func (g guard) checkWrite(seen store.Stored, content store.State, mark string) error {
	if err := g.check(seen, mark); err != nil {
		return err
	}
	switch can := seen.Abilities; {
	case can.Fields && content.Fields == nil:
		return providers.Errorf(providers.ErrInvalid, "%q holds named fields, and cannot take one value", seen.Path)
	case !can.Fields && content.Fields != nil:
		return providers.Errorf(providers.ErrInvalid, "%q holds one value, and cannot take named fields", seen.Path)
	case content.Size() > can.MaxSize:
		return providers.Errorf(providers.ErrInvalid, "the content for %q is past the store's limit of %d bytes", seen.Path, can.MaxSize)
	case !can.Binary && !utf8.Valid(content.Value):
		return providers.Errorf(providers.ErrInvalid, "the value for %q is not UTF-8, and the store takes only text; encode it as base64", seen.Path)
	}
	for name, value := range content.Fields {
		if !utf8.ValidString(name) || !utf8.Valid(value) || !json.Valid(value) {
			return providers.Errorf(providers.ErrInvalid, "a field for %q is not JSON in UTF-8, and the store takes only text; encode it as base64", seen.Path)
		}
	}
	return nil
}

// Changed is the error for a secret that is no longer as it was seen.
func Changed(path string) error {
	return providers.Errorf(providers.ErrConflict, "%q was changed by someone else after it was read", path)
}
