package secretdefinition

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
)

// unleasedPath matches the paths that give away a static role or a token without a look at their mount.
var unleasedPath = regexp.MustCompile(`[^/]/+(static-creds?/+[^/]+|(roleset|static-account|impersonated-account)/+[^/]+/+token)/*$`)

// checkOrder refuses, with no I/O, an order that the Backend cannot serve.
func checkOrder(p *pass, spec *content.Spec) error {
	switch order, backend := spec.Order, p.Backend.Spec; {
	case order.Registry != nil && backend.AWS == nil:
		return invalid("registryToken of type %s needs a Backend of type aws, which %s is not; name one", order.Registry.Type, p.Backend)
	case order.Registry == nil && backend.Vault == nil:
		return invalid("dynamic and certificate need a Backend of type vault, which %s is not; name one", p.Backend)
	case p.Preview && order.Certificate == nil && unleasedPath.MatchString(order.Path):
		// The operator goes by the mount, which `credkeel validate` cannot ask about.
		return p.Backend.Grants.AllowAnswer(spec.Needs(), false)
	default:
		return nil
	}
}

// mayLease reports whether a lease is to be expected.
func mayLease(spec *secretsv1alpha1.SecretDefinitionSpec) bool {
	return spec.Dynamic != nil && !unleasedPath.MatchString(spec.Dynamic.Path)
}

// orderRights describes what is issued to a definition whose Secret has this name.
func orderRights(name string, spec *secretsv1alpha1.SecretDefinitionSpec) []grant.Right {
	switch dynamic := spec.Dynamic; {
	case dynamic != nil && dynamic.Method == http.MethodPost:
		detail := []string{dynamic.Method}
		if dynamic.Parameters != nil {
			detail = append(detail, slices.Sorted(maps.Keys(*dynamic.Parameters))...)
		}
		return []grant.Right{{Subject: name, Access: "dynamic", Resource: dynamic.Path, Detail: strings.Join(detail, " ")}}
	case dynamic != nil:
		return []grant.Right{{Subject: name, Access: "dynamic", Resource: dynamic.Path}}
	case spec.Certificate != nil:
		return []grant.Right{{Subject: name, Access: "certificate", Resource: spec.Certificate.Path, Detail: spec.Certificate.CommonName}}
	case spec.RegistryToken != nil:
		return []grant.Right{{Subject: name, Access: "registry", Resource: spec.RegistryToken.Type}}
	default:
		return nil
	}
}
