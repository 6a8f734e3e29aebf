package vault

import (
	"context"
	"net/http"
	"time"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

func (c *client) Lifetime(ctx context.Context, order store.Order) (_ store.Lifetime, err error) {
	if order.Certificate != nil {
		return store.Expiring, c.CheckOrder(ctx, order)
	}
	if order.Path, err = c.naming.Canonical(order.Path); err != nil {
		return 0, err
	}
	if m, ok := c.mounts.remembered(order.Path); ok {
		if lifetime, err := m.lifetime(order); err == nil {
			return lifetime, nil
		}
	}
	m, err := c.mounts.lookUp(ctx, order.Path)
	if err != nil {
		return 0, err
	}
	return m.lifetime(order)
}

// ReadStaticRole asks about the mount first, as Issue does: another engine could answer the same path with anything.
func (c *client) ReadStaticRole(ctx context.Context, path string) (_ store.StaticRole, err error) {
	if path, err = c.naming.Canonical(path); err != nil {
		return store.StaticRole{}, err
	}
	m, err := c.mounts.lookUp(ctx, path)
	if err != nil {
		return store.StaticRole{}, err
	}
	if lifetime, err := m.lifetime(store.Order{Path: path}); err != nil || lifetime != store.Rotating {
		return store.StaticRole{}, providers.Errorf(providers.ErrDenied, "%q is not a static role's credentials; name a path such as <mount>/static-creds/<role>", path)
	}
	reply, err := c.session.send(ctx, request{method: get, path: path})
	if err != nil {
		return store.StaticRole{}, err
	}
	return parseStaticRole(path, reply, time.Now())
}

func parseStaticRole(path string, reply *reply, at time.Time) (role store.StaticRole, _ error) {
	var stated struct {
		Password *string   `json:"password"`
		TTL      *float64  `json:"ttl"`
		Rotated  time.Time `json:"last_vault_rotation"`
		// Expiration is what the AWS engine has in place of ttl.
		Expiration time.Time `json:"expiration"`
	}
	switch {
	case reply.status == http.StatusForbidden:
		return role, providers.Errorf(providers.ErrRejected, "Vault denies reading %q; give the policy of the Backend's token read on it", path)
	case reply.absent(), reply.status == http.StatusBadRequest && reply.says("unknown role"):
		return role, providers.Errorf(providers.ErrNotFound, "Vault has no static role at %q; create it, or correct dynamic.path", path)
	case reply.status == http.StatusBadRequest && len(reply.Errors) > 0:
		return role, providers.Errorf(providers.ErrInvalid, "Vault refuses to give the credentials at %q; check the static role", path)
	case len(reply.Data) > maxIssuedBytes:
		return role, tooLarge(path)
	case reply.LeaseID != "", reply.fromKV(), !reply.decode(&role.Fields), !reply.decode(&stated):
		return store.StaticRole{}, reply.unexpected()
	case stated.Password != nil && *stated.Password == "":
		return store.StaticRole{}, providers.Errorf(providers.ErrNotFound, "Vault does not know the password of %q yet; have it rotate the role once", path)
	}
	// It counts down, so it would change the Secret at each read.
	delete(role.Fields, "ttl")
	role.Rotated, role.Due = stated.Rotated, stated.Expiration
	if stated.TTL != nil {
		role.Due = at.Add(seconds(int(*stated.TTL)))
	}
	return role, nil
}

// parseToken takes the sooner of a token's two stated ends. One that has passed is put down to the clocks.
func parseToken(path string, reply *reply, at time.Time) (store.Issued, error) {
	var stated struct {
		TTL     int   `json:"token_ttl"`
		Expires int64 `json:"expires_at_seconds"`
	}
	issued := store.Issued{At: at}
	if reply.fromKV() || !reply.decode(&stated) || !reply.decode(&issued.Fields) {
		return issued, reply.unexpected()
	}
	for _, left := range []time.Duration{seconds(stated.TTL), min(time.Unix(stated.Expires, 0).Sub(at), maxTTL)} {
		if left > 0 && (issued.TTL == 0 || left < issued.TTL) {
			issued.TTL = left
		}
	}
	if issued.TTL == 0 {
		return issued, providers.Errorf(providers.ErrInvalid, "the token from %q states no end, or one that has passed, so it was discarded; check the clocks", path)
	}
	return issued, nil
}
