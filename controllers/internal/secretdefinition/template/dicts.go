package template

import (
	"maps"
	"reflect"
	"slices"

	"dario.cat/mergo"
)

const (
	errPairs fault = "dict takes pairs of a text key and a value"
	errCycle fault = "set would put a dict inside itself; set a deepCopy of it"
)

// mutating names the functions that change a dict in place.
var mutating = []string{"set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"}

func (b *budget) dict(pairs ...any) map[string]any {
	b.spend(1, dictCost)
	dict := make(map[string]any, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		key, isText := pair[0].(string)
		if !isText || len(pair) < 2 {
			panic(errPairs)
		}
		dict[key] = pair[1]
	}
	return dict
}

func (b *budget) keys(dict map[string]any, others ...map[string]any) []any {
	keys := make([]any, 0, len(dict))
	for _, dict := range append([]map[string]any{dict}, others...) {
		b.sort(dict)
		for _, key := range slices.Sorted(maps.Keys(dict)) {
			keys = append(keys, key)
		}
	}
	return keys
}

// values are in the order of their keys.
func (b *budget) values(dict map[string]any) []any {
	values := b.keys(dict)
	for i, key := range values {
		values[i] = dict[key.(string)]
	}
	return values
}

func (b *budget) hasKey(dict map[string]any, key string) bool {
	b.spend(1, len(key))
	_, found := dict[key]
	return found
}

func (b *budget) get(dict map[string]any, key string) any {
	if !b.hasKey(dict, key) {
		return ""
	}
	return dict[key]
}

// index differs from the engine's in that a missing key is an error.
func (b *budget) index(value any, keys ...any) any {
	for _, key := range keys {
		name, isName := key.(string)
		position, isPosition := key.(int)
		dict, isDict := value.(map[string]any)
		list, isList := value.([]any)
		switch {
		case isDict && isName && b.hasKey(dict, name):
			value = dict[name]
		case isDict && isName:
			panic(errMissing)
		case isList && isPosition && position >= 0 && position < len(list):
			value = list[position]
		default:
			panic(errType)
		}
	}
	return value
}

func (b *budget) pluck(key string, dicts ...map[string]any) []any {
	values := []any{}
	for _, dict := range dicts {
		if b.hasKey(dict, key) {
			values = append(values, dict[key])
		}
	}
	return values
}

// set refuses to make a cycle, which whatever prints or compares the dict would follow for ever.
func (b *budget) set(dict map[string]any, key string, value any) map[string]any {
	b.read(key, 1, 0)
	b.read(value, 1, 0)
	if holds(value, dict) {
		panic(errCycle)
	}
	dict[key] = value
	return dict
}

// holds reports whether value is that very dict, or has it inside.
func holds(value any, dict map[string]any) bool {
	inside := func(element any) bool { return holds(element, dict) }
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, inside)
	case map[string]any:
		return reflect.ValueOf(value).Pointer() == reflect.ValueOf(dict).Pointer() || slices.ContainsFunc(slices.Collect(maps.Values(value)), inside)
	default:
		return false
	}
}

func (b *budget) unset(dict map[string]any, key string) map[string]any {
	b.spend(1, len(key))
	delete(dict, key)
	return dict
}

// merger returns a function that merges dicts into the first. It works on copies: parts that dicts
// share could make a cycle, or a result that depends on the order of their keys.
func (b *budget) merger(options ...func(*mergo.Config)) any {
	return func(into map[string]any, dicts ...map[string]any) map[string]any {
		merged := b.deepCopy(into).(map[string]any)
		for _, dict := range dicts {
			if mergo.Merge(&merged, b.deepCopy(dict), options...) != nil {
				panic(errType)
			}
		}
		maps.Copy(into, merged)
		return into
	}
}

func (b *budget) deepCopy(value any) any {
	switch value := value.(type) {
	case []any:
		list := slices.Clone(value)
		for i, element := range list {
			list[i] = b.deepCopy(element)
		}
		return list
	case map[string]any:
		b.spend(1, dictCost)
		dict := make(map[string]any, len(value))
		for key, element := range value {
			dict[key] = b.deepCopy(element)
		}
		return dict
	default:
		return value
	}
}
