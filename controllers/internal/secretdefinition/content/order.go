package content

import (
	"fmt"
	"net/netip"
	"slices"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/providers/store"
)

// newOrder sorts a certificate's names, so that listing them in another sequence issues nothing.
func newOrder(spec *secretsv1alpha1.SecretDefinitionSpec, naming store.Naming) (*store.Order, error) {
	switch from := spec.Certificate; {
	case from != nil && spec.Dynamic != nil:
		return nil, invalid("dynamic and certificate are both set; give each a definition of its own")
	case spec.Dynamic != nil:
		path, err := naming.Canonical(spec.Dynamic.Path)
		if err != nil {
			return nil, fmt.Errorf("dynamic: %w", err)
		}
		return &store.Order{Path: path}, nil
	case from != nil:
		path, err := naming.Canonical(from.Path)
		if err != nil {
			return nil, fmt.Errorf("certificate: %w", err)
		}
		for _, address := range from.IPAddresses {
			if _, err := netip.ParseAddr(address); err != nil {
				return nil, invalid("certificate.ipAddresses holds %q, which is not an IP address", address)
			}
		}
		want := &store.Certificate{CommonName: from.CommonName, DNSNames: set(from.DNSNames), IPAddresses: set(from.IPAddresses), URIs: set(from.URIs)}
		if from.TTL != nil {
			want.TTL = from.TTL.Duration
		}
		return &store.Order{Path: path, Certificate: want}, nil
	default:
		return nil, nil
	}
}

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// orderNeeds adds what the order asks of the grant.
func (s *Spec) orderNeeds(needs *grant.Secrets) {
	switch {
	case s.Order == nil:
	case s.Order.Certificate != nil:
		needs.CertificatePaths = []string{s.Order.Path}
	default:
		needs.DynamicPaths = []string{s.Order.Path}
	}
}
