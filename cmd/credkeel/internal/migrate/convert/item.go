package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"
)

// An Item is an object, and what Convert made of it.
type Item struct {
	Result

	// Source is the kind's row in the table, if it has one.
	Source Source
	Kind   schema.GroupVersionKind
	Meta   metav1.ObjectMeta
	JSON   []byte
	// Place keeps apart objects of one name that are applied separately, such as those of two overlays.
	// Directory decides between several that match within one place.
	Place, Directory string
}

// A Result is what becomes of an item. At most one of Object, Into and Problem is set.
type Result struct {
	// Object is Credkeel's counterpart, and More holds the others if it takes several.
	Object client.Object
	More   []client.Object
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
	// Widened is set on a store whose Backend grants more than reading, for the sake of the items that use it.
	Widened bool
	// Store is the item that became the Backend which Object reads from.
	Store *Item
	// Login holds the keys that a store's Backend reads, and that the store kept elsewhere.
	Login []LoginKey
	// Live holds, for each key that Object would draw at random, how to get the value in use.
	Live map[string]Recovery
	// Trust is what the Backend of an IAMRole must name for the role to trust whom it did.
	Trust Trust
	// Exports names the Secrets that Object can read only once they are exportable.
	Exports []string
	// Notes are what will be different, or is left to do.
	Notes []string
}

// Objects returns all of the counterparts.
func (r *Result) Objects() []client.Object {
	if r.Object == nil {
		return nil
	}
	return append([]client.Object{r.Object}, r.More...)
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
	return &Item{Source: sourceOf(kind.GroupKind()), Kind: kind, Meta: head.ObjectMeta, JSON: text}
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
	return decodeSpec(object.Spec, spec)
}

func decodeSpec(text []byte, spec any) error {
	unknown, err := kjson.UnmarshalStrict(text, spec, kjson.DisallowUnknownFields)
	if err != nil {
		// The standard decoder's error says where.
		return explain(cmp.Or(json.Unmarshal(text, spec), err))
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
