// Package vault reads, lists and writes the secrets in the KV engines of HashiCorp Vault, and has
// its other engines issue leased credentials and certificates.
package vault

import (
	"context"
	"net/http"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/tenant"
	"github.com/credkeel/credkeel/providers/internal/writing"
	"github.com/credkeel/credkeel/providers/store"
)

// Logins makes clients, and lets those with the same AppRole share their failed
// logins, as Vault does. They share no token. The zero value is ready for use.
type Logins struct {
	roles     shared[appRole]
	secretIDs shared[secretID]
}

type client struct {
	naming  store.Naming
	session *session
	mounts  *mounts
}

// Open returns a client for the Vault that conn describes. It logs in on first use, and
// takes nothing from the environment.
func (l *Logins) Open(conn providers.Connection) (store.Provider, error) {
	if conn.Spec.Vault == nil {
		return nil, providers.Errorf(providers.ErrInvalid, "the Backend does not describe a Vault server")
	}
	server, err := newServer(conn)
	if err != nil {
		return nil, err
	}
	if tenant.Missing(conn) {
		return tenant.HealthOnly(server.checkHealth), nil
	}
	method, err := l.newMethod(conn, server)
	if err != nil {
		return nil, err
	}
	session := newSession(server, method, conn.OnExpiry)
	live := &client{
		naming:  store.NamingOf(conn.Spec),
		session: session,
		mounts:  &mounts{session: session, known: map[string]mount{}},
	}
	return provider{Store: store.Cached(writing.Guard(live.naming, live)).(writing.Store), Issuer: live, UnleasedIssuer: live, CertificateRevoker: live}, nil
}

// provider shares reads between callers, and never what it issues.
type provider struct {
	writing.Store
	store.Issuer
	store.UnleasedIssuer
	store.CertificateRevoker
}

func (c *client) Check(ctx context.Context) error {
	return c.session.check(ctx)
}

// Close stops renewing the token. It does not revoke it, since that would end its leases too.
func (c *client) Close() error {
	c.session.close()
	return nil
}

// checkHealth needs no login.
func (s *server) checkHealth(ctx context.Context) error {
	// Health is served in the root namespace alone.
	root := *s
	root.namespace = ""
	reply, err := root.send(ctx, "", request{
		method: http.MethodGet,
		path:   "sys/health",
		query:  map[string][]string{"standbyok": {"true"}, "perfstandbyok": {"true"}},
	})
	if err != nil {
		return err
	}
	if reply.status != http.StatusOK || !reply.Initialized {
		return reply.unexpected()
	}
	return nil
}
