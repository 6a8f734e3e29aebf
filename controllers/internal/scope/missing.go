package scope

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Missing reports whether a namespace is known not to exist. Roles go with their namespace, so on
// Roles alone it is known only if the operator has also been given the right to get it.
func (s *Scope) Missing(ctx context.Context, namespace string) bool {
	err := s.admits(ctx, namespace)
	if apierrors.IsForbidden(err) {
		err = s.api.Get(ctx, client.ObjectKey{Name: namespace}, namespaceMetadata())
	}
	return apierrors.IsNotFound(err)
}
