// Package convert works out which of Credkeel's objects stand for those of other operators.
// It reads and writes nothing itself.
package convert

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// Options are what the items do not say.
type Options struct {
	Sources []Source
	// OperatorNamespace is where shared Backends go.
	OperatorNamespace string
	// Fetch returns the JSON of an object that is not among the items, or nil. It may be nil.
	Fetch func(kind schema.GroupKind, namespace, name string) []byte
	// Offline is set if the results may be applied without a hand-over, and so without its checks.
	Offline bool
	// Check says why the API server would refuse an object.
	Check func(client.Object) error
	// Review says why the operator would refuse an object's spec, such as a template in it. Its Backend may be nil.
	Review func(object, backend client.Object) error
}

type converter struct {
	Options

	items  []*Item
	byName map[name][]*Item
	// made maps each new object to the item that it came from.
	made map[identity]*Item
	// pushers holds the PushSecrets that write each secret of a store, once one has been converted.
	pushers map[remote][]*Item
}

type name struct {
	kind schema.GroupKind
	name string
}

type identity struct{ directory, kind, namespace, name string }

// Convert fills in the items. Those of other kinds are only looked at, and so are those
// that already have a result.
func Convert(items []*Item, options Options) {
	c := &converter{Options: options, items: items, byName: map[name][]*Item{}, made: map[identity]*Item{}}
	for _, item := range items {
		if key := (name{item.Kind.GroupKind(), item.Meta.Name}); item.Problem == nil {
			c.byName[key] = append(c.byName[key], item)
		}
	}
	for _, source := range Sources() {
		if source.convert != nil {
			c.each(source.Group, source.Kind, func(item *Item) (client.Object, error) { return source.convert(c, item) })
		}
		if source.settle != nil && Includes(c.Sources, source.GroupKind) {
			source.settle(c)
		}
	}
	c.settleExports()
	c.settleStores()
}

// all returns the items of a kind that are to be converted.
func (c *converter) all(group, kind string) (items []*Item) {
	if !Includes(c.Sources, schema.GroupKind{Group: group, Kind: kind}) {
		return nil
	}
	for _, item := range c.items {
		if item.Kind.Group == group && item.Kind.Kind == kind && item.Problem == nil {
			items = append(items, item)
		}
	}
	return items
}

func (c *converter) each(group, kind string, convert func(*Item) (client.Object, error)) {
	for _, item := range c.all(group, kind) {
		if item.Object != nil || item.Into != nil {
			continue
		}
		var err error
		item.Object, err = convert(item)
		for _, object := range item.Objects() {
			if err == nil {
				err = c.admit(item, object)
			}
		}
		if err == nil {
			err = c.widenGrants(item)
		}
		if err != nil {
			item.Result = Result{Problem: err}
		}
	}
}

func (c *converter) admit(item *Item, object client.Object) error {
	if err := c.Check(object); err != nil {
		return err
	}
	if backend, ok := object.(*corev1alpha1.Backend); ok {
		if err := c.checkNamesakes(item, backend); err != nil {
			return err
		}
	}
	if err := c.review(item, object); err != nil {
		return err
	}
	id := identity{item.Directory, object.GetObjectKind().GroupVersionKind().Kind, object.GetNamespace(), object.GetName()}
	if first := c.made[id]; first != nil && first.String() != item.String() || first != nil && first.Kind.Group != item.Kind.Group {
		return fmt.Errorf("%s of %s becomes a %s of the same name; rename one", first, first.Kind.Group, id.kind)
	}
	c.made[id] = item
	return nil
}

// review has the operator's own code judge what the schema cannot: templates and regular expressions.
func (c *converter) review(item *Item, object client.Object) error {
	content := contentOf(object)
	expressions := func(from secretsv1alpha1.DataSource) bool { return from.Find != nil || from.Rewrite != nil }
	switch {
	case content.Template == nil && content.Dynamic == nil && !slices.ContainsFunc(content.DataFrom, expressions):
		return nil
	case item.Store == nil:
		return c.Review(object, nil)
	default:
		return c.Review(object, item.Store.Object)
	}
}

// contentOf returns what an object puts in a Secret, as a SecretDefinition says it.
func contentOf(object client.Object) (spec secretsv1alpha1.SecretDefinitionSpec) {
	switch object := object.(type) {
	case *secretsv1alpha1.SecretDefinition:
		spec = object.Spec
	case *secretsv1alpha1.SecretFanout:
		spec.DataFrom, spec.RegistryToken, spec.Template = object.Spec.Secret.DataFrom, object.Spec.Secret.RegistryToken, object.Spec.Secret.Template
	}
	return spec
}

func typeMeta(version schema.GroupVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: version.String(), Kind: kind}
}
