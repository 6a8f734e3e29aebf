package loop

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// Checkpoint writes status now, if it has changed. The loop does that at the end of every
// pass; a kind calls it where a later step must not come first.
func (p *Pass[O]) Checkpoint(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.storage.WithStatus(p.stored, p.reported), p.storage.WithStatus(p.stored, p.Object)) {
		return nil
	}
	// An edit in the meantime does not make this status wrong: it names the generation it is about.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		update := clone(p.storage.WithStatus(p.stored, p.Object))
		update.SetResourceVersion(p.stored.GetResourceVersion())
		err := p.env.API.Status().Update(ctx, update)
		if err == nil {
			p.wrote(update)
		} else if apierrors.IsConflict(err) {
			if err := p.reread(ctx); err != nil {
				return err
			}
		}
		return err
	})
	if err == nil {
		p.reported = clone(p.Object)
	}
	return err
}

func (p *Pass[O]) reread(ctx context.Context) error {
	latest := clone(p.stored)
	if err := p.env.API.Get(ctx, client.ObjectKeyFromObject(p.stored), latest); err != nil {
		return err
	}
	if latest.GetUID() != p.stored.GetUID() {
		return failure.ErrRaced
	}
	p.stored = latest
	return nil
}

// Note has an annotation written on the object together with its finalizer, and so before any step.
// A settled object keeps the value that it has, or a manifest that sets one would be fought over.
func (p *Pass[O]) Note(key, value string) {
	if have, ok := p.stored.GetAnnotations()[key]; !ok || have != value && !p.settled {
		p.asks().notes = labels.Merge(p.asks().notes, labels.Set{key: value})
	}
}

func (p *Pass[O]) setFinalizer(ctx context.Context, present bool) error {
	notes := p.notes
	if pin := p.pinToNote(); present && pin != "" {
		notes = labels.Merge(notes, labels.Set{pinAnnotation: pin})
	}
	if p.storage.holds(p.stored) == present && len(notes) == 0 {
		return nil
	}
	update := clone(p.stored)
	if len(notes) > 0 {
		update.SetAnnotations(labels.Merge(update.GetAnnotations(), notes))
	}
	if present {
		controllerutil.AddFinalizer(update, p.storage.Finalizer)
	} else {
		controllerutil.RemoveFinalizer(update, p.storage.Finalizer)
	}
	// As metadata, the patch is quicker to work out, and its reply comes as protobuf and without the spec.
	patched := p.metadataOf(update)
	err := p.env.API.Patch(ctx, patched, client.MergeFromWithOptions(p.metadataOf(p.stored), client.MergeFromWithOptimisticLock{}))
	if apierrors.IsNotFound(err) {
		return failure.ErrRaced
	} else if err != nil {
		return fmt.Errorf("writing the finalizer: %w", err)
	}
	update.SetResourceVersion(patched.ResourceVersion)
	p.wrote(update)
	return nil
}

// metadataOf returns what setFinalizer needs of an object.
func (p *Pass[O]) metadataOf(object client.Object) *metav1.PartialObjectMetadata {
	partial := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion(),
		Annotations: object.GetAnnotations(), Finalizers: object.GetFinalizers(),
	}}
	partial.SetGroupVersionKind(p.Owner.Kind)
	return partial
}

func (p *Pass[O]) wrote(object client.Object) {
	p.stored, p.written = object, object.GetResourceVersion()
}

func (p *Pass[O]) released() bool { return p.storage.released(p.stored) }

// released reports whether an object is being deleted and no longer waits for the loop.
func (s Storage[O]) released(object client.Object) bool {
	return object.GetDeletionTimestamp() != nil && !s.holds(object)
}

func (s Storage[O]) holds(object client.Object) bool {
	return controllerutil.ContainsFinalizer(object, s.Finalizer)
}
