package backend

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/providers"
)

// Binding is a Backend as one object sees it during one reconcile. It is not for concurrent use.
type Binding struct {
	// Pin names the Backend. Its System is left empty.
	Pin corev1alpha1.BackendPin
	// Spec is shared with the cache and must not be changed.
	Spec *corev1alpha1.BackendSpec
	// Grants is what the object's namespace may do.
	Grants grant.Set

	live       *liveBackend
	object     *corev1alpha1.Backend
	request    Request
	connection *connection
}

func (r *Registry) bind(b *liveBackend, request Request) *Binding {
	backend := b.object.Load()
	name := backend.Name
	// They differ for a direct reference, whose name has to lead back to the other namespace.
	if request.Ref != nil {
		name = request.Ref.Name
	}
	return &Binding{
		Pin:     corev1alpha1.BackendPin{Name: name, Scope: b.scope, Default: request.Ref == nil},
		Spec:    &backend.Spec,
		live:    b,
		object:  backend,
		request: request,
	}
}

// String names the Backend for a message.
func (b *Binding) String() string { return b.live.String() }

// Label names the Backend in metrics.
func (b *Binding) Label() string { return b.live.label }

// Mode returns the Backend's mode.
func (b *Binding) Mode() corev1alpha1.Mode { return cmp.Or(b.Spec.Mode, corev1alpha1.ModeEnforce) }

// Connection returns the settings and credentials in use, with every reference resolved.
func (b *Binding) Connection(ctx context.Context) (providers.Connection, error) {
	if b.connection == nil {
		c, err := b.live.connect(ctx, b.object)
		if err != nil {
			return providers.Connection{}, err
		}
		b.connection = c
	}
	return b.connection.common, nil
}

// Client returns the live client for the object's kind and identity. It makes no request to the backend.
func (b *Binding) Client(ctx context.Context) (providers.Client, error) {
	if _, err := b.Connection(ctx); err != nil {
		return nil, err
	}
	return b.connection.client(b.request.Kind, b.request.Namespace)
}

// Identity returns a digest that is equal for all Backends that say they lead to one broker or account.
func (b *Binding) Identity(ctx context.Context) (string, error) {
	c, err := b.Client(ctx)
	if err != nil {
		return "", err
	}
	identifier, ok := c.(providers.Identifier)
	if !ok {
		return "", fmt.Errorf("%s has no identity", b)
	}
	identity, err := identifier.Identity(ctx)
	if err != nil {
		return "", err
	}
	return digest(identity), nil
}

// System is the key under which locks and records for the broker or account are kept. It is
// Identity, but for a local Backend: a tenant's server can report any identity, so its key is
// shared only within the namespace.
func (b *Binding) System(ctx context.Context) (string, error) {
	identity, err := b.Identity(ctx)
	if err != nil || b.Pin.Scope != corev1alpha1.ScopeLocal {
		return identity, err
	}
	return digest(b.request.Namespace + "/" + identity), nil
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:12])
}
