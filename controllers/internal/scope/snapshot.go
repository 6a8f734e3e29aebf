package scope

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewSnapshot returns a scope that is filled once, by Load, and never started.
func NewSnapshot(api client.Client, namespaces Namespaces, operatorNamespace string) *Scope {
	return newScope(api, namespaces, operatorNamespace)
}

func (s *Scope) isSnapshot() bool { return s.cluster == nil }

// Load lists what is watched, puts the given objects in place of their namesakes, and tells the
// handlers. Namespaces that hold none of the given objects are read only as far as that is allowed.
func (s *Scope) Load(ctx context.Context, given []client.Object) error {
	var needed []string
	for _, object := range given {
		if namespace := object.GetNamespace(); namespace != "" && s.Contains(namespace) && !slices.Contains(needed, namespace) {
			needed = append(needed, namespace)
		}
	}
	if err := s.operator.load(ctx, given, needed); err != nil {
		return err
	}
	for namespace, z := range s.tenants {
		err := z.load(ctx, given, needed)
		if optional := namespace != "" && !slices.Contains(needed, namespace); err != nil && (!optional || !apierrors.IsForbidden(err)) {
			return err
		}
	}
	return nil
}

func (z *zone) load(ctx context.Context, given []client.Object, needed []string) error {
	stores := map[schema.GroupVersionKind]*store{}
	for _, watches := range byKind(z.watches()) {
		w := watches[0]
		objects, err := z.list(ctx, w, needed)
		if err != nil && (!w.optional() || !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err)) {
			return err
		}
		for _, object := range given {
			if reflect.TypeOf(object) == reflect.TypeOf(w.object) {
				objects = append(objects, object)
			}
		}
		stores[w.kind] = newStore(watches)
		for _, listed := range objects {
			object := listed.(client.Object)
			if namespace := object.GetNamespace(); namespace == z.namespace || z == z.scope.tenantZone(namespace) {
				stores[w.kind].set(client.ObjectKeyFromObject(object), object)
			}
		}
	}
	z.running.Store(&zoneCache{stores: stores, partial: true})
	z.introduce(z.watches())
	z.readable.Store(true)
	return nil
}

// list reads the whole zone if it may. Kinds that are watched by metadata alone, such as
// Secrets, matter only in the needed namespaces.
func (z *zone) list(ctx context.Context, w watch, needed []string) (objects []runtime.Object, err error) {
	if _, metadata := w.object.(*metav1.PartialObjectMetadata); !metadata {
		if objects, err = z.scope.list(ctx, w, z.namespace); z.namespace != "" || !apierrors.IsForbidden(err) {
			return objects, err
		}
	}
	for _, namespace := range needed {
		if z.namespace == "" || z.namespace == namespace {
			found, err := z.scope.list(ctx, w, namespace)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

func (s *Scope) list(ctx context.Context, w watch, namespace string) ([]runtime.Object, error) {
	kind := w.kind.GroupVersion().WithKind(w.kind.Kind + "List")
	var list runtime.Object = &metav1.PartialObjectMetadataList{}
	if _, metadata := w.object.(*metav1.PartialObjectMetadata); !metadata {
		var err error
		if list, err = s.api.Scheme().New(kind); err != nil {
			return nil, err
		}
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	if err := s.api.List(ctx, list.(client.ObjectList), client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing %ss: %w", w.kind.Kind, err)
	}
	return meta.ExtractList(list)
}
