package migrate

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
)

// namespaceFinalizer, with a ClusterExternalSecret's name, is on each namespace that it serves.
// Only that object's own deletion, which a hand-over skips, would take it off.
const namespaceFinalizer = "externalsecrets.external-secrets.io/ces-"

// retireParent removes a ClusterExternalSecret and its children, while their operator may be running.
//
// The parent would make its children again, so it goes first, and they carry its name for a run
// that has to finish the work. A SecretFanout's Secrets have no controller, so a child can make
// itself that up to its end; meanwhile each Secret's namespace is an owner too, which keeps it
// from being collected with the child.
func (h *handover) retireParent(ctx context.Context) error {
	var namespaces corev1.NamespaceList
	if err := h.api.List(ctx, &namespaces); err != nil {
		return fmt.Errorf("listing the namespaces: %w", err)
	}
	anchors := map[string]metav1.OwnerReference{}
	for _, namespace := range namespaces.Items {
		anchors[namespace.Name] = metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID}
	}
	keys := h.secretKeys()
	release := func(key client.ObjectKey, anchored bool) error {
		anchor := anchors[key.Namespace]
		return h.editSecret(ctx, key, func(secret *metav1.PartialObjectMetadata) {
			secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, func(ref metav1.OwnerReference) bool { return h.isOld(ref) || ref.UID == anchor.UID })
			// A child with no template copies its annotations to its Secret.
			delete(secret.Annotations, convert.ParentAnnotation)
			if anchored {
				secret.OwnerReferences = append(secret.OwnerReferences, anchor)
			}
		})
	}
	if err := h.checkAdopted(ctx); err != nil {
		return err
	}
	for i, child := range h.parts {
		if err := release(keys[i], true); err != nil {
			return err
		}
		if err := h.disown(ctx, child); err != nil {
			return err
		}
	}
	if err := h.remove(ctx, h.item, h.api); err != nil {
		return err
	}
	if err := h.freeNamespaces(ctx); err != nil {
		return err
	}
	for i, child := range h.parts {
		if err := h.remove(ctx, child, h.api); err != nil {
			return err
		}
		if err := release(keys[i], false); err != nil {
			return err
		}
	}
	// A pass of the old operator that was under way may have put one back.
	return h.freeNamespaces(ctx)
}

// checkAdopted fails if a child's Secret would be left to nobody.
func (h *handover) checkAdopted(ctx context.Context) error {
	for _, key := range h.secretKeys() {
		if secret, err := h.secret(ctx, key); err != nil {
			return err
		} else if secret != nil && secret.Annotations[corev1alpha1.OwnerAnnotation] != h.owner() {
			return fmt.Errorf("its successor has not taken over Secret %s; have the operator watch that namespace, and run the command again", key)
		}
	}
	return nil
}

// disown keeps a child from being deleted along with its parent, which would run its finalizer.
func (h *handover) disown(ctx context.Context, child *convert.Item) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(patience(), func() error {
		live := &metav1.PartialObjectMetadata{}
		live.SetGroupVersionKind(child.Kind)
		if err := h.api.Get(ctx, client.ObjectKey{Namespace: child.Meta.Namespace, Name: child.Meta.Name}, live); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(live.DeepCopy(), client.MergeFromWithOptimisticLock{})
		live.OwnerReferences = slices.DeleteFunc(live.OwnerReferences, h.isOld)
		annotate(live, convert.ParentAnnotation, h.item.Meta.Name)
		return h.api.Patch(ctx, live, patch)
	}))
}

func (h *handover) freeNamespaces(ctx context.Context) error {
	return retry.RetryOnConflict(patience(), func() error {
		var namespaces corev1.NamespaceList
		if err := h.api.List(ctx, &namespaces); err != nil {
			return err
		}
		for i := range namespaces.Items {
			namespace := &namespaces.Items[i]
			patch := client.MergeFromWithOptions(namespace.DeepCopy(), client.MergeFromWithOptimisticLock{})
			if !controllerutil.RemoveFinalizer(namespace, namespaceFinalizer+h.item.Meta.Name) {
				continue
			}
			if err := client.IgnoreNotFound(h.api.Patch(ctx, namespace, patch)); err != nil {
				return fmt.Errorf("removing its finalizer from namespace %s: %w", namespace.Name, err)
			}
		}
		return nil
	})
}

// withParents adds a stand-in for each parent that an interrupted run removed before its children.
func (c *cluster) withParents(ctx context.Context, items []*convert.Item, sources []convert.Source) ([]*convert.Item, error) {
	at := slices.IndexFunc(sources, func(source convert.Source) bool { return !source.Children.Empty() })
	if at < 0 || c.Namespace != "" {
		return items, nil
	}
	kind, seen := sources[at].GroupKind, map[string]bool{"": true}
	for _, item := range items {
		if item.Kind.GroupKind() == kind {
			seen[item.Meta.Name] = true
		}
	}
	for _, child := range items {
		name, fanout := child.Parent(), &secretsv1alpha1.SecretFanout{}
		if seen[name] {
			continue
		}
		seen[name] = true
		err := c.api.Get(ctx, client.ObjectKey{Namespace: c.OperatorNamespace, Name: name}, fanout)
		if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("reading the successor of the %s that made %s: %w", kind.Kind, child, err)
		}
		if fanout.Annotations[migratedAnnotation] != kind.Group || onTrial(fanout) {
			continue
		}
		parent := convert.NewItem(kind.WithVersion(child.Kind.Version), nil)
		parent.Meta.Name, parent.Object = name, fanout
		if err := c.asManifest(fanout); err != nil {
			return nil, err
		}
		items = append(items, parent)
	}
	return items, nil
}
