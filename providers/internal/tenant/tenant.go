// Package tenant holds what the providers share whose Backends can log in as each tenant.
package tenant

import (
	"context"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
	"github.com/credkeel/credkeel/providers/store"
)

// Missing reports whether each tenant logs in for itself and conn is for none of them. Such a
// connection has no identity at all, and is opened as HealthOnly.
func Missing(conn providers.Connection) bool {
	return backendtype.Of(&conn.Spec).PerTenant() && conn.Tenant == ""
}

// Expand puts the connection's tenant in the place of {namespace}.
func Expand(conn providers.Connection, name string) string {
	if conn.Tenant == "" {
		return name
	}
	return strings.ReplaceAll(name, "{namespace}", conn.Tenant)
}

// Subject is whom the tenant's tokens are issued to, as a trust policy has to spell it.
func Subject(conn providers.Connection) string {
	return "system:serviceaccount:" + conn.Tenant + ":" + backendtype.Of(&conn.Spec).Tenant.ServiceAccountName
}

// Unnamed is the error for anything but a health check on a connection whose tenant is Missing.
func Unnamed() error {
	return providers.Errorf(providers.ErrInvalid, "this Backend logs in as each tenant, and no tenant was named")
}

// HealthOnly is a store that does nothing but ask, without credentials, whether the system is up.
type HealthOnly func(ctx context.Context) error

// Check asks.
func (h HealthOnly) Check(ctx context.Context) error { return h(ctx) }

// Observe refuses.
func (HealthOnly) Observe(context.Context, store.Ref) (store.State, error) {
	return store.State{}, Unnamed()
}

// Close has nothing to end.
func (HealthOnly) Close() error { return nil }
