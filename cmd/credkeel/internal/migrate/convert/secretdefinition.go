package convert

import (
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

func (c *converter) secretDefinition(item *Item) (client.Object, error) {
	var old secretsmanager.SecretDefinition
	if err := item.decode(&old.Spec); err != nil {
		return nil, err
	}
	azure := looksLikeAzure(old.Spec)
	if azure {
		item.note("its paths are names in Azure Key Vault, where secrets-manager ignores key, so the keys are dropped")
	}
	return newDefinition(item, old.Convert(azure)), nil
}

// looksLikeAzure cannot be wrong about a definition that works: a path in Vault has a slash
// after its mount, and a name in Azure Key Vault has none.
func looksLikeAzure(spec secretsmanager.SecretDefinitionSpec) bool {
	for _, source := range spec.KeysMap {
		if strings.Contains(source.Path, "/") {
			return false
		}
	}
	return true
}

func newDefinition(item *Item, spec secretsv1alpha1.SecretDefinitionSpec) *secretsv1alpha1.SecretDefinition {
	return &secretsv1alpha1.SecretDefinition{TypeMeta: typeMeta(secretsv1alpha1.GroupVersion, "SecretDefinition"), ObjectMeta: item.meta(), Spec: spec}
}
