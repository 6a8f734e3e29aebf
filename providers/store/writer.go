package store

import "context"

// Writer is a store that can also be written. No read of the same client is answered from a
// cache that lacks a write which has returned, even one that failed.
type Writer interface {
	// Inspect reads a secret live, with all that a write to it rests on. A secret that is absent
	// or deleted is no error, and a read that is denied or fails is never taken for either.
	// It fails with providers.ErrInvalid for a path that can never be written.
	Inspect(ctx context.Context, path string) (Stored, error)
	// Put replaces the whole content of a secret that is Absent or Present, and creates it if it is
	// Absent. As far as the store's Abilities go, it fails with providers.ErrConflict if the secret
	// is no longer as it was seen. A mark that is not empty is set too, in such an order that a kill
	// never leaves the content without it; with an empty one, the mark stays as it is.
	Put(ctx context.Context, seen Stored, content State, mark string) error
	// Mark sets the mark of a secret that exists, or removes it if it is empty. It makes no new
	// version, and leaves other tags as they are.
	Mark(ctx context.Context, seen Stored, mark string) error
	// Delete uses the store's recoverable delete, where it has one. The mark stays.
	Delete(ctx context.Context, seen Stored) error
	// Recover makes a secret that is Deleted fit for Put again, and then does what Put does.
	Recover(ctx context.Context, seen Stored, content State, mark string) error
}

// MarkKey is the tag that holds a mark. In Vault it is a key of the custom metadata.
const MarkKey = "credkeel-owner"

// MaxMarkLength bounds a mark. It holds only ASCII letters, digits and the characters - _ . : /
// which every store takes in a tag.
const MaxMarkLength = 255

// Presence says whether a secret is there.
type Presence int

// The presences.
const (
	// Absent means that the store knows of no content, now or earlier. It may have a mark.
	Absent Presence = iota
	// Present means that its current content can be read.
	Present
	// Deleted means that it had content, which was deleted, destroyed or disabled.
	Deleted
)

// Stored is one secret as a writer sees it.
type Stored struct {
	// Path is as Naming.Canonical spells it.
	Path     string
	Presence Presence
	// State is its content, if it is Present.
	State State
	// Mark says who owns it, and is empty if nobody does.
	Mark string
	// Claimed is set if Mark comes from the tag that stands in for it during a Put, as one that was
	// cut short leaves it. Setting the same mark finishes that.
	Claimed bool
	// Revision is what the Writer needs to tell that it has not changed. It is no secret.
	Revision  string
	Abilities Abilities
}

// Abilities is what a store can do at one path.
type Abilities struct {
	// Fields is set if content is State.Fields, and not State.Value.
	Fields bool
	// Binary is set if a State.Value need not be UTF-8.
	Binary bool
	// MaxSize bounds State.Size.
	MaxSize int
	// Marks is set if a secret can carry a mark.
	Marks bool
	// CreateOnly is set if, of two Puts that both saw a secret Absent, only one succeeds.
	CreateOnly bool
	// CheckAndSet is the same for a secret that is Present.
	CheckAndSet bool
	// Recoverable is set if what Delete removes can be brought back.
	Recoverable bool
}
