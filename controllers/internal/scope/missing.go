package scope

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Missing reports whether a namespace is known not to exist. On Roles alone it never is, since they go with it.
func (s *Scope) Missing(ctx context.Context, namespace string) bool {
	return apierrors.IsNotFound(s.admits(ctx, namespace))
}
