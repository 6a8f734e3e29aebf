// Package decode finds values in what a secret store returned, and turns them into the
// bytes of a Secret. Its errors quote nothing that it was given.
package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	// maxDepth is how many levels of JSON a key may lead through.
	maxDepth = 16
	// MemberCost is about what a parsed member takes in memory besides its text.
	MemberCost = 256
)

// The errors of a Value.
var (
	ErrMissing    = errors.New("does not exist")
	ErrNotObject  = errors.New("is not a JSON object")
	ErrMalformed  = errors.New("cannot be read, because the value starts like JSON and is not valid")
	ErrTooDeep    = errors.New("leads through more than 16 levels of JSON")
	ErrTooLarge   = errors.New("holds a number that is too large")
	ErrOverBudget = errors.New("takes too much work to decode, past the limit of 32 MiB for one definition")
)

// Budget is the number of bytes that decoding may still read or allocate.
type Budget int

// MaxWork is the budget of one definition.
const MaxWork Budget = 32 << 20

// Spend takes n bytes from the budget, or fails with ErrOverBudget.
func (b *Budget) Spend(n int) error {
	if n > int(*b) {
		return ErrOverBudget
	}
	*b -= Budget(n)
	return nil
}

// Value is a secret or a part of one. It remembers what it has parsed, so that any number
// of keys can share the work, and is not safe for concurrent use.
type Value struct {
	format Format
	// raw is the JSON that it was found as, if any. Its text is then nil until it is asked for.
	raw, text []byte
	// nested is set below the secret's own fields, and so in all the JSON of one that has none.
	nested bool
	// inText is set within a secret that is one run of bytes.
	inText bool
	// members is non-nil once text has been parsed, and empty unless it is an object or array.
	members map[string]*Value
	object  bool
	// fields or data is set for a secret that has named fields. Its text too is nil until it is asked for.
	fields map[string]json.RawMessage
	data   map[string][]byte
}

// Whole returns the Value of a secret that is one run of bytes, which may be JSON.
func (f Format) Whole(text []byte) *Value {
	return &Value{format: f, text: text, inText: true}
}

// Object returns the Value of a secret that has named fields. Its text is all of them as JSON.
// In the Plain format a field that is null counts as missing: taking it for empty could blank a password.
func (f Format) Object(fields map[string]json.RawMessage) *Value {
	return &Value{format: f, members: f.members(fields, false, false), object: true, fields: fields}
}

func (f Format) members(fields map[string]json.RawMessage, nested, inText bool) map[string]*Value {
	members := make(map[string]*Value, len(fields))
	for name, raw := range fields {
		if raw = bytes.TrimSpace(raw); len(raw) > 0 && (f != Plain || !isNull(raw)) {
			members[name] = &Value{format: f, raw: raw, nested: nested, inText: inText}
		}
	}
	return members
}

func isNull(raw []byte) bool { return string(raw) == "null" }

// Empty reports whether the value is a field that holds the empty string.
func (v *Value) Empty() bool { return string(v.raw) == `""` }

// Text returns a string's content, and anything else as JSON, with numbers spelled as the
// store spells them unless the format differs. The caller must not change it.
func (v *Value) Text(budget *Budget) (_ []byte, err error) {
	switch {
	case v.text != nil:
	case v.fields != nil:
		v.text, err = v.format.join(v.fields, budget)
	case v.data != nil:
		v.text, err = v.format.joinData(v.data, budget)
	}
	if v.raw == nil || v.text != nil {
		return v.text, err
	}
	if err := budget.Spend(len(v.raw)); err != nil {
		return nil, err
	}
	switch {
	case v.raw[0] == '"', v.format == ExternalSecrets && isNull(v.raw):
		var text string
		if json.Unmarshal(v.raw, &text) != nil {
			return nil, ErrMissing
		}
		v.text = []byte(text)
	case v.format == Plain:
		v.text = []byte(unescapeHTML.Replace(string(v.raw)))
	case v.format == ExternalSecrets && v.nested:
		v.text = nestedText(v.raw)
	default:
		v.text = v.raw
	}
	return v.text, nil
}

// unescapeHTML undoes escapes that Vault adds to the JSON it was given. The first pair keeps an
// escaped backslash from being taken for the start of one.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// Fields returns the fields of an object, or of a string that holds one.
func (v *Value) Fields(budget *Budget) (map[string]*Value, error) {
	if err := v.parse(budget); err != nil {
		return nil, err
	}
	if !v.object {
		return nil, notObject(UTF8(v.text))
	}
	return v.members, nil
}

// Find follows a key, whose dots lead into objects, arrays and strings that hold either.
// At each level it takes the longest name that exists, so names may have dots of their own.
func (v *Value) Find(key string, budget *Budget) (*Value, error) {
	for range maxDepth {
		if err := v.parse(budget); err != nil {
			return nil, err
		}
		end := len(key)
		for v.members[key[:end]] == nil {
			if end = strings.LastIndexByte(key[:end], '.'); end < 0 {
				return nil, ErrMissing
			}
		}
		v = v.members[key[:end]]
		if end == len(key) {
			return v, nil
		}
		key = key[end+1:]
	}
	return nil, ErrTooDeep
}

func (v *Value) parse(budget *Budget) error {
	if v.members != nil {
		return nil
	}
	text, err := v.Text(budget)
	if err != nil {
		return err
	}
	if err := budget.Spend(len(text) + MemberCost*countMembers(text)); err != nil {
		return err
	}
	var (
		fields   map[string]json.RawMessage
		elements []json.RawMessage
	)
	text = UTF8(text)
	switch err := json.Unmarshal(text, &fields); {
	case err == nil && fields != nil:
		v.object = true
	case json.Unmarshal(text, &elements) == nil:
		fields = make(map[string]json.RawMessage, len(elements))
		for i, element := range elements {
			fields[strconv.Itoa(i)] = element
		}
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		// A typo must not read as an object without fields, which would remove optional keys.
		return fmt.Errorf("%w: %s", ErrMalformed, JSONMistake(err))
	}
	v.members = v.format.members(fields, true, v.inText)
	return nil
}

// countMembers returns no less than the number of members that text has if it is JSON.
func countMembers(text []byte) int {
	return bytes.Count(text, []byte(",")) + 1
}
