package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// ObjectName names an object of any kind.
type ObjectName struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func nameOf(object client.Object) ObjectName {
	return ObjectName{Kind: kindOf(object), Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (n ObjectName) String() string {
	return n.Kind + " " + strings.TrimPrefix(n.Namespace+"/"+n.Name, "/")
}

// live lists the Backends and the objects that the operator serves, in some namespaces or with nil
// in all that it watches. What could be listed is returned beside the first error of each namespace.
func (s *session) live(ctx context.Context, options *Options, namespaces []string, filters ...client.ListOption) (objects []client.Object, err error) {
	switch {
	case namespaces != nil:
	case s.Scope.ClusterWide():
		namespaces = []string{metav1.NamespaceAll}
	default:
		watched, err := s.Scope.List(ctx)
		if err != nil {
			return nil, err
		}
		namespaces = []string{options.Namespace}
		for _, namespace := range watched {
			namespaces = append(namespaces, namespace.Name)
		}
	}
	kinds := []schema.GroupVersionKind{corev1alpha1.GroupVersion.WithKind("Backend")}
	for _, kind := range table {
		if served := options.Served(kind); !served.Empty() {
			kinds = append(kinds, served)
		}
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		var first error
		for _, kind := range kinds {
			found, failed := s.list(ctx, kind, append([]client.ListOption{client.InNamespace(namespace)}, filters...))
			objects, first = append(objects, found...), cmp.Or(first, failed)
		}
		err = errors.Join(err, first)
	}
	return slices.DeleteFunc(objects, func(object client.Object) bool {
		ownKind := kindOf(object) == "Backend" || kindOf(object) == "SecretFanout"
		served := s.Scope.Contains(object.GetNamespace()) || ownKind && object.GetNamespace() == options.Namespace
		return !served || object.GetDeletionTimestamp() != nil
	}), err
}

func (s *session) list(ctx context.Context, kind schema.GroupVersionKind, options []client.ListOption) (objects []client.Object, err error) {
	list, err := s.api.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err != nil {
		return nil, err
	}
	if err := s.api.List(ctx, list.(client.ObjectList), options...); meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing the kind %s: %w", kind.Kind, err)
	}
	err = meta.EachListItem(list, func(object runtime.Object) error {
		object.GetObjectKind().SetGroupVersionKind(kind)
		objects = append(objects, object.(client.Object))
		return nil
	})
	return objects, err
}
