package secret

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Write is one change to one Secret, made by Session.Apply.
type Write struct {
	verb          string
	detail        string
	before, after *corev1.Secret // nil for a Secret that is created or deleted
	recreate      bool
}

// Delete returns the write that deletes a Secret, as it was read.
func Delete(secret *corev1.Secret) *Write { return &Write{verb: "delete", before: secret} }

// Note returns the write that changes only Credkeel's own annotations, as Want.Notes does.
func Note(secret *corev1.Secret, notes map[string]string) *Write {
	after := secret.DeepCopy()
	setNotes(after, notes)
	return &Write{verb: "update", detail: describe(secret, after), before: secret, after: after}
}

func setNotes(secret *corev1.Secret, notes map[string]string) {
	for key, value := range notes {
		if value == "" {
			delete(secret.Annotations, key)
		} else {
			metav1.SetMetaDataAnnotation(&secret.ObjectMeta, key, value)
		}
	}
}

// String describes the write by the names of what changes, never the values.
func (w *Write) String() string {
	if w.detail == "" {
		return fmt.Sprintf("%s Secret %q", w.verb, w.name())
	}
	return fmt.Sprintf("%s Secret %q (%s)", w.verb, w.name(), w.detail)
}

// Result returns the Secret as the write leaves it, or nil if it deletes it.
func (w *Write) Result() *corev1.Secret { return w.after }

func (w *Write) name() string {
	if w.after != nil {
		return w.after.Name
	}
	return w.before.Name
}

func (w *Write) apply(ctx context.Context, api client.Client) (*corev1.Secret, error) {
	after := w.after.DeepCopy()
	switch {
	case w.before == nil:
		return after, api.Create(ctx, after)
	case after == nil:
		return nil, client.IgnoreNotFound(w.remove(ctx, api))
	case !w.recreate:
		return after, api.Update(ctx, after)
	}
	after.ObjectMeta = metav1.ObjectMeta{
		Namespace: after.Namespace, Name: after.Name,
		Labels: after.Labels, Annotations: after.Annotations, OwnerReferences: after.OwnerReferences,
	}
	// Validation and admission run before the name is found taken, so AlreadyExists means
	// that the replacement will be accepted.
	if err := api.Create(ctx, after.DeepCopy(), client.DryRunAll); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	if err := w.remove(ctx, api); err != nil {
		return nil, err
	}
	return after, api.Create(ctx, after)
}

func (w *Write) remove(ctx context.Context, api client.Client) error {
	return api.Delete(ctx, w.before.DeepCopy(), client.Preconditions{UID: &w.before.UID, ResourceVersion: &w.before.ResourceVersion})
}
