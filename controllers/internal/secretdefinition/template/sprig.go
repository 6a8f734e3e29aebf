package template

import "encoding/json"

// sprigFunctions returns the functions whose results differ in the operators that use Sprig. Their
// JSON escapes <, > and &, its numbers are floats, and index finds an empty text under a missing key.
func (b *budget) sprigFunctions() map[string]function {
	return map[string]function{
		"toJson":       {escaping, func(value any) string { return toJSON(value, "", true) }},
		"toPrettyJson": {escaping, func(value any) string { return toJSON(value, "  ", true) }},
		"fromJson":     {3, func(text string) any { return b.decodeJSON(text, func(n json.Number) any { return toFloat(n) }) }},
		"index":        {0, b.indexOrEmpty},
	}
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
