package vault

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// refusal explains a reply to an order that is not a success.
func refusal(order store.Order, reply *reply) error {
	switch status, certificate := reply.status, order.Certificate != nil; {
	case reply.Errors == nil:
		return reply.unexpected()
	case status == http.StatusForbidden && certificate:
		return providers.Errorf(providers.ErrRejected, "Vault denies issuing at %q; give the policy of the Backend's token update on it", order.Path)
	case status == http.StatusForbidden:
		return providers.Errorf(providers.ErrRejected, "Vault denies issuing at %q; give the policy of the Backend's token read on it", order.Path)
	case certificate:
		return providers.Errorf(providers.ErrInvalid, "Vault refused the certificate at %q: %s", order.Path, certificateFault(order.Certificate, reply))
	default:
		return providers.Errorf(providers.ErrInvalid, "Vault issues nothing at %q; check the path, and that the role exists", order.Path)
	}
}

// certificateFault recognises the PKI engine's reasons. It quotes the order and never the reply,
// which on a local Backend may come from any server that the operator can reach.
func certificateFault(want *store.Certificate, reply *reply) string {
	const otherRole = "remove it, or use a role that allows every name"
	named := func(format string, names []string) string {
		if i := slices.IndexFunc(names, func(name string) bool { return reply.says(fmt.Sprintf(format, name)) }); i >= 0 {
			return fmt.Sprintf("%.256q", names[i])
		}
		return "one"
	}
	switch {
	case reply.says("unknown role"):
		return "the role does not exist; create it, or correct certificate.path"
	case reply.says("common_name field is required"):
		return "the role requires a common name; set certificate.commonName, or require_cn=false in the role"
	case reply.says("common name ", " not allowed"):
		return fmt.Sprintf("the role does not allow commonName %q; change it, or use a role that allows every name", want.CommonName)
	case reply.says("subject alternate name ", " not allowed"), reply.says("email address ", " not allowed"):
		return fmt.Sprintf("the role does not allow %s of dnsNames; %s", named(" %s not allowed", want.DNSNames), otherRole)
	case reply.says("idna: "):
		return "commonName or one of dnsNames is not a valid host name; correct it"
	case reply.says("IP Subject Alternative Names are not allowed"):
		return "the role allows no ipAddresses; remove them, or set allow_ip_sans in the role"
	case reply.says("IP address ", " not allowed"):
		return fmt.Sprintf("the role does not allow %s of ipAddresses; %s", named("%q", want.IPAddresses), otherRole)
	case reply.says("is not a valid IP address"):
		return fmt.Sprintf("%s of ipAddresses is not an IP address; correct it", named("%q", want.IPAddresses))
	case reply.says("is not a valid URI"):
		return fmt.Sprintf("%s of uris is not a URI; correct it", named("%q", want.URIs))
	case reply.says("URI Subject Alternative Names are not allowed"):
		return "the role allows no uris; remove them, or set allowed_uri_sans in the role"
	case reply.says("URI Subject Alternative Names"):
		return "one of uris does not match the role's allowed_uri_sans; " + otherRole
	case reply.says("beyond the expiration of the CA certificate"):
		return "it would outlive its issuer; shorten certificate.ttl, or renew the issuer"
	case reply.says("ttl or not_after"):
		return "the role has a fixed not_after, which goes with no ttl; remove that from the role, or remove certificate.ttl"
	case reply.says(`key type "any"`):
		return "the role's key_type is any, which only signs requests; give it a key type"
	default:
		return "check that the role exists, that it allows every name, and that its issuer outlives the ttl"
	}
}

// says reports whether one of the reply's errors holds all of parts.
func (r *reply) says(parts ...string) bool {
	return slices.ContainsFunc(r.Errors, func(text string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
	})
}
