package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
)

// retire removes the old objects. The main one goes last, since it is what the next run starts from.
func (h *handover) retire(ctx context.Context) error {
	if !h.item.Source.Children.Empty() {
		return h.retireParent(ctx)
	}
	err := h.freeSecrets(ctx)
	for _, old := range append(slices.Clone(h.parts), h.item) {
		if err == nil {
			err = h.remove(ctx, old, h.api)
		}
	}
	return err
}

// remove deletes an old object without its operator cleaning up after it. That operator may still
// be running and put its finalizer back, so the deletion holds only for the version without one.
// An object that is ever seen terminating would be cleaned up after, finalizer or not.
func (h *handover) remove(ctx context.Context, old *convert.Item, api client.Client) error {
	err := retry.RetryOnConflict(patience(), func() error {
		live := &metav1.PartialObjectMetadata{}
		live.SetGroupVersionKind(old.Kind)
		if err := api.Get(ctx, client.ObjectKey{Namespace: old.Meta.Namespace, Name: old.Meta.Name}, live); err != nil {
			return err
		}
		if err := h.removable(old, live); err != nil {
			return err
		}
		if len(live.Finalizers) > 0 {
			patch := client.MergeFromWithOptions(live.DeepCopy(), client.MergeFromWithOptimisticLock{})
			live.Finalizers = nil
			if err := api.Patch(ctx, live, patch); err != nil {
				return err
			}
		}
		live.SetGroupVersionKind(old.Kind)
		unchanged := client.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion}
		return api.Delete(ctx, live, unchanged, client.PropagationPolicy(metav1.DeletePropagationBackground))
	})
	switch {
	case client.IgnoreNotFound(err) == nil:
		return nil
	case apierrors.IsInternalError(err) && strings.Contains(err.Error(), "webhook"):
		return fmt.Errorf("%s cannot be removed; start its operator again, or delete that operator's webhook configuration: %w", old, err)
	default:
		return fmt.Errorf("%s cannot be removed: %w", old, err)
	}
}

func (h *handover) removable(old *convert.Item, live *metav1.PartialObjectMetadata) error {
	foreign := slices.IndexFunc(live.Finalizers, func(name string) bool { return !strings.Contains(name, old.Kind.Group) && name != old.Source.Finalizer })
	switch controller := metav1.GetControllerOf(live); {
	case live.DeletionTimestamp != nil:
		return errors.New("it is being deleted; let its operator finish that")
	case live.UID != old.Meta.UID || live.Generation != old.Meta.Generation:
		return errors.New("it was changed meanwhile; pause whatever applies it, and run the command again")
	case foreign >= 0:
		return fmt.Errorf("the finalizer %s would hold it while its operator cleans up; remove that first", live.Finalizers[foreign])
	case controller != nil && !h.isOld(*controller):
		return fmt.Errorf("%s %s controls it, and would make it again", controller.Kind, controller.Name)
	default:
		return nil
	}
}
