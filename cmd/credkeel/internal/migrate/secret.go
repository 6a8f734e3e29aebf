package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
)

// The operator keeps these on the Secrets that it owns.
const (
	adoptedAnnotation            = "credkeel.io/adopted"
	managedLabelsAnnotation      = "credkeel.io/managed-labels"
	managedAnnotationsAnnotation = "credkeel.io/managed-annotations"
)

// secretKeys names the Secrets that the old objects may have written.
func (h *handover) secretKeys() (keys []client.ObjectKey) {
	switch want := h.want.(type) {
	case *brokerv1alpha1.User:
		keys = append(keys, client.ObjectKey{Namespace: want.Namespace, Name: convert.GeneratedSecret(want.Name)})
	case *secretsv1alpha1.SecretDefinition:
		keys = append(keys, client.ObjectKey{Namespace: want.Namespace, Name: cmp.Or(want.Spec.Name, want.Name)})
	case *secretsv1alpha1.SecretFanout:
		for _, child := range h.parts {
			keys = append(keys, client.ObjectKey{Namespace: child.Meta.Namespace, Name: cmp.Or(want.Spec.Secret.Name, want.Name)})
		}
	}
	return keys
}

// secret returns the metadata of a Secret, or nil if there is none.
func (h *handover) secret(ctx context.Context, key client.ObjectKey) (*metav1.PartialObjectMetadata, error) {
	secret := &metav1.PartialObjectMetadata{}
	secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	if err := h.api.Get(ctx, key, secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return secret, nil
}

// writesSecret is false for a User that only reads an imported password.
func (h *handover) writesSecret() bool {
	user, ok := h.want.(*brokerv1alpha1.User)
	return !ok || user.Spec.ImportCredentialsSecret == nil || user.Spec.Secret != nil
}

// checkClaim fails unless the new object may have the Secret, which may be nil. Naming somebody
// else's Secret in an old object must not be a way to be handed it.
func (h *handover) checkClaim(secret *metav1.PartialObjectMetadata) error {
	if secret == nil || !h.writesSecret() {
		return nil
	}
	switch owner := secret.Annotations[corev1alpha1.OwnerAnnotation]; {
	case owner == h.owner():
		return nil
	case owner != "":
		return fmt.Errorf("its Secret %q already belongs to %s", secret.Name, owner)
	case secret.Annotations[corev1alpha1.AdoptAnnotation] == "true", h.wrote(secret):
		return nil
	default:
		return fmt.Errorf("nothing shows that it wrote Secret %q; if it did, annotate that %s=true", secret.Name, corev1alpha1.AdoptAnnotation)
	}
}

func (h *handover) owner() string {
	if fanout, ok := h.want.(*secretsv1alpha1.SecretFanout); ok {
		return "SecretFanout/" + fanout.Namespace + "/" + fanout.Name
	}
	return h.want.GetObjectKind().GroupVersionKind().Kind + "/" + h.want.GetName()
}

func (h *handover) wrote(secret *metav1.PartialObjectMetadata) bool {
	manager := secret.Labels[secretsmanager.ManagedByLabel]
	switch {
	case slices.ContainsFunc(secret.OwnerReferences, h.isOld):
		return true
	case metav1.GetControllerOf(secret) != nil && !h.sharesSecret():
		return false
	case h.item.Kind.Kind == "ExternalSecret", h.item.Source.Children.Kind == "ExternalSecret":
		return secret.Annotations["reconcile.external-secrets.io/data-hash"] != ""
	default:
		// A definition's own label, such as Helm's, can take the place of secrets-manager's.
		return h.item.Kind.Group == secretsmanager.GroupVersion.Group &&
			(manager == secretsmanager.ManagedByValue || secret.Annotations[secretsmanager.GroupVersion.Group+"/lastUpdateTime"] != "")
	}
}

// isOld goes by name, because a restore changes every UID.
func (h *handover) isOld(ref metav1.OwnerReference) bool {
	is := func(old *convert.Item) bool {
		return ref.Kind == old.Kind.Kind && ref.Name == old.Meta.Name && strings.HasPrefix(ref.APIVersion, old.Kind.Group+"/")
	}
	return is(h.item) || slices.ContainsFunc(h.parts, is)
}

func (h *handover) editSecrets(ctx context.Context, edit func(*metav1.PartialObjectMetadata)) error {
	for _, key := range h.secretKeys() {
		if err := h.editSecret(ctx, key, edit); err != nil {
			return err
		}
	}
	return nil
}

func (h *handover) editSecret(ctx context.Context, key client.ObjectKey, edit func(*metav1.PartialObjectMetadata)) error {
	return retry.RetryOnConflict(patience(), func() error {
		secret, err := h.secret(ctx, key)
		if err := cmp.Or(err, h.checkClaim(secret)); err != nil || secret == nil {
			return err
		}
		before := secret.DeepCopy()
		if edit(secret); equality.Semantic.DeepEqual(before, secret) {
			return nil
		}
		return h.api.Patch(ctx, secret, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

// offerSecrets lets the new object adopt the Secrets, or its keys in one that it shares.
func (h *handover) offerSecrets(ctx context.Context) error {
	if !h.writesSecret() {
		return nil
	} else if h.sharesSecret() {
		return h.editSecrets(ctx, h.offerKeys)
	}
	return h.editSecrets(ctx, func(secret *metav1.PartialObjectMetadata) {
		if secret.Annotations[corev1alpha1.OwnerAnnotation] == "" {
			annotate(secret, corev1alpha1.AdoptAnnotation, "true")
		}
	})
}

// inheritSecret is offerSecrets for a Secret that Credkeel wrote in drop-in mode, and so owns
// already. Counted as adopted, it gains no keys, and loses no label that the new object lacks.
func (h *handover) inheritSecret(ctx context.Context) error {
	return h.editSecrets(ctx, func(secret *metav1.PartialObjectMetadata) {
		if secret.Annotations[corev1alpha1.OwnerAnnotation] == h.owner() {
			secret.Annotations[adoptedAnnotation] = "true"
			delete(secret.Annotations, managedLabelsAnnotation)
			delete(secret.Annotations, managedAnnotationsAnnotation)
		}
	})
}

// freeSecrets keeps each Secret from being collected with the old object. One that the new object
// does not write is no longer on offer either, or dropping the import would bring its password back.
func (h *handover) freeSecrets(ctx context.Context) error {
	return h.editSecrets(ctx, func(secret *metav1.PartialObjectMetadata) {
		if !h.writesSecret() && slices.ContainsFunc(secret.OwnerReferences, h.isOld) {
			delete(secret.Annotations, corev1alpha1.AdoptAnnotation)
		}
		secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, h.isOld)
	})
}

// allowExports lets the new object read the Secrets that the old one did.
func (h *handover) allowExports(ctx context.Context, api client.Client) error {
	for _, name := range h.item.Exports {
		secret, err := h.secret(ctx, client.ObjectKey{Namespace: h.want.GetNamespace(), Name: name})
		switch {
		case err != nil:
			return err
		case secret == nil:
			return fmt.Errorf("it reads Secret %q, which does not exist", name)
		case secret.Annotations[secretsv1alpha1.ExportableAnnotation] == "true":
			continue
		case strings.HasPrefix(secret.Annotations[corev1alpha1.OwnerAnnotation], "SecretDefinition/"):
			return fmt.Errorf("it reads Secret %q, which belongs to %s; set exportable: true on that", name, secret.Annotations[corev1alpha1.OwnerAnnotation])
		}
		patch := client.MergeFrom(secret.DeepCopy())
		annotate(secret, secretsv1alpha1.ExportableAnnotation, "true")
		if err := api.Patch(ctx, secret, patch); err != nil {
			return err
		}
	}
	return nil
}
