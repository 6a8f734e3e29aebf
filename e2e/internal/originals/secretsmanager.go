package originals

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// SecretDefinition creates definition as secrets-manager leaves it, and returns its Secret, which
// holds data. Putting the same values in the store is up to the caller.
func SecretDefinition(h *harness.Harness, definition *secretsmanager.SecretDefinition, data map[string]string) *corev1.Secret {
	definition.Finalizers = append(definition.Finalizers, secretsmanager.Finalizer)
	h.Create(definition)
	secret := &corev1.Secret{
		ObjectMeta: harness.Meta(definition.Namespace, definition.Spec.Name),
		Type:       corev1.SecretType(definition.Spec.Type),
		StringData: data,
	}
	secret.Labels = map[string]string{secretsmanager.ManagedByLabel: secretsmanager.ManagedByValue}
	maps.Copy(secret.Labels, definition.Labels)
	secret.Annotations = maps.Clone(definition.Annotations)
	h.Create(secret)
	return secret
}
