// Package iam is the contract between the group reconciler and an identity service
// that has groups, members and policies.
package iam

import (
	"context"
	"strings"
	"time"

	"github.com/credkeel/credkeel/providers"
)

// Provider reads and writes the groups of one account. Its Identity is <partition>:<account id>.
//
// The service is eventually consistent, and a provider does not hide that: for a while after a
// write, even a live read may answer as if the write had not happened.
type Provider interface {
	providers.Provider[Ref, State]
	providers.Applier[Change]
}

// Finder is a Provider that can tell beforehand whether what a change names exists.
type Finder interface {
	// Find fails with providers.ErrNotFound if the user of an AddMember or the policy of an
	// AttachPolicy does not exist. Any other error leaves that open. It changes nothing, and may
	// need rights that Observe and Apply do not.
	Find(ctx context.Context, change Change) error
}

// Ref names a group.
type Ref struct {
	// Group is the group's name, in any letter case.
	Group string
	// Policies asks for the group's policies as well as its members.
	Policies bool
	// MaxAge allows an answer that old, from a snapshot of the account. Zero asks for a live read.
	MaxAge time.Duration
}

// State is a group as it was read, every page of it. A group that does not exist is no
// error: its State holds AsOf alone. The maps and slices may be shared with a snapshot,
// so callers must not change them.
type State struct {
	Group
	// Members maps the Fold of each member's name to the service's own spelling of it.
	Members map[string]string
	// Policies holds the ARNs of the attached managed policies, if they were asked for.
	Policies []string
	// InlinePolicies maps names to JSON documents, free of any transport encoding, if they were asked for.
	InlinePolicies map[string]string
	// AsOf is when the read began.
	AsOf time.Time
}

// Group identifies a group. Its fields, and all names in a State, may be shown to users:
// a provider checks their format, and fails a read or write whose reply does not fit.
type Group struct {
	// Name is in the service's own spelling.
	Name string
	Path string
	// ID stays the same through a rename, and is never given to another group.
	ID      string
	ARN     string
	Created time.Time
}

// Exists reports whether there is such a group.
func (g Group) Exists() bool { return g.ID != "" }

// Fold returns the form in which names of groups, users and inline policies are compared.
func Fold(name string) string { return strings.ToLower(name) }
