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

// parseCertificate returns the certificate's serial number and life even if it refuses the rest.
func parseCertificate(reply *reply, at time.Time) (store.Issued, error) {
	var data struct {
		Certificate string   `json:"certificate"`
		PrivateKey  string   `json:"private_key"`
		IssuingCA   string   `json:"issuing_ca"`
		Chain       []string `json:"ca_chain"`
	}
	whole := reply.decode(&data)
	leaf := decodeCertificate(data.Certificate)
	if leaf == nil {
		return store.Issued{At: at}, reply.unexpected()
	}
	issued := store.Issued{At: at, TTL: min(max(leaf.NotAfter.Sub(at), 0), maxTTL), Serial: store.SerialOf([]byte(data.Certificate))}
	switch {
	case !whole, data.PrivateKey == "":
		return issued, reply.unexpected()
	case issued.TTL == 0:
		return issued, providers.Errorf(providers.ErrInvalid, "Vault issued a certificate that has already expired; check the clocks, and the role's ttl and not_after")
	}
	// A server presents the intermediates. The root is for its clients to trust.
	presented, top := []string{data.Certificate}, data.IssuingCA
	for _, authority := range data.Chain {
		if parsed := decodeCertificate(authority); parsed != nil && !slices.Equal(parsed.RawSubject, parsed.RawIssuer) {
			presented = append(presented, authority)
		}
		top = authority
	}
	issued.Fields = map[string]json.RawMessage{"tls.crt": pemField(presented...), "tls.key": pemField(data.PrivateKey), "ca.crt": pemField(top)}
	return issued, nil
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

// RevokeCertificate asks about the mount first, as Issue does.
func (c *client) RevokeCertificate(ctx context.Context, certificate store.IssuedCertificate) error {
	path, err := c.naming.Canonical(certificate.Path)
	if err != nil {
		return err
	}
	m, err := c.mounts.lookUp(ctx, path)
	if err != nil {
		return err
	}
	if m.engine != pki {
		return providers.Errorf(providers.ErrDenied, "%q is no longer on a PKI mount", path)
	}
	endpoint := m.path + "revoke"
	revoke := func(field, value string) (*reply, error) {
		return c.session.send(ctx, request{method: http.MethodPost, path: endpoint, body: map[string]string{field: value}})
	}
	unknown := func(r *reply) bool { return r.status == http.StatusBadRequest && r.says("with serial ", " not found") }

	reply, err := revoke("serial_number", certificate.Serial)
	if leaf, _ := pem.Decode(certificate.PEM); err == nil && unknown(reply) && leaf != nil {
		reply, err = revoke("certificate", string(pem.EncodeToMemory(leaf)))
	}
	switch {
	case err != nil:
		return err
	case reply.status == http.StatusOK && (reply.Data != nil || reply.Warnings != nil):
		// A warning alone is for a certificate that has expired.
		return nil
	case reply.status == http.StatusForbidden:
		return providers.Errorf(providers.ErrRejected, "Vault denies it; give the policy of the Backend's token update on %q", endpoint)
	case unknown(reply):
		return providers.Errorf(providers.ErrRejected, "Vault has kept no copy of it, as with no_store in the role; revoke it by giving the certificate itself to %q", endpoint)
	case len(reply.Errors) > 0:
		return providers.Errorf(providers.ErrRejected, "Vault refused it at %q; check that its issuer is still there", endpoint)
	default:
		return reply.unexpected()
	}
}
