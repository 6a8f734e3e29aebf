package store

import (
	"context"
	"encoding/json"
	"time"
)

// Issuer is a store that also makes credentials on demand. Only Issue, Renew and Revoke change anything.
type Issuer interface {
	// CheckOrder fails if Issue would refuse the order for what its path is.
	CheckOrder(ctx context.Context, order Order) error
	// Issue makes new credentials. Every call makes others, and none can be read a second time.
	// If it fails although the store has made them, or may have, At is set in what it returns,
	// along with whatever is known of TTL, LeaseID and Serial.
	Issue(ctx context.Context, order Order) (Issued, error)
	// Login returns the login that Issue would use now, having renewed or replaced it if it was due.
	Login(ctx context.Context) (Login, error)
	// Ended reports whether the store says that a lease has expired or was revoked.
	Ended(ctx context.Context, leaseID string) (bool, error)
	// Renew asks for a lease to last ttl from now, and returns what it got: less near the
	// lease's maximum, and zero if the store refuses.
	Renew(ctx context.Context, leaseID string, ttl time.Duration) (time.Duration, error)
	// Revoke ends a lease. It succeeds if the lease has already ended.
	Revoke(ctx context.Context, leaseID string) error
}

// Order says what to issue.
type Order struct {
	// Path is the endpoint, as Naming.Canonical spells it.
	Path string
	// Certificate is set for a certificate, and nil for credentials.
	Certificate *Certificate
	// Post is set for credentials that are asked for with a POST.
	Post *Post
	// Unleased allows credentials without a lease, and is for an order whose Lifetime is Expiring.
	Unleased bool
	// Registry is set, and nothing else is, for a login to an image registry. That is a RegistryIssuer's to make.
	Registry *Registry
}

// Post is what a POST sends.
type Post struct {
	Parameters map[string]string
}

// Certificate is what a certificate is asked to be.
type Certificate struct {
	CommonName                  string
	DNSNames, IPAddresses, URIs []string
	// TTL is zero for the store's default.
	TTL time.Duration
}

// Issued is new credentials.
type Issued struct {
	// Fields holds each field as JSON. A certificate has tls.crt, tls.key and ca.crt.
	Fields map[string]json.RawMessage
	// At is when they were asked for, and TTL how long they last from then.
	At  time.Time
	TTL time.Duration
	// LeaseID is empty for a certificate, and for a token that only expires.
	LeaseID   string
	Renewable bool
	// Serial is a certificate's serial number.
	Serial string
	// Login is the login that they end with, whatever their TTL. It is zero if there is none.
	Login Login
}

// Login is one login of a client.
type Login struct {
	// ID tells it from other logins, also in another process. It is no secret.
	ID string
	// Due is when its client renews or replaces it, and Expires when it ends failing that.
	// Both are zero if it has no known end.
	Due, Expires time.Time
}
