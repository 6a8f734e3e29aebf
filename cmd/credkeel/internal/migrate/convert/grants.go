package convert

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

// widenGrants adds to a shared store's grants what an item's objects need beyond reading. The old
// store let all its namespaces do that anywhere; the grants name only the paths that are in use.
func (c *converter) widenGrants(item *Item) error {
	if item.Store == nil || item.Source.ClusterWide {
		return nil // A fanout reads as the operator's namespace, which needs no grant.
	}
	backend := item.Store.Object.(*corev1alpha1.Backend)
	if backend.Spec.Grants == nil {
		return nil
	}
	wider := backend.DeepCopy()
	for _, object := range item.Objects() {
		need, err := needOf(object, backend.Spec)
		if err != nil {
			return err
		}
		for _, grant := range wider.Spec.Grants {
			Widen(grant.Secrets, need)
		}
	}
	if equality.Semantic.DeepEqual(backend, wider) {
		return nil
	}
	if err := c.Check(wider); err != nil {
		return fmt.Errorf("the grants of %s have no room for its paths: %w", item.Store, err)
	}
	backend.Spec.Grants, item.Store.Widened = wider.Spec.Grants, true
	return nil
}

// needOf returns the grant that an object needs, but for the paths that it reads.
func needOf(object client.Object, backend corev1alpha1.BackendSpec) (*corev1alpha1.SecretsGrant, error) {
	var problem error
	// A tenant wrote these, and must not be able to write a pattern.
	exactly := func(name string) string {
		if strings.Contains(name, "*") || strings.Contains(name, "{namespace}") {
			problem = fmt.Errorf("%q would be a pattern in the grant that it needs", name)
		}
		return name
	}
	need, spec := &corev1alpha1.SecretsGrant{}, contentOf(object)
	if push, ok := object.(*secretsv1alpha1.SecretPush); ok {
		need.WritePaths, need.Adopt = corev1alpha1.Patterns{exactly(push.Spec.Path)}, true
	}
	for _, source := range spec.KeysMap {
		if source.Generate != nil {
			need.WritePaths = append(need.WritePaths, exactly(source.Path))
		}
	}
	for _, from := range spec.DataFrom {
		if from.Find != nil {
			need.FindPaths = append(need.FindPaths, allBelow(exactly(from.Path), backend))
		}
	}
	if spec.Certificate != nil {
		need.CertificatePaths = corev1alpha1.Patterns{exactly(spec.Certificate.Path)}
	}
	if dynamic := spec.Dynamic; dynamic != nil {
		path := corev1alpha1.Patterns{exactly(dynamic.Path)}
		if dynamic.Method == http.MethodPost {
			need.PostPaths = path
		}
		if staticRolePath.MatchString(dynamic.Path) || accessTokenPath.MatchString(dynamic.Path) {
			need.UnleasedPaths = path
		} else if dynamic.Method != http.MethodPost {
			need.DynamicPaths = path
		}
		for name := range *cmp.Or(dynamic.Parameters, &secretsv1alpha1.Parameters{}) {
			need.Parameters = append(need.Parameters, exactly(name))
		}
	}
	return need, problem
}

// allBelow returns the pattern for what find lists under a path, which is a folder or the start of a name.
func allBelow(path string, backend corev1alpha1.BackendSpec) string {
	if backend.Vault != nil || backend.Kubernetes != nil || strings.HasPrefix(path, store.ParameterPrefix) {
		return strings.TrimSuffix(path, "/") + "/**"
	}
	return strings.TrimPrefix(path, "/") + "**"
}

// Widen makes a grant allow what need does too, but for the paths to read.
func Widen(grant, need *corev1alpha1.SecretsGrant) {
	lists := func(g *corev1alpha1.SecretsGrant) []*corev1alpha1.Patterns {
		return []*corev1alpha1.Patterns{&g.WritePaths, &g.FindPaths, &g.DynamicPaths, &g.CertificatePaths, &g.PostPaths, &g.Parameters, &g.UnleasedPaths}
	}
	have := lists(grant)
	for i, more := range lists(need) {
		if slices.ContainsFunc(*more, func(pattern string) bool { return !slices.Contains(*have[i], pattern) }) {
			*have[i] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(*have[i], *more))))
		}
	}
	grant.Adopt, grant.RegistryTokens = grant.Adopt || need.Adopt, grant.RegistryTokens || need.RegistryTokens
}
