package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// keepLiveValues copies the generated values that are in use to where the successor keeps its own,
// so that it draws none. Every trial copies them again, as the old operator may have drawn others.
func (h *handover) keepLiveValues(ctx context.Context, api client.Client) error {
	if len(h.item.Live) == 0 || h.pastTrial() {
		return nil
	}
	var live corev1.Secret
	if err := api.Get(ctx, h.secretKeys()[0], &live); client.IgnoreNotFound(err) != nil {
		return err
	}
	if live.Annotations[corev1alpha1.OwnerAnnotation] == h.owner() {
		return nil
	}
	return retry.RetryOnConflict(patience(), func() error {
		kept := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: h.want.GetNamespace(), Name: secretsv1alpha1.GeneratedSecretName(h.want.GetName())}}
		missing := api.Get(ctx, client.ObjectKeyFromObject(kept), kept)
		if err := client.IgnoreNotFound(missing); err != nil {
			return err
		}
		if err := h.fill(kept, &live); err != nil {
			return err
		}
		if apierrors.IsNotFound(missing) {
			return api.Create(ctx, kept)
		}
		return api.Update(ctx, kept)
	})
}

// fill puts the live values in kept. One that the live Secret does not show must have been put there by hand.
func (h *handover) fill(kept, live *corev1.Secret) error {
	owner, offered := kept.Annotations[corev1alpha1.OwnerAnnotation], kept.Annotations[corev1alpha1.AdoptAnnotation] == "true"
	if kept.UID != "" && !offered && owner != h.owner()+":generated" {
		return fmt.Errorf("its generated values belong in Secret %q, which is %s; rename one", kept.Name, cmp.Or(owner, "somebody else")+"'s")
	}
	// What a successor that was applied too early has drawn there is in use nowhere.
	byHand := offered || kept.Annotations[adoptedAnnotation] == "true"
	if !byHand || kept.Data == nil {
		kept.Data = map[string][]byte{}
	}
	generate := h.want.(*secretsv1alpha1.SecretDefinition).Spec.Generate
	for _, key := range slices.Sorted(maps.Keys(h.item.Live)) {
		// The public half of an SSH key is no entry of generate, and the operator can work it out.
		_, needed := generate[key]
		if value := h.item.Live[key](live.Data); value != "" {
			kept.Data[key] = []byte(value)
		} else if needed && len(kept.Data[key]) == 0 {
			return fmt.Errorf("its Secret does not show the live value of %q, and a hand-over draws none; put it under that key in a Secret %q, annotated %s=true",
				key, kept.Name, corev1alpha1.AdoptAnnotation)
		}
	}
	if owner == "" {
		annotate(kept, corev1alpha1.AdoptAnnotation, "true")
	}
	return nil
}
