package secretdefinition

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// maxInput bounds the values that templates take in and the Secret does not hold.
	maxInput = 4 << 20
	// maxNames bounds the names of the keys, which Kubernetes leaves out of its own limit
	// and etcd does not.
	maxNames = 128 << 10
	// maxWork is the budget for decoding, and for matching names against patterns.
	maxWork = 32 << 20

	// defaultField is the field of an entry without a key, where a store has fields.
	defaultField = "data"
)

// states holds what the store has. An optional secret that does not exist is absent.
type states map[store.Ref]store.State

// content returns the Secret's data. It is all or nothing: one missing key fails the whole.
func (r *request) content(found states) (map[string][]byte, error) {
	inputs, err := r.inputs(found)
	if err != nil {
		return nil, err
	}
	return r.render(inputs, nil)
}

// inputs returns the keys of dataFrom and keysMap.
func (r *request) inputs(found states) (map[string][]byte, error) {
	c := r.collector(found)
	for _, from := range r.imports {
		if err := c.importFields(from); err != nil {
			return nil, err
		}
	}
	for _, from := range r.keys {
		if err := c.pickKey(from); err != nil {
			return nil, err
		}
	}
	return c.values(r.templates != nil)
}

// recipe is everything besides the issued values that render depends on.
func (r *request) recipe(inputs map[string][]byte) []map[string][]byte {
	templates, settings := map[string][]byte{}, map[string][]byte{"/type": []byte(r.secret.Type), "/inputs": strconv.AppendBool(nil, r.includeInputs)}
	for name, text := range r.templateText {
		templates[name] = []byte(text)
	}
	if r.format != decode.Plain {
		settings["/format"] = []byte(strconv.Itoa(int(r.format)))
	}
	for _, key := range r.keys {
		settings[key.name] = nil
	}
	return []map[string][]byte{inputs, templates, settings}
}

// render returns the Secret's data. Issued values win over dataFrom, but not over keysMap.
func (r *request) render(inputs, issued map[string][]byte) (map[string][]byte, error) {
	data := maps.Clone(inputs)
	maps.Copy(data, issued)
	for _, key := range r.keys {
		if value, ok := inputs[key.name]; ok {
			data[key.name] = value
		}
	}
	if r.templates != nil {
		rendered, err := r.templates.Render(data)
		if err != nil {
			return nil, invalid("%w", err)
		}
		if !r.includeInputs {
			clear(data)
		}
		maps.Copy(data, rendered)
	}
	if err := checkData(data); err != nil {
		return nil, err
	}
	if err := typed.Check(r.secret.Type, data); err != nil {
		return nil, invalid("%w", err)
	}
	return data, nil
}

// collector settles which value each key takes before it copies any, so that a value
// that a later entry overrides costs nothing.
type collector struct {
	*request

	states states
	roots  map[store.Ref]*decode.Value
	picks  map[string]pick
	names  int
	budget decode.Budget
}

type pick struct {
	from  *source
	field string
	text  func(*decode.Budget) ([]byte, error)
}

func (r *request) collector(found states) *collector {
	return &collector{request: r, states: found, roots: map[store.Ref]*decode.Value{}, picks: map[string]pick{}, budget: maxWork}
}

// fields returns what an entry of dataFrom chooses from, and pays for the choosing.
func (c *collector) fields(from fieldImport) (map[string]*decode.Value, error) {
	object, err := c.find(&from.source, from.field)
	if object == nil {
		return nil, err
	}
	fields, err := object.Fields(&c.budget)
	if err != nil {
		return nil, from.explain(from.field, err)
	}
	for name := range fields {
		if err := c.budget.Spend((len(name) + 1) * from.matchCost()); err != nil {
			return nil, from.explain(from.field, err)
		}
	}
	return fields, nil
}

func (c *collector) importFields(from fieldImport) error {
	fields, err := c.fields(from)
	if err != nil {
		return err
	}
	if c.format == decode.ExternalSecrets {
		return c.extractFields(from, fields)
	}
	for name, value := range fields {
		// A console's form leaves such a field behind for each row that was not filled in.
		emptyRow := strings.TrimSpace(name) == "" && value.Empty()
		if !from.selects(name) || emptyRow && !c.keepEmptyRows {
			continue
		}
		if err := c.pick(from.prefix+name, pick{from: &from.source, field: name, text: value.Text}); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) pickKey(from key) error {
	field := from.field
	if field == "" && c.states[from.ref].Fields != nil {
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
	state, exists := c.states[ref]
	switch {
	case !exists:
		return nil, decode.ErrMissing
	case c.roots[ref] != nil:
	case state.Fields == nil:
		c.roots[ref] = c.format.Whole(state.Value)
	default:
		if err := c.budget.Spend(len(state.Fields) * decode.MemberCost); err != nil {
			return nil, err
		}
		c.roots[ref] = c.format.Object(state.Fields)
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
func (c *collector) values(forTemplates bool) (map[string][]byte, error) {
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
		case !forTemplates && size > corev1.MaxSecretSize:
			return nil, tooLarge()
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
		reason, advice = corev1alpha1.ReasonNotFound, "name a field with key, or take them all with dataFrom"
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

func checkData(data map[string][]byte) error {
	if _, nameless := data[""]; nameless {
		return invalid("dataFrom imports a field that has a value and no name; name it in the store, or list the other fields in include")
	}
	var unfit []string
	size := 0
	for name, value := range data {
		size += len(value)
		if len(validation.IsConfigMapKey(name)) > 0 {
			unfit = append(unfit, fmt.Sprintf("%.128q", name))
		}
	}
	if len(unfit) > 0 {
		slices.Sort(unfit)
		return invalid("dataFrom imports %s, but a Secret key is up to 253 letters, digits, '-', '_' and '.'; exclude such fields, and give them other names in keysMap",
			text.Sample(unfit, ", "))
	}
	if size > corev1.MaxSecretSize {
		return tooLarge()
	}
	return nil
}

func tooLarge() error {
	return invalid("the values come to more than the 1 MiB that a Secret can hold; split the definition")
}
