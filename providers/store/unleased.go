package store

import (
	"context"
	"encoding/json"
	"time"
)

// UnleasedIssuer is an Issuer that also has credentials without a lease. Neither method changes anything.
type UnleasedIssuer interface {
	// Lifetime is CheckOrder, and also tells how the credentials would end.
	Lifetime(ctx context.Context, order Order) (Lifetime, error)
	// ReadStaticRole returns the present credentials at a path whose Lifetime is Rotating.
	ReadStaticRole(ctx context.Context, path string) (StaticRole, error)
}

// Lifetime is the way in which credentials end.
type Lifetime int

const (
	// Leased credentials are renewed and revoked by their lease.
	Leased Lifetime = iota
	// Expiring ones state their end, and can be neither renewed nor revoked.
	Expiring
	// Rotating ones are a static role's. Every read gives the same, until the store replaces them.
	Rotating
)

// StaticRole is the credentials of an account that the store rotates.
type StaticRole struct {
	// Fields holds each field as JSON. None of them changes while the role is left alone.
	Fields map[string]json.RawMessage
	// Rotated is when the store last rotated them, by its own clock. Due is when it is to do so next,
	// by the caller's. Each is zero if the store does not say.
	Rotated, Due time.Time
}
