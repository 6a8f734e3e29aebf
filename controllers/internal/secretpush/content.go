package secretpush

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/store"
)

// content lays the values out for a store, or says why it cannot hold them.
func (s source) content(spec *secretsv1alpha1.SecretPushSpec, can store.Abilities) (content store.State, err error) {
	switch {
	case s.fields == nil && can.Fields:
		return content, noWholeValue(spec.Value)
	case s.fields == nil && !can.Binary && !utf8.Valid(s.value):
		return content, invalid("key %q of Secret %q is binary, and this store holds only UTF-8 text; keep it as base64", spec.Value, spec.SecretRef.Name)
	case s.fields == nil:
		content.Value = s.value
	case can.Fields:
		content.Fields = map[string]json.RawMessage{}
		for field, value := range s.fields {
			content.Fields[field] = text.JSON(value)
		}
	default:
		content.Value = text.JSON(s.fields)
	}
	if size := content.Size(); size > can.MaxSize {
		return store.State{}, invalid("Secret %q takes %d bytes in this store, past its limit of %d; share the keys out between several pushes with fields", spec.SecretRef.Name, size, can.MaxSize)
	}
	return content, nil
}

func noWholeValue(key string) error {
	return invalid("this store keeps fields and no whole value; write fields: {data: %s} in place of value", key)
}

// difference says what it takes to make a secret hold these values, and is empty if it does. It
// names no value. Fields are compared as strings, however their JSON is spelled or ordered.
func (s source) difference(stored store.State) string {
	if s.fields == nil {
		if bytes.Equal(s.value, stored.Value) {
			return ""
		}
		return "change the value"
	}
	held := stored.Fields
	if held == nil && json.Unmarshal(stored.Value, &held) != nil {
		return "replace the value with fields"
	}

	byVerb := map[string][]string{}
	for field, want := range s.fields {
		var have *string
		if raw, ok := held[field]; !ok {
			byVerb["add"] = append(byVerb["add"], field)
		} else if json.Unmarshal(raw, &have) != nil || have == nil || *have != want {
			byVerb["change"] = append(byVerb["change"], field)
		}
	}
	for field := range held {
		if _, kept := s.fields[field]; !kept {
			byVerb["remove"] = append(byVerb["remove"], field)
		}
	}
	var changes []string
	for _, verb := range slices.Sorted(maps.Keys(byVerb)) {
		fields, noun := slices.Sorted(slices.Values(byVerb[verb])), "field"
		if len(fields) > 1 {
			noun = "fields"
		}
		changes = append(changes, fmt.Sprintf("%s %s %s", verb, noun, text.Line(text.Sample(fields, ", "), 512)))
	}
	return strings.Join(changes, "; ")
}
