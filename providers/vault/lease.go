package vault

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

func (c *client) Login(ctx context.Context) (store.Login, error) {
	t, err := c.session.upToDate(ctx)
	if err != nil {
		return store.Login{}, err
	}
	return t.login(), nil
}

func (c *client) Ended(ctx context.Context, leaseID string) (bool, error) {
	reply, err := c.session.send(ctx, request{method: http.MethodPost, path: "sys/leases/lookup", body: map[string]string{"lease_id": leaseID}})
	if err != nil {
		return false, err
	}
	var lease struct {
		TTL int `json:"ttl"`
	}
	switch {
	case reply.status == http.StatusBadRequest && slices.Contains(reply.Errors, "invalid lease"):
		return true, nil
	case reply.status == http.StatusForbidden:
		// Without the default policy, nothing is known.
		return false, nil
	case !reply.decode(&lease):
		return false, reply.unexpected()
	}
	return lease.TTL <= 0, nil
}

func (c *client) Renew(ctx context.Context, leaseID string, ttl time.Duration) (time.Duration, error) {
	body := map[string]string{"lease_id": leaseID, "increment": wholeSeconds(ttl)}
	reply, err := c.session.send(ctx, request{method: http.MethodPost, path: "sys/leases/renew", body: body})
	switch {
	case err != nil:
		return 0, err
	case reply.status == http.StatusOK && reply.LeaseID != "":
		return seconds(reply.LeaseDuration), nil
	case reply.status >= http.StatusBadRequest && len(reply.Errors) > 0:
		return 0, nil
	default:
		return 0, reply.unexpected()
	}
}

// Revoke names the lease in the path, so that a policy can allow it for some roles alone.
func (c *client) Revoke(ctx context.Context, leaseID string) error {
	if err := c.checkLeaseID(leaseID); err != nil {
		return err
	}
	reply, err := c.session.send(ctx, request{method: http.MethodPost, path: "sys/leases/revoke/" + leaseID})
	switch {
	case err != nil:
		return err
	case reply.status == http.StatusNoContent:
		return nil
	case reply.status == http.StatusForbidden:
		return providers.Errorf(providers.ErrRejected, "Vault denies it; give the policy of the Backend's token update on sys/leases/revoke/<dynamic path>/*")
	case len(reply.Errors) > 0:
		return providers.Errorf(providers.ErrUnavailable, "Vault's engine could not remove the credentials; see Vault's log")
	default:
		return reply.unexpected()
	}
}

// checkLeaseID refuses an id that would lead elsewhere as part of a path.
func (c *client) checkLeaseID(id string) error {
	if canonical, err := c.naming.Canonical(id); err != nil || canonical != id {
		return providers.Errorf(providers.ErrInvalid, "the lease's id is not one that Vault gives")
	}
	return nil
}

func wholeSeconds(d time.Duration) string {
	return strconv.FormatInt(int64(d/time.Second), 10) + "s"
}
