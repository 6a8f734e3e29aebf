package template

import (
	"encoding/json"

	"github.com/Masterminds/goutils"
)

// sprigFunctions returns the functions whose results differ in the operators that use Sprig. Their
// JSON escapes <, > and &, its numbers are floats, index finds an empty text under a missing key,
// and nospace takes each byte for a character.
func (b *budget) sprigFunctions() map[string]function {
	float := func(n json.Number) any { return toFloat(n) }
	return map[string]function{
		"toJson":       {escaping, func(value any) string { return toJSON(value, "", true) }},
		"toPrettyJson": {escaping, func(value any) string { return toJSON(value, "  ", true) }},
		"fromJson":     {3, func(text string) any { return b.decodeJSON(text, float) }},
		"fromYaml":     {yamlGrowth, func(text string) any { return b.decodeYAML(text, float) }},
		"index":        {0, b.indexOrEmpty},
		"nospace":      {escaping, goutils.DeleteWhiteSpace},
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
