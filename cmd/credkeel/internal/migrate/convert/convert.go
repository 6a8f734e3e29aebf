// Package convert works out which of Credkeel's objects stand for those of other operators.
// It reads and writes nothing itself.
package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
)

// The API groups of the two Vault operators.
const (
	externalSecretsGroup = "external-secrets.io"
	vaultOperatorGroup   = "secrets.hashicorp.com"
)

// A Family is a kind that is converted, with the kinds that go along with it.
type Family struct {
	Group string
	// Kinds starts with the one that names the family.
	Kinds []string
}

// Families returns all that can be converted.
func Families() []Family {
	return []Family{
		{secretsmanager.GroupVersion.Group, []string{"SecretDefinition"}},
		{rabbitmq.GroupVersion.Group, []string{"User", "Permission", "TopicPermission"}},
		{ack.GroupVersion.Group, []string{"Group"}},
		{externalSecretsGroup, []string{"ExternalSecret", "SecretStore", "ClusterSecretStore"}},
		{vaultOperatorGroup, []string{"VaultStaticSecret", "VaultAuth", "VaultConnection"}},
	}
}

// An Item is an object, and what Convert made of it. At most one of Object, Into and Problem is set.
type Item struct {
	Kind schema.GroupVersionKind
	Meta metav1.ObjectMeta
	JSON []byte
	// Place keeps apart objects of one name that are applied separately, such as those of two overlays.
	// Directory decides between several that match within one place.
	Place, Directory string

	// Object is Credkeel's counterpart.
	Object client.Object
	// Otherwise, unless it is nil, is what a User becomes if the broker does not accept Object's password.
	Otherwise *Alternative
	// Into is the item whose Object took this one in.
	Into *Item
	// Problem says why the item has to stay as it is.
	Problem error
	// Shared is set on a store that objects which stay still need.
	Shared bool
	// Present is set on a store whose Backend an earlier run has put beside it.
	Present bool
	// Store is the item that became the Backend which Object reads from.
	Store *Item
	// Login holds the keys that a store's Backend reads, and that the store kept elsewhere.
	Login []LoginKey
	// Notes are what will be different, or is left to do.
	Notes []string
}

// An Alternative is another counterpart of an item, with the notes that go with it.
type Alternative struct {
	Object client.Object
	Notes  []string
}

// NewItem reads the name of an object.
func NewItem(kind schema.GroupVersionKind, text []byte) *Item {
	var head metav1.PartialObjectMetadata
	// What is wrong with an object comes out when it is converted, and matters only then.
	_ = json.Unmarshal(text, &head)
	return &Item{Kind: kind, Meta: head.ObjectMeta, JSON: text}
}

func (i *Item) String() string {
	return i.Kind.Kind + " " + strings.TrimPrefix(i.Meta.Namespace+"/"+i.Meta.Name, "/")
}

func (i *Item) note(format string, args ...any) {
	i.Notes = append(i.Notes, fmt.Sprintf(format, args...))
}

var errNoSpec = errors.New("it has no spec")

// decode refuses a spec with a field that spec lacks, which converting would drop unseen.
func (i *Item) decode(spec any) error {
	var object struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
	}
	if err := json.Unmarshal(i.JSON, &object); err != nil {
		return explain(err)
	}
	if object.Spec == nil {
		return errNoSpec
	}
	unknown, err := kjson.UnmarshalStrict(object.Spec, spec, kjson.DisallowUnknownFields)
	if err != nil {
		// The standard decoder's error says where.
		return explain(cmp.Or(json.Unmarshal(object.Spec, spec), err))
	}
	if len(unknown) > 0 {
		return fmt.Errorf("spec.%s cannot be carried over", strings.Trim(strings.TrimPrefix(unknown[0].Error(), "unknown field "), `"`))
	}
	return nil
}

func explain(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s is a %s, which does not fit there; text that looks like a number or a boolean needs quotes", wrong.Field, wrong.Value)
	}
	return err
}

// meta is the item's metadata without what the API server and the old operator put there.
func (i *Item) meta() metav1.ObjectMeta {
	annotations := maps.Clone(i.Meta.Annotations)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	return metav1.ObjectMeta{Name: i.Meta.Name, Namespace: i.Meta.Namespace, Labels: maps.Clone(i.Meta.Labels), Annotations: annotations}
}

// Options are what the items do not say.
type Options struct {
	Families []Family
	// OperatorNamespace is where shared Backends go.
	OperatorNamespace string
	// Fetch returns the JSON of an object that is not among the items, or nil. It may be nil.
	Fetch func(kind schema.GroupKind, namespace, name string) []byte
	// Check says why the API server would refuse an object.
	Check func(client.Object) error
}

type converter struct {
	Options

	items  []*Item
	byName map[name][]*Item
	// made maps each new object to the item that it came from.
	made map[identity]*Item
}

type name struct {
	kind schema.GroupKind
	name string
}

type identity struct{ directory, kind, namespace, name string }

// Convert fills in the items. Those of other kinds are only looked at, and so are those
// that already have a Problem.
func Convert(items []*Item, options Options) {
	c := &converter{Options: options, items: items, byName: map[name][]*Item{}, made: map[identity]*Item{}}
	for _, item := range items {
		if key := (name{item.Kind.GroupKind(), item.Meta.Name}); item.Problem == nil {
			c.byName[key] = append(c.byName[key], item)
		}
	}
	c.each(secretsmanager.GroupVersion.Group, "SecretDefinition", c.secretDefinition)
	c.each(ack.GroupVersion.Group, "Group", c.group)
	c.users()
	c.each(externalSecretsGroup, "SecretStore", c.secretStore)
	c.each(externalSecretsGroup, "ClusterSecretStore", c.secretStore)
	c.each(externalSecretsGroup, "ExternalSecret", c.externalSecret)
	c.each(vaultOperatorGroup, "VaultAuth", c.vaultAuth)
	c.each(vaultOperatorGroup, "VaultStaticSecret", c.vaultStaticSecret)
	c.settleStores()
}

// all returns the items of a kind that are to be converted.
func (c *converter) all(group, kind string) (items []*Item) {
	if !slices.ContainsFunc(c.Families, func(f Family) bool { return f.Group == group }) {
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
		object, err := convert(item)
		if err == nil {
			err = c.admit(item, object)
		}
		if item.Problem = err; err == nil {
			item.Object = object
		} else {
			item.Notes, item.Store, item.Otherwise, item.Login = nil, nil, nil, nil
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
	id := identity{item.Directory, object.GetObjectKind().GroupVersionKind().Kind, object.GetNamespace(), object.GetName()}
	if first := c.made[id]; first != nil && first.String() != item.String() || first != nil && first.Kind.Group != item.Kind.Group {
		return fmt.Errorf("%s of %s becomes a %s of the same name; rename one", first, first.Kind.Group, id.kind)
	}
	c.made[id] = item
	return nil
}

// anyNamespace makes find look in all of them.
const anyNamespace = "*"

// find returns the object that from means by a name. One in another place is taken only if
// elsewhere is set. A manifest without a namespace is in whichever its neighbours are.
func (c *converter) find(from *Item, kind schema.GroupKind, namespace, called string, elsewhere bool) (*Item, error) {
	var best []*Item
	top := 0
	for _, item := range c.byName[name{kind, called}] {
		near := item.Place == from.Place
		exact := namespace == anyNamespace || item.Meta.Namespace == namespace
		implied := near && (item.Meta.Namespace == "" && namespace == from.Meta.Namespace || namespace == "" && item.Directory == from.Directory)
		if !exact && !implied || !near && !elsewhere {
			continue
		}
		score := 1
		for _, holds := range []bool{exact, near, item.Directory == from.Directory} {
			if score *= 2; holds {
				score++
			}
		}
		if score > top {
			top, best = score, nil
		}
		if score == top {
			best = append(best, item)
		}
	}
	if len(best) == 0 && c.Fetch != nil && namespace != anyNamespace {
		if text := c.Fetch(kind, namespace, called); text != nil {
			return NewItem(kind.WithVersion(""), text), nil
		}
	}
	switch {
	case len(best) == 1:
		return best[0], nil
	case len(best) > 1:
		return nil, fmt.Errorf("%s %q is in the input more than once; migrate one environment at a time", kind.Kind, called)
	case !elsewhere && len(c.byName[name{kind, called}]) > 0:
		return nil, fmt.Errorf("%s %q is in another namespace or kustomization; move the two together", kind.Kind, called)
	default:
		return nil, fmt.Errorf("%s %q was not found; migrate it in the same run", kind.Kind, called)
	}
}

// data returns the content of a Secret or ConfigMap, or nil if it is not to be had.
func (c *converter) data(from *Item, kind, namespace, called string) map[string]string {
	item, err := c.find(from, schema.GroupKind{Kind: kind}, namespace, called, false)
	if err != nil {
		return nil
	}
	if kind == "ConfigMap" {
		var configMap corev1.ConfigMap
		if json.Unmarshal(item.JSON, &configMap) != nil {
			return nil
		}
		return configMap.Data
	}
	return secretData(item)
}

func secretData(item *Item) map[string]string {
	var secret corev1.Secret
	if json.Unmarshal(item.JSON, &secret) != nil {
		return nil
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	maps.Copy(data, secret.StringData)
	return data
}

func typeMeta(version schema.GroupVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: version.String(), Kind: kind}
}
