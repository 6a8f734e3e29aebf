package secret

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// Purge deletes a Secret, as it was read, whatever finalizers it has. One would keep its data
// readable, and a Secret that is immutable or of a checked type cannot be emptied instead.
func (s *Session) Purge(ctx context.Context, secret *corev1.Secret) error {
	if len(secret.Finalizers) == 0 {
		return s.Apply(ctx, Delete(secret))
	}
	freed := secret.DeepCopy()
	freed.Finalizers = nil
	if err := s.Apply(ctx, &Write{verb: "update", before: secret, after: freed}); err != nil {
		return err
	}
	switch now, err := s.GetOwnable(ctx, secret.Name); {
	case err != nil, now == nil:
		return err
	case now.UID != secret.UID, len(now.Finalizers) > 0:
		return failure.ErrRaced
	default:
		return s.Apply(ctx, Delete(now))
	}
}
