package principal

import (
	"context"
	"fmt"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/records"
)

// Record is what Credkeel has done to one principal for one object. It is kept in the operator's
// namespace, out of tenants' reach. The format is stored in clusters, and so is promised.
type Record struct {
	System string `json:"system"`
	// Name is folded, and Object is <namespace>/<name>.
	Name   string `json:"name"`
	Object string `json:"object"`

	// Claimed is when the object last set out to create or adopt the principal.
	Claimed time.Time `json:"claimed,omitzero"`
	// Boundary is the grant's, under which the principal got what it holds.
	Boundary string `json:"boundary,omitempty"`
	// These hold the folded names of what Credkeel put there, or is about to.
	Tags           []string `json:"tags,omitempty"`
	Policies       []string `json:"policies,omitempty"`
	InlinePolicies []string `json:"inlinePolicies,omitempty"`

	Keys Keys `json:"keys,omitzero"`

	// Ended is set while the access is ended, and Restored says when it was last given back.
	Ended    Ended `json:"ended,omitzero"`
	Restored Ended `json:"restored,omitzero"`
}

// Ended is an end of access, or its undoing.
type Ended struct {
	At time.Time `json:"at"`
	// Keys holds the access keys that were active until the end, whoever made them.
	Keys []string `json:"keys,omitempty"`
}

// Keys says which of a user's access keys are Credkeel's.
type Keys struct {
	// Made maps the id of each key that Credkeel made to a credential.Seal of its secret half. A
	// key with an empty seal can never be in service, and is to be deleted.
	Made map[string]string `json:"made,omitempty"`
	// LastMade is when the newest of them was made.
	LastMade time.Time `json:"lastMade,omitzero"`
	// InService is the key that a Secret was last known to hold.
	InService string `json:"inService,omitempty"`
	// Intents holds the requests for a key whose outcome is not known.
	Intents []Intent `json:"intents,omitempty"`
	// Deleted holds the last few keys that Credkeel deleted, which a read may still show.
	Deleted []string `json:"deleted,omitempty"`
	// Revocation is the last revoke-at request that was met.
	Revocation string `json:"revocation,omitempty"`
}

// Intent is recorded before a key is asked for.
type Intent struct {
	At time.Time `json:"at"`
	// Before holds the keys that the user had until then.
	Before []string `json:"before,omitempty"`
}

// key includes the object, so that no claimant of a name can write over another's record.
func (r Record) key() string { return r.System + "/" + r.Name + "/" + r.Object }

// Journal is the record as the steps of one plan leave it.
type Journal struct {
	store  records.Store[Record]
	stored records.Stored
	record Record
}

func openJournal(ctx context.Context, store records.Store[Record], blank Record) (_ *Journal, err error) {
	j := &Journal{store: store, record: blank}
	if j.stored, err = store.Get(ctx, blank.key()); err != nil {
		return nil, fmt.Errorf("reading the operator's record: %w", err)
	}
	if j.stored.ResourceVersion != "" {
		j.record, err = store.Decode(j.stored)
	}
	return j, err
}

// Edit writes the record, if edit changes the copy that it is given.
func (j *Journal) Edit(ctx context.Context, edit func(*Record)) (err error) {
	next := j.record
	if j.stored.ResourceVersion != "" {
		if next, err = j.store.Decode(j.stored); err != nil {
			return err
		}
	}
	edit(&next)
	text, err := records.Encode(next)
	if err != nil || text == j.stored.Text {
		return err
	}
	stored, err := j.store.Put(ctx, next.key(), text, j.stored.ResourceVersion)
	if err == nil {
		j.stored, j.record = stored, next
	}
	return err
}

// Note returns the step that edits the record.
func (t Target) Note(what string, edit func(*Record)) loop.Step {
	return loop.Step{Text: "record " + what, Quiet: true, Do: func(ctx context.Context) error { return t.Journal.Edit(ctx, edit) }}
}

func (t Target) forget() loop.Step {
	return loop.Step{Text: "delete the record", Quiet: true, Do: func(ctx context.Context) error {
		return t.Journal.store.Delete(ctx, t.Record.key(), t.Journal.stored.ResourceVersion)
	}}
}
