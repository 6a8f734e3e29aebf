package convert

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// settleExports sees to the Secrets that have to be exportable. A definition declares that for its
// own Secret, and would take the annotation off if it did not.
func (c *converter) settleExports() {
	type secret struct{ place, namespace, name string }
	writers := map[secret]*secretsv1alpha1.SecretDefinition{}
	for _, item := range c.items {
		definition, ok := item.Object.(*secretsv1alpha1.SecretDefinition)
		if !ok || definition.Spec.Ownership == secretsv1alpha1.OwnershipKeys {
			continue
		}
		name := cmp.Or(definition.Spec.Name, definition.Name)
		writers[secret{item.Place, item.Meta.Namespace, name}] = definition
		if live, err := c.find(item, schema.GroupKind{Kind: "Secret"}, item.Meta.Namespace, name, false); err == nil {
			definition.Spec.Exportable = live.Meta.Annotations[secretsv1alpha1.ExportableAnnotation] == "true"
		}
	}
	for _, item := range c.items {
		for _, name := range item.Exports {
			if definition := writers[secret{item.Place, item.Meta.Namespace, name}]; definition != nil {
				definition.Spec.Exportable = true
			} else {
				item.note(`Secret %q must have the annotation %s: "true"; a hand-over sets that, and whatever makes the Secret should too`, name, secretsv1alpha1.ExportableAnnotation)
			}
		}
	}
}
