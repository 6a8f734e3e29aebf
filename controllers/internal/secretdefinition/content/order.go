package content

import (
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/providers/store"
)

// The keys of a registry token, unless it is an image pull Secret.
const (
	RegistryKey = "registry"
	UsernameKey = "username"
	PasswordKey = "password"
)

// maxParameterBytes bounds the values of a POST's parameters together.
const maxParameterBytes = 64 << 10

var parameterName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

// newOrder returns what the definition has its store issue, or nil.
func newOrder(spec *secretsv1alpha1.SecretDefinitionSpec, naming store.Naming) (order *store.Order, err error) {
	var field string
	switch {
	case spec.Certificate != nil && spec.Dynamic != nil:
		return nil, invalid("dynamic and certificate are both set; give each a definition of its own")
	case spec.RegistryToken != nil && (spec.Certificate != nil || spec.Dynamic != nil):
		return nil, invalid("registryToken is set beside dynamic or certificate; give each a definition of its own")
	case spec.Dynamic != nil:
		field = "dynamic"
		order, err = dynamicOrder(spec.Dynamic, naming)
	case spec.Certificate != nil:
		field = "certificate"
		order, err = certificateOrder(spec.Certificate, naming)
	case spec.RegistryToken != nil:
		field, order = "registryToken", registryOrder(spec)
	default:
		return nil, nil
	}
	switch {
	case err != nil:
		return nil, err
	case spec.RefreshPolicy != "" && spec.RefreshPolicy != secretsv1alpha1.RefreshPeriodic:
		return nil, invalid("refreshPolicy %s would let the credentials of %s run out; remove it, or give the other keys a definition of their own", spec.RefreshPolicy, field)
	case spec.WhenMissing == secretsv1alpha1.WhenMissingDelete:
		return nil, invalid("whenMissing: Delete does not go with %s, whose credentials are never missing; remove it, or give the other keys a definition of their own", field)
	}
	return order, nil
}

func dynamicOrder(from *secretsv1alpha1.Dynamic, naming store.Naming) (*store.Order, error) {
	path, err := naming.Canonical(from.Path)
	if err != nil {
		return nil, fmt.Errorf("dynamic: %w", err)
	}
	var parameters map[string]string
	if from.Parameters != nil {
		parameters = *from.Parameters
	}
	if from.Method != http.MethodPost {
		if len(parameters) > 0 {
			return nil, invalid("dynamic.parameters are sent only with a POST; set method: POST")
		}
		return &store.Order{Path: path}, nil
	}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if !parameterName.MatchString(name) {
			return nil, invalid("dynamic.parameters names %.128q, but a name is 1 to 64 letters, digits, '_', '.' and '-'", name)
		}
		if slices.Contains([]string{"name", "role", "roleset"}, name) {
			return nil, invalid("dynamic.parameters names %q, but only the path chooses the role; remove it", name)
		}
		if size += len(parameters[name]); size > maxParameterBytes {
			return nil, invalid("the values of dynamic.parameters come to more than %d KiB; send less", maxParameterBytes>>10)
		}
	}
	return &store.Order{Path: path, Post: &store.Post{Parameters: parameters}}, nil
}

// certificateOrder sorts the names, so that listing them in another sequence issues nothing.
func certificateOrder(from *secretsv1alpha1.Certificate, naming store.Naming) (*store.Order, error) {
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
}

// namesOf returns all that a certificate is asked to be for.
func namesOf(want *store.Certificate) []string {
	names := slices.Concat(want.DNSNames, want.IPAddresses, want.URIs)
	if want.CommonName != "" {
		names = append(names, want.CommonName)
	}
	return set(names)
}

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// registryOrder asks for an image pull Secret if the token is alone, or the type calls for one that no template builds.
func registryOrder(spec *secretsv1alpha1.SecretDefinitionSpec) *store.Order {
	alone := spec.Type == "" && len(spec.KeysMap)+len(spec.DataFrom)+len(spec.Generate) == 0
	pull := spec.Template == nil && (alone || spec.Type == corev1.SecretTypeDockerConfigJson)
	return &store.Order{Registry: &store.Registry{Type: spec.RegistryToken.Type, DockerConfig: pull}}
}

// orderType returns the type that the order gives a Secret whose definition names none.
func (s *Spec) orderType() corev1.SecretType {
	switch order := s.Order; {
	case order != nil && order.Certificate != nil:
		return corev1.SecretTypeTLS
	case order != nil && order.Registry != nil && order.Registry.DockerConfig:
		return corev1.SecretTypeDockerConfigJson
	default:
		return ""
	}
}

// orderMayGive reports whether what is issued may have this key.
func (s *Spec) orderMayGive(name string) bool {
	switch order := s.Order; {
	case order == nil:
		return false
	case order.Certificate != nil:
		return name == corev1.TLSCertKey || name == corev1.TLSPrivateKeyKey || name == corev1.ServiceAccountRootCAKey
	case order.Registry == nil:
		return true
	case order.Registry.DockerConfig:
		return name == corev1.DockerConfigJsonKey
	default:
		return name == RegistryKey || name == UsernameKey || name == PasswordKey
	}
}

// orderNeeds adds what the order asks of the grant.
func (s *Spec) orderNeeds(needs *grant.Secrets) {
	switch order := s.Order; {
	case order == nil:
	case order.Certificate != nil:
		needs.CertificatePaths = []string{order.Path}
		needs.CertificateNames, needs.CertificateTTL = namesOf(order.Certificate), order.Certificate.TTL
	case order.Registry != nil:
		needs.RegistryToken = true
	case order.Post != nil:
		needs.PostPaths, needs.Parameters = []string{order.Path}, slices.Sorted(maps.Keys(order.Post.Parameters))
	default:
		needs.DynamicPaths = []string{order.Path}
	}
}
