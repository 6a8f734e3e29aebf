package content

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// maxInput bounds the values that templates take in and the Secret does not hold.
	maxInput = 4 << 20
	// maxNames bounds the names of the keys, which Kubernetes leaves out of its own limit
	// and etcd does not.
	maxNames = 128 << 10

	// defaultField is the field of an entry without a key, where a store has fields.
	defaultField = "data"
)

// Inputs is the keys of dataFrom and keysMap, with their values.
type Inputs struct {
	spec   *Spec
	values map[string][]byte
	// withEmptyRows is values and the fields that have neither a name nor a value, or nil if there are
	// none. They are not imported, but dropping them from a Secret is not worth a write and a restart.
	withEmptyRows map[string][]byte
	unmatched     []unmatchedInclude
}

// Inputs is all or nothing: one missing key fails the whole.
func (s *Spec) Inputs(found Found) (*Inputs, error) {
	c := &collector{Spec: s, found: found}
	values, err := c.collect()
	if err != nil {
		return nil, err
	}
	in := &Inputs{spec: s, values: values, unmatched: c.unmatched}
	if c.skippedEmptyRow {
		// If this fails, no Secret was ever made that way.
		in.withEmptyRows, _ = (&collector{Spec: s, found: found, importEmptyRows: true}).collect()
	}
	return in, nil
}

// collector settles which value each key takes before it copies any, so that a value
// that a later entry overrides costs nothing.
type collector struct {
	*Spec
	found           Found
	importEmptyRows bool

	roots           map[store.Ref]*decode.Value
	picks           map[string]pick
	names           int
	budget          decode.Budget
	unmatched       []unmatchedInclude
	skippedEmptyRow bool
}

type pick struct {
	from  *source
	field string
	text  func(*decode.Budget) ([]byte, error)
}

func (c *collector) collect() (map[string][]byte, error) {
	c.roots, c.picks, c.budget = map[store.Ref]*decode.Value{}, map[string]pick{}, decode.MaxWork
	for i := range c.imports {
		if err := c.importEntry(&c.imports[i]); err != nil {
			return nil, err
		}
	}
	for _, from := range c.keys {
		if err := c.pickKey(from); err != nil {
			return nil, err
		}
	}
	values, err := c.values()
	if err != nil {
		return nil, err
	}
	return values, c.Generators.addTo(values, c.found.Generated)
}

func (c *collector) pickKey(from key) error {
	field := from.field
	if state := c.found.Secrets[from.ref]; field == "" && !from.whole && (state.Fields != nil || state.Data != nil) {
		field = defaultField
	}
	value, err := c.find(&from.source, field)
	if value == nil {
		return err
	}
	return c.pick(from.name, pick{from: &from.source, field: field, text: value.Text})
}

// find returns a field of a secret, or all of it. An optional one that is missing is nil.
func (c *collector) find(from *source, field string) (*decode.Value, error) {
	value, err := c.root(from.ref)
	if err == nil && field != "" {
		value, err = value.Find(field, &c.budget)
	}
	if err == nil || from.optional && errors.Is(err, decode.ErrMissing) {
		return value, nil
	}
	return nil, from.explain(field, err)
}

func (c *collector) root(ref store.Ref) (*decode.Value, error) {
	state, exists := c.found.Secrets[ref]
	switch {
	case !exists:
		return nil, decode.ErrMissing
	case c.roots[ref] != nil:
		return c.roots[ref], nil
	}
	if err := c.budget.Spend((len(state.Fields) + len(state.Data)) * decode.MemberCost); err != nil {
		return nil, err
	}
	switch {
	case state.Fields != nil:
		c.roots[ref] = c.format.Object(state.Fields)
	case state.Data != nil:
		c.roots[ref] = c.format.Data(state.Data)
	default:
		c.roots[ref] = c.format.Whole(state.Value)
	}
	return c.roots[ref], nil
}

func (c *collector) pick(name string, p pick) error {
	if _, overrides := c.picks[name]; !overrides {
		c.names += len(name)
	}
	if c.names > maxNames {
		return invalid("the names of the keys come to more than %d KiB; import fewer with include and exclude", maxNames>>10)
	}
	c.picks[name] = p
	return nil
}

// values decodes the picks, and stops at the first that takes them past their limit.
func (c *collector) values() (map[string][]byte, error) {
	data, size := make(map[string][]byte, len(c.picks)), 0
	for _, name := range slices.Sorted(maps.Keys(c.picks)) {
		p := c.picks[name]
		value, err := p.text(&c.budget)
		if err == nil && p.from.base64 {
			if err = c.budget.Spend(2 * len(value)); err == nil {
				value, err = decode.Base64(value)
			}
		}
		if err != nil {
			return nil, p.from.explain(p.field, err)
		}
		switch size += len(value); {
		case c.templates == nil && size > corev1.MaxSecretSize:
			return nil, errTooLarge
		case size > maxInput:
			return nil, invalid("the templates' input comes to more than %d MiB; read fewer or smaller values", maxInput>>20)
		}
		data[name] = value
	}
	return data, nil
}

// subject names one of the source's fields, or all of it.
func (s *source) subject(field string) string {
	subject := fmt.Sprintf("%q", s.ref.Path)
	if s.ref.Version != "" {
		subject += fmt.Sprintf(" (version %q)", s.ref.Version)
	}
	if field != "" {
		subject = fmt.Sprintf("field %.128q of %s", field, subject)
	}
	return subject
}

// explain words an error from decoding one of the source's fields.
func (s *source) explain(field string, err error) error {
	reason, advice := corev1alpha1.ReasonInvalidSpec, "keep such values in smaller, flatter secrets"
	switch {
	case errors.Is(err, decode.ErrMissing) && s.field == "" && field == defaultField:
		reason, advice = corev1alpha1.ReasonNotFound, "name a field with key, or take them all with dataFrom or whole"
	case errors.Is(err, decode.ErrMissing):
		reason, advice = corev1alpha1.ReasonNotFound, "add it to the store, correct the entry, or mark it optional"
	case errors.Is(err, decode.ErrNotObject):
		advice = "take a single value with keysMap, or store an object"
	case errors.Is(err, decode.ErrMalformed), errors.Is(err, decode.ErrTooLarge):
		advice = "correct it in the store"
	case errors.Is(err, decode.ErrNotBase64):
		advice = "correct the value, or drop encoding"
	}
	return failure.New(reason, "%s: %s %w; %s", s.entry, s.subject(field), err, advice)
}
