package vault

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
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
	at := time.Now()
	reply, token, err := c.session.exchange(ctx, request)
	if err != nil {
		return store.Issued{}, err
	}
	if err := refusal(order, reply); err != nil {
		return store.Issued{}, err
	}
	if order.Certificate != nil {
		issued, err = parseCertificate(reply, at)
	} else {
		issued, err = c.parseLease(order.Path, reply, at)
	}
	if reply.LeaseID != "" {
		// That includes a certificate from a role with generate_lease.
		issued.Login = token.login()
	}
	return issued, err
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
	case want == nil && (m.engine == kv1 || m.engine == kv2):
		return request{}, providers.Errorf(providers.ErrDenied, "dynamic path %q is on a KV mount; read it with keysMap or dataFrom", order.Path)
	case want == nil && m.engine == pki:
		return request{}, providers.Errorf(providers.ErrDenied, "dynamic path %q is on a PKI mount; use certificate", order.Path)
	case want == nil:
		return request{method: http.MethodGet, path: order.Path}, nil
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

// isIssueEndpoint matches issue/<role> and issuer/<issuer>/issue/<role>.
func isIssueEndpoint(name string) bool {
	segments := strings.Split(name, "/")
	if len(segments) == 4 && segments[0] == "issuer" {
		segments = segments[2:]
	}
	return len(segments) == 2 && segments[0] == "issue"
}

func refusal(order store.Order, reply *reply) error {
	switch status, certificate := reply.status, order.Certificate != nil; {
	case status == http.StatusOK && len(reply.Data) > maxIssuedBytes:
		return providers.Errorf(providers.ErrInvalid, "%q answers with more than %d KiB; name a path that issues credentials", order.Path, maxIssuedBytes>>10)
	case status == http.StatusOK:
		return nil
	case reply.Errors == nil:
		return reply.unexpected()
	case status == http.StatusForbidden && certificate:
		return providers.Errorf(providers.ErrRejected, "Vault denies issuing at %q; give the policy of the Backend's token update on it", order.Path)
	case status == http.StatusForbidden:
		return providers.Errorf(providers.ErrRejected, "Vault denies issuing at %q; give the policy of the Backend's token read on it", order.Path)
	case certificate:
		return providers.Errorf(providers.ErrInvalid, "Vault refused the certificate at %q; check that the role exists, that it allows every name, and that its issuer outlives the ttl", order.Path)
	default:
		return providers.Errorf(providers.ErrInvalid, "Vault issues nothing at %q; check the path, and that the role exists", order.Path)
	}
}

// parseLease discards an answer without a lease. That is something stored, such as the
// engine's configuration or a static role's password, which a grant to issue does not cover.
func (c *client) parseLease(path string, reply *reply, at time.Time) (store.Issued, error) {
	issued := store.Issued{At: at, TTL: seconds(reply.LeaseDuration), LeaseID: reply.LeaseID, Renewable: reply.Renewable}
	switch {
	case reply.LeaseID == "", issued.TTL == 0, reply.fromKV():
		return store.Issued{}, providers.Errorf(providers.ErrDenied, "%q answers without a lease, so the answer was discarded; name a path that issues credentials, such as <mount>/creds/<role>", path)
	case c.checkLeaseID(reply.LeaseID) != nil, !reply.decode(&issued.Fields):
		return store.Issued{}, reply.unexpected()
	}
	return issued, nil
}

func parseCertificate(reply *reply, at time.Time) (store.Issued, error) {
	var data struct {
		Certificate string   `json:"certificate"`
		PrivateKey  string   `json:"private_key"`
		IssuingCA   string   `json:"issuing_ca"`
		Chain       []string `json:"ca_chain"`
	}
	if !reply.decode(&data) {
		return store.Issued{}, reply.unexpected()
	}
	leaf := decodeCertificate(data.Certificate)
	if leaf == nil || data.PrivateKey == "" {
		return store.Issued{}, reply.unexpected()
	}
	if !leaf.NotAfter.After(at) {
		return store.Issued{}, providers.Errorf(providers.ErrInvalid, "Vault issued a certificate that has already expired; check the clocks, and the role's ttl and not_after")
	}
	// A server presents the intermediates. The root is for its clients to trust.
	presented, top := []string{data.Certificate}, data.IssuingCA
	for _, authority := range data.Chain {
		if parsed := decodeCertificate(authority); parsed != nil && !slices.Equal(parsed.RawSubject, parsed.RawIssuer) {
			presented = append(presented, authority)
		}
		top = authority
	}
	return store.Issued{At: at, TTL: min(leaf.NotAfter.Sub(at), maxTTL), Fields: map[string]json.RawMessage{
		"tls.crt": pemField(presented...), "tls.key": pemField(data.PrivateKey), "ca.crt": pemField(top),
	}}, nil
}

func decodeCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}

func pemField(blocks ...string) json.RawMessage {
	var text strings.Builder
	for _, block := range blocks {
		text.WriteString(strings.TrimSpace(block) + "\n")
	}
	field, _ := json.Marshal(text.String()) // Any string can be encoded.
	return field
}
