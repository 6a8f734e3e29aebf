package secretdefinition

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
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

// source is where an order's credentials come from.
type source struct {
	backend  ledger.Backend
	lifetime store.Lifetime
	// A registry token has only registry. Anything else has issuer, and unleased if the store is one.
	registry store.RegistryIssuer
	issuer   store.Issuer
	unleased store.UnleasedIssuer
}

// findSource asks the store what is at the order's path, which settles the grant that it needs. It issues nothing.
func (t *task) findSource(ctx context.Context, provider store.Provider) (from source, err error) {
	order := *t.spec.Order
	from.backend = issuedBy(t.pass.Backend)
	if order.Registry != nil {
		from.lifetime = store.Expiring
		if from.registry, _ = provider.(store.RegistryIssuer); from.registry == nil {
			return from, invalid("the Backend has no image registry; name one of type aws")
		}
		return from, nil
	}
	if from.issuer, err = issuerOf(provider); err != nil {
		return from, err
	}
	if from.unleased, _ = provider.(store.UnleasedIssuer); from.unleased != nil {
		from.lifetime, err = from.unleased.Lifetime(ctx, order)
	} else {
		err = from.issuer.CheckOrder(ctx, order)
	}
	if err != nil {
		return from, err
	}
	return from, t.pass.Backend.Grants.AllowAnswer(t.spec.Needs(), from.lifetime == store.Leased)
}

func (s source) issue(ctx context.Context, order store.Order) (store.Issued, error) {
	if order.Registry != nil {
		return issueRegistryLogin(ctx, s.registry, *order.Registry)
	}
	order.Unleased = order.Certificate == nil && s.lifetime == store.Expiring
	return s.issuer.Issue(ctx, order)
}

func issuedBy(binding *backend.Binding) ledger.Backend {
	by := ledger.Backend{Name: binding.Pin.Name, Scope: binding.Pin.Scope}
	if binding.Spec.AWS != nil {
		by.Account = ledger.AccountDigest(binding.Spec.AWS)
	}
	return by
}

func issuerOf(live providers.Client) (store.Issuer, error) {
	issuer, ok := live.(store.Issuer)
	if !ok {
		return nil, invalid("the Backend issues no credentials; name one of type vault")
	}
	return issuer, nil
}

func describeOrder(order *store.Order) string {
	switch {
	case order.Registry != nil:
		return "a registry token from " + order.Registry.Type
	case order.Certificate != nil:
		return fmt.Sprintf("a certificate from %q", order.Path)
	default:
		return fmt.Sprintf("credentials from %q", order.Path)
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
