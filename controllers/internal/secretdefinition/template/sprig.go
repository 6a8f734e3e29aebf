package template

import (
	"bytes"
	"encoding/json"
)

// sprigFunctions returns the functions whose results differ in the operators that use Sprig. Their
// JSON escapes <, > and &, its numbers are floats, and index finds an empty text under a missing key.
func (b *budget) sprigFunctions() map[string]function {
	return map[string]function{
		"toJson":       {escaping, func(value any) string { return escapeHTML(toJSON(value, "")) }},
		"toPrettyJson": {escaping, func(value any) string { return escapeHTML(toJSON(value, "  ")) }},
		"fromJson":     {3, b.fromJSONWithFloats},
		"index":        {0, b.indexOrEmpty},
	}
}

func escapeHTML(text string) string {
	var escaped bytes.Buffer
	json.HTMLEscape(&escaped, []byte(text))
	return escaped.String()
}

func (b *budget) fromJSONWithFloats(text string) any {
	return withFloats(b.fromJSON(text))
}

func withFloats(value any) any {
	switch value := value.(type) {
	case int, json.Number:
		return toFloat(value)
	case []any:
		for i, element := range value {
			value[i] = withFloats(element)
		}
	case map[string]any:
		for key, element := range value {
			value[key] = withFloats(element)
		}
	}
	return value
}

func (b *budget) indexOrEmpty(value any, keys ...any) any {
	for _, key := range keys {
		dict, isDict := value.(map[string]any)
		if name, isName := key.(string); isDict && isName {
			value = b.get(dict, name)
		} else {
			value = b.index(value, key)
		}
	}
	return value
}
