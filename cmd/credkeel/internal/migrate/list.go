package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

// list reads the old objects, and those that their operator made from them.
func (c *cluster) list(ctx context.Context, sources []convert.Source) (items []*convert.Item, err error) {
	for _, source := range slices.Clone(sources) {
		if !source.Children.Empty() && !convert.Includes(sources, source.Children) {
			sources = append(slices.Clip(sources), convert.Source{GroupKind: source.Children})
		}
	}
	for _, source := range sources {
		found, err := c.listKind(ctx, source)
		if source.Optional && apierrors.IsForbidden(err) {
			c.Report.Line(terminal.Yellow, fmt.Sprintf("  note: you may not list the kind %s, so it is as if there were none", source.GroupKind))
		} else if err != nil {
			return nil, err
		}
		items = append(items, found...)
	}
	return items, nil
}

// listKind reads a kind in whichever version the cluster prefers.
func (c *cluster) listKind(ctx context.Context, source convert.Source) (items []*convert.Item, err error) {
	mapping, err := c.api.RESTMapper().RESTMapping(source.GroupKind)
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(mapping.GroupVersionKind)
	if source.Everywhere {
		err = c.api.List(ctx, list)
	}
	if !source.Everywhere || apierrors.IsForbidden(err) {
		err = c.api.List(ctx, list, client.InNamespace(c.Namespace))
	}
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", mapping.Resource.GroupResource(), err)
	}
	for _, object := range list.Items {
		text, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		item := convert.NewItem(mapping.GroupVersionKind, text)
		if !source.Children.Empty() && c.Namespace != "" {
			item.Problem = errors.New("it is for many namespaces; add --all-namespaces")
		}
		items = append(items, item)
	}
	return items, nil
}

// fetcher reads single objects. It leaves in failed the first error that is not a plain absence,
// since taking an unread Secret for a missing one would change what a User becomes.
func (c *cluster) fetcher(ctx context.Context, failed *error) func(schema.GroupKind, string, string) []byte {
	return func(kind schema.GroupKind, namespace, name string) (text []byte) {
		if name == "" || *failed != nil || kind.Group != "" && kind.Kind != "Policy" {
			return nil
		}
		object := &unstructured.Unstructured{}
		mapping, err := c.api.RESTMapper().RESTMapping(kind)
		if err == nil {
			object.SetGroupVersionKind(mapping.GroupVersionKind)
			err = c.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
		}
		if err == nil {
			text, err = object.MarshalJSON()
		}
		if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			*failed = fmt.Errorf("reading %s %s: %w", kind.Kind, name, err)
		}
		return text
	}
}
