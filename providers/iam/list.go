package iam

import (
	"context"
	"time"
)

// Lister is a Provider that can list the whole account. Each call reads live, and returns
// everything or an error, never a part.
type Lister interface {
	// List returns every group, user and role.
	List(ctx context.Context) (Account, error)
	// GroupsOf returns a user's name in the service's own spelling, and the names of its groups, in
	// order. The name is empty if there is no such user in any letter case.
	GroupsOf(ctx context.Context, user string) (name string, groups []string, err error)
	// Credentials returns what a user logs in with. One that does not exist has nothing.
	Credentials(ctx context.Context, user string) (Credentials, error)
	// PolicyDocument returns the JSON of the version of a managed policy that is in force.
	PolicyDocument(ctx context.Context, arn string) (string, error)
}

// Account holds each thing by the Fold of its name, with its policies.
type Account struct {
	Groups map[string]State
	// Users have their Groups, and neither AccessKeys nor Attachments. Roles have no
	// MaxSessionDuration. Principals.ObservePrincipal reads those.
	Users, Roles map[string]PrincipalState
}

// Credentials describes what a user logs in with.
type Credentials struct {
	// AccessKeys holds the oldest first.
	AccessKeys []AccessKey
	// PasswordSince is when the user got a console password, and zero if it has none. A change of
	// that password does not move it.
	PasswordSince time.Time
}
