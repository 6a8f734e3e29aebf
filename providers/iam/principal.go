package iam

import (
	"context"
	"fmt"
	"time"
)

// Principals is a Provider that also reads and writes users and roles. It hides eventual
// consistency no more than it does for groups.
type Principals interface {
	// ObservePrincipal changes nothing. A principal that does not exist is no error.
	ObservePrincipal(ctx context.Context, ref PrincipalRef) (PrincipalState, error)
	// ApplyPrincipal makes one change. It is safe to repeat after a failure, and no later
	// ObservePrincipal is answered from a snapshot that lacks it.
	ApplyPrincipal(ctx context.Context, of Principal, change PrincipalChange) error
	// Self returns the users and roles of this account that the client acts as: the one that its
	// credentials belong to, and the role that it assumes with them. It is cheap after the first call.
	Self(ctx context.Context) ([]Principal, error)

	// CreateAccessKey sends its request once and never repeats it, since each may make a key.
	// providers.ErrUnavailable is the only class that leaves open whether one was made. A user
	// that has no room for another is providers.ErrQuota.
	CreateAccessKey(ctx context.Context, user string) (id, secret string, err error)
	// TryAccessKey makes one call that is signed with a key and needs no right. It returns false,
	// and no error, if the service does not accept the key.
	TryAccessKey(ctx context.Context, id, secret string) (bool, error)
	// AccessKeyLastUsed returns zero for a key that the service knows no use of, or does not know.
	AccessKeyLastUsed(ctx context.Context, id string) (time.Time, error)
}

// PrincipalKind tells users from roles, whose names are separate.
type PrincipalKind string

// The kinds of principal.
const (
	User PrincipalKind = "user"
	Role PrincipalKind = "role"
)

// Principal names a user or a role, in any letter case.
type Principal struct {
	Kind PrincipalKind
	Name string
}

func (p Principal) String() string { return fmt.Sprintf("IAM %s %q", p.Kind, p.Name) }

// PrincipalRef says what to read.
type PrincipalRef struct {
	Principal
	// Keys asks for a user's AccessKeys, and Attachments for what only an adoption or a deletion needs to know.
	Keys, Attachments bool
	// MaxAge allows an answer that old, from a snapshot of the account and calls for what that
	// lacks. Zero asks for a live read.
	MaxAge time.Duration
}

// PrincipalState is a user or a role as it was read, every page of it. That of one that does not
// exist holds AsOf alone. The maps and slices may be shared with a snapshot, so callers must not
// change them. All but the tags and the documents may be shown to users: a provider checks their format.
type PrincipalState struct {
	// Name is in the service's own spelling. ID is never given to another principal.
	Name, Path, ID, ARN string
	// Tags has its keys in the service's own spelling.
	Tags map[string]string
	// Boundary is the ARN of the permissions boundary, if there is one.
	Boundary string
	// Policies and InlinePolicies are as in State.
	Policies       []string
	InlinePolicies map[string]string

	// AccessKeys holds a user's keys, if they were asked for.
	AccessKeys []AccessKey

	// TrustPolicy, JSON free of any transport encoding, and MaxSessionDuration are a role's.
	TrustPolicy        string
	MaxSessionDuration time.Duration

	// Groups and Attachments are read if Attachments is asked for. Groups names those that a user is in.
	Groups []string
	// Attachments describes what else keeps the principal from being deleted, each as a noun phrase: a user's "a login
	// profile", "an MFA device", "a signing certificate" and "an SSH public key", and a role's `instance profile "name"`.
	// A service-specific credential shows only as the failure of DeletePrincipal.
	Attachments []string

	// AsOf is when the oldest part of the read began.
	AsOf time.Time
}

// Exists reports whether there is such a principal.
func (s PrincipalState) Exists() bool { return s.ID != "" }

// MaxAccessKeys is how many keys a user can have, inactive ones included.
const MaxAccessKeys = 2

// AccessKey is the public half of a user's key.
type AccessKey struct {
	ID     string
	Active bool
	// Created is by the service's clock, to the second.
	Created time.Time
}
