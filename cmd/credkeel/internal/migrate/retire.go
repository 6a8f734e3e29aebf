package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
)

// secret returns the metadata of the Secret that the old object wrote, or nil if there is none.
// Naming somebody else's Secret in an old object must not be a way to be handed it.
func (h *handover) secret(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
	key := client.ObjectKeyFromObject(h.want)
	switch want := h.want.(type) {
	case *brokerv1alpha1.User:
		key.Name += "-user-credentials"
	case *secretsv1alpha1.SecretDefinition:
		key.Name = cmp.Or(want.Spec.Name, want.Name)
	default:
		return nil, nil
	}
	secret := &metav1.PartialObjectMetadata{}
	secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	if err := h.api.Get(ctx, key, secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	switch owner := secret.Annotations[corev1alpha1.OwnerAnnotation]; {
	case owner == h.owner():
		return secret, nil
	case owner != "":
		return nil, fmt.Errorf("its Secret %q already belongs to %s", key.Name, owner)
	case secret.Annotations[corev1alpha1.AdoptAnnotation] == "true", h.wrote(secret):
		return secret, nil
	default:
		return nil, fmt.Errorf("nothing shows that it wrote Secret %q; if it did, annotate that %s=true", key.Name, corev1alpha1.AdoptAnnotation)
	}
}

func (h *handover) owner() string {
	return h.want.GetObjectKind().GroupVersionKind().Kind + "/" + h.want.GetName()
}

func (h *handover) wrote(secret *metav1.PartialObjectMetadata) bool {
	manager := secret.Labels[secretsmanager.ManagedByLabel]
	switch {
	case slices.ContainsFunc(secret.OwnerReferences, h.isOld):
		return true
	case metav1.GetControllerOf(secret) != nil:
		return false
	case h.item.Kind.Kind == "ExternalSecret":
		return secret.Annotations["reconcile.external-secrets.io/data-hash"] != ""
	default:
		// A definition's own label, such as Helm's, can take the place of secrets-manager's.
		return h.item.Kind.Group == secretsmanager.GroupVersion.Group &&
			(manager == secretsmanager.ManagedByValue || secret.Annotations[secretsmanager.GroupVersion.Group+"/lastUpdateTime"] != "")
	}
}

// isOld goes by name, because a restore changes every UID.
func (h *handover) isOld(ref metav1.OwnerReference) bool {
	return ref.Kind == h.item.Kind.Kind && ref.Name == h.item.Meta.Name && strings.HasPrefix(ref.APIVersion, h.item.Kind.Group+"/")
}

func (h *handover) editSecret(ctx context.Context, edit func(*metav1.PartialObjectMetadata) (changed bool)) error {
	return retry.RetryOnConflict(patience(), func() error {
		secret, err := h.secret(ctx)
		if secret == nil {
			return err
		}
		patch := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if !edit(secret) {
			return nil
		}
		return h.api.Patch(ctx, secret, patch)
	})
}

func (h *handover) offerSecret(ctx context.Context) error {
	// A User that imports this very Secret only reads it.
	if user, ok := h.want.(*brokerv1alpha1.User); ok && user.Spec.ImportCredentialsSecret != nil && user.Spec.Secret == nil {
		return nil
	}
	return h.editSecret(ctx, func(secret *metav1.PartialObjectMetadata) bool {
		if secret.Annotations[corev1alpha1.OwnerAnnotation] != "" || secret.Annotations[corev1alpha1.AdoptAnnotation] == "true" {
			return false
		}
		annotate(secret, corev1alpha1.AdoptAnnotation, "true")
		return true
	})
}

// retire removes the old objects. The main one goes last, since it is what the next run starts from.
func (h *handover) retire(ctx context.Context) error {
	err := h.editSecret(ctx, func(secret *metav1.PartialObjectMetadata) bool {
		before := len(secret.OwnerReferences)
		secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, h.isOld)
		return len(secret.OwnerReferences) < before
	})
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
	foreign := slices.IndexFunc(live.Finalizers, func(name string) bool { return !strings.Contains(name, old.Kind.Group) })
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
