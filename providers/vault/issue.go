package vault

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// maxIssuedBytes bounds the data of one set of credentials.
const maxIssuedBytes = 128 << 10

func (c *client) CheckOrder(ctx context.Context, order store.Order) (err error) {
	if order.Path, err = c.naming.Canonical(order.Path); err != nil {
		return err
	}
	if m, ok := c.mounts.remembered(order.Path); ok {
		if _, err := m.order(order); err == nil {
			return nil
		}
	}
	_, err = c.orderRequest(ctx, order)
	return err
}

// Issue always asks about the mount first: a write must not reach an engine that has replaced it.
func (c *client) Issue(ctx context.Context, order store.Order) (issued store.Issued, err error) {
	if order.Path, err = c.naming.Canonical(order.Path); err != nil {
		return store.Issued{}, err
	}
	request, err := c.orderRequest(ctx, order)
	if err != nil {
		return store.Issued{}, err
	}
	request.once = &once{}
	at := time.Now()
	reply, token, err := c.session.exchange(ctx, request)
	switch {
	case reply == nil && token != nil && request.once.sent.Load(), reply != nil && reply.cutShort():
		return store.Issued{At: at}, err
	case reply != nil && order.Certificate != nil && reply.says("could not fetch the CA certificate"):
		return store.Issued{}, providers.Errorf(providers.ErrUnavailable, "Vault has no issuer for %q; give the PKI mount one, or correct the issuer that the path or the role names", order.Path)
	case reply == nil, err != nil && reply.status != http.StatusOK:
		return store.Issued{}, err
	case reply.status != http.StatusOK && order.Post != nil:
		return store.Issued{}, postRefusal(order.Path, reply)
	case reply.status != http.StatusOK:
		return store.Issued{}, refusal(order, reply)
	}

	var unfit error
	switch {
	case order.Certificate != nil:
		issued, unfit = parseCertificate(reply, at)
	case order.Unleased && reply.LeaseID == "":
		issued, unfit = parseToken(order.Path, reply, at)
	default:
		issued, unfit = c.parseLease(order.Path, reply, at)
	}
	if len(reply.Data) > maxIssuedBytes {
		unfit = tooLarge(order.Path)
	}
	if reply.LeaseID != "" {
		// That includes a certificate from a role with generate_lease.
		issued.Login = token.login()
	}
	if err = cmp.Or(err, unfit); err != nil {
		issued.Fields = nil
	}
	return issued, err
}

func tooLarge(path string) error {
	return providers.Errorf(providers.ErrInvalid, "%q answers with more than %d KiB; name a path that issues credentials", path, maxIssuedBytes>>10)
}

// postRefusal is refusal for credentials that were asked for with a POST.
func postRefusal(path string, reply *reply) error {
	switch {
	case reply.Errors == nil:
		return reply.unexpected()
	case reply.status == http.StatusForbidden:
		return providers.Errorf(providers.ErrRejected, "Vault denies issuing at %q; give the policy of the Backend's token update on it, with these parameters", path)
	default:
		return providers.Errorf(providers.ErrInvalid, "Vault issues nothing at %q; check that the role exists, and that it accepts dynamic.parameters as they are", path)
	}
}

// cutShort reports whether a gateway gave up on Vault, which may have gone on with the request.
func (r *reply) cutShort() bool {
	return r.status == http.StatusBadGateway || r.status == http.StatusGatewayTimeout
}

func (c *client) orderRequest(ctx context.Context, order store.Order) (request, error) {
	m, err := c.mounts.lookUp(ctx, order.Path)
	if err != nil {
		return request{}, err
	}
	return m.order(order)
}

// order returns the request for an order, or the reason why it must not be sent to this mount.
func (m mount) order(order store.Order) (request, error) {
	want := order.Certificate
	switch {
	case want == nil:
		return m.credentials(order)
	case m.engine != pki:
		return request{}, providers.Errorf(providers.ErrDenied, "certificate path %q is not on a PKI mount; name one", order.Path)
	case !isIssueEndpoint(strings.TrimPrefix(order.Path, m.path)):
		return request{}, providers.Errorf(providers.ErrDenied, "certificate path %q is not an issue endpoint; write %q", order.Path, m.path+"issue/<role>")
	case strings.Contains(strings.Join(slices.Concat(want.DNSNames, want.IPAddresses, want.URIs), ""), ","):
		return request{}, providers.Errorf(providers.ErrInvalid, "one of the certificate's names holds a comma, at which Vault would split it; list them one by one")
	}
	body := map[string]string{
		"common_name": want.CommonName,
		"alt_names":   strings.Join(want.DNSNames, ","),
		"ip_sans":     strings.Join(want.IPAddresses, ","),
		"uri_sans":    strings.Join(want.URIs, ","),
	}
	if want.TTL != 0 {
		body["ttl"] = wholeSeconds(want.TTL)
	}
	return request{method: http.MethodPost, path: order.Path, body: body}, nil
}

// credentials is order, for anything but a certificate. The parameters go into the body alone.
func (m mount) credentials(order store.Order) (request, error) {
	lifetime, err := m.lifetime(order)
	switch {
	case err != nil:
		return request{}, err
	case order.Unleased && lifetime != store.Expiring:
		return request{}, providers.Errorf(providers.ErrDenied, "%q is not an endpoint of tokens that only expire", order.Path)
	case !order.Unleased && lifetime != store.Leased:
		return request{}, providers.Errorf(providers.ErrDenied, "%q answers without a lease, and was asked for one", order.Path)
	case order.Post != nil:
		return request{method: post, path: order.Path, body: order.Post.Parameters}, nil
	default:
		return request{method: get, path: order.Path}, nil
	}
}

// isIssueEndpoint matches issue/<role> and issuer/<issuer>/issue/<role>.
func isIssueEndpoint(name string) bool {
	segments := strings.Split(name, "/")
	if len(segments) == 4 && segments[0] == "issuer" {
		segments = segments[2:]
	}
	return len(segments) == 2 && segments[0] == "issue"
}

// parseLease discards an answer without a lease. That is something stored, such as a
// plugin's configuration, which a grant to issue does not cover.
// It returns the lease even if it refuses the rest.
func (c *client) parseLease(path string, reply *reply, at time.Time) (store.Issued, error) {
	issued := store.Issued{At: at, TTL: seconds(reply.LeaseDuration), Renewable: reply.Renewable}
	if c.checkLeaseID(reply.LeaseID) == nil {
		issued.LeaseID = reply.LeaseID
	}
	switch {
	case reply.LeaseID == "", issued.TTL == 0, reply.fromKV():
		return issued, providers.Errorf(providers.ErrDenied, "%q answers without a lease, so the answer was discarded; name a path that issues credentials, such as <mount>/creds/<role>", path)
	case issued.LeaseID == "", !reply.decode(&issued.Fields):
		return issued, reply.unexpected()
	}
	return issued, nil
}
