// Package providers is the contract between Credkeel's reconcilers and the external
// systems they talk to. The packages broker, iam and store fill it in for each kind of
// system, and every other package below this one implements one of those three.
package providers

import (
	"context"
	"net/http"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Client is a connection to one external system under one identity. It is safe for
// concurrent use. Making one does no I/O, so a system that is down delays nobody.
//
// Every error it returns belongs to one of this package's classes, reads the same each
// time the same thing fails, and quotes neither a secret nor the text of a reply.
type Client interface {
	// Check asks the system whether it is up and accepts the credentials.
	Check(ctx context.Context) error
	// Close ends the client's background work. It does not wait for calls under way.
	Close() error
}

// Provider reads an external system. Ref names one thing there, and State is what is there now.
type Provider[Ref, State any] interface {
	Client
	// Observe changes nothing. It returns the whole state or an error, never a part.
	Observe(ctx context.Context, ref Ref) (State, error)
}

// Applier is a provider that Credkeel also writes to.
type Applier[Change any] interface {
	Identifier
	// Apply makes one change. It is safe to repeat after a failure, and no later
	// Observe is answered from a snapshot that lacks it.
	Apply(ctx context.Context, change Change) error
}

// Identifier tells apart the systems behind Backends.
type Identifier interface {
	// Identity is equal for all clients of one broker or account, whatever address and
	// credentials they use. It is cheap after the first call.
	Identity(ctx context.Context) (string, error)
}

// Connection is everything a client is made from.
type Connection struct {
	// Spec describes the system. References to Secrets in it are already resolved.
	Spec corev1alpha1.BackendSpec
	// Credentials is the content of the Secret that Spec logs in with, or nil if it names none.
	Credentials map[string]string
	// HTTP carries every request to the system. It applies the Backend's TLS settings, rate
	// limit, timeout and reply size limit, and refuses forbidden hosts and redirects.
	HTTP *http.Client
	// Trusted is set when the operator's administrators wrote Spec. Without it, a client
	// takes nothing from the operator's identity, environment or files.
	Trusted bool
	// Tenant is the namespace that the client logs in for, if each has its own identity.
	Tenant string
	// JWT returns a fresh token of the tenant's ServiceAccount, or for Vault's Kubernetes or JWT login.
	// It is nil if each tenant has its own identity and Tenant is empty: such a client only checks
	// that the system is up.
	// Its errors are passed on as they are, so they are never ErrNotFound, which means a missing secret.
	JWT func(ctx context.Context) (string, error)
	// TenantAnnotation reads the annotation of the tenant's ServiceAccount that the Backend's type asks
	// for, and is nil if that asks for none. The tenant wrote it. It fails as JWT does, and if there is none.
	TenantAnnotation func(ctx context.Context) (string, error)
	// OnExpiry, if set, is told when the client's login expires, after each login or renewal.
	// The zero time means never.
	OnExpiry func(time.Time)
}
