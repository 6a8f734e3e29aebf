// Package compat compares what a release offered with what is offered today. Each comparison
// returns the breaks as sorted lines of text, and an error if it found nothing to compare.
package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"

	"sigs.k8s.io/yaml"
)

// object is a part of a schema or manifest. A Go type would drop the keys that it does not know,
// and a change to those must not pass unseen.
type object = map[string]any

type breaks []string

func (b *breaks) add(where, format string, args ...any) {
	*b = append(*b, where+": "+fmt.Sprintf(format, args...))
}

func (b *breaks) changed(where, what string, before, after any) {
	b.add(where, "%s changed from %s to %s", what, show(before), show(after))
}

func (b *breaks) same(where, what string, before, after any) {
	if !reflect.DeepEqual(before, after) {
		b.changed(where, what, before, after)
	}
}

func (b *breaks) sorted() []string { return slices.Sorted(slices.Values(*b)) }

func show(value any) string {
	if value == nil {
		return "none"
	}
	text, _ := json.Marshal(value) // It was decoded from JSON.
	return string(text)
}

func readObject(path string) (object, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var content object
	if err := yaml.UnmarshalStrict(data, &content); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}

// asObject is empty for an absent value.
func asObject(value any) object {
	content, _ := value.(object)
	return content
}

// asList is empty for an absent value, and takes any other as a list of one.
func asList(value any) []any {
	if items, ok := value.([]any); ok || value == nil {
		return items
	}
	return []any{value}
}

// missing returns the items of some that all lacks.
func missing(some, all any) []any {
	return slices.DeleteFunc(slices.Clone(asList(some)), func(item any) bool {
		return slices.ContainsFunc(asList(all), func(other any) bool { return reflect.DeepEqual(item, other) })
	})
}

// keys returns those that either object has.
func keys(a, b object) []string {
	var all []string
	for _, content := range []object{a, b} {
		for key := range content {
			all = append(all, key)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// byName indexes a list of objects.
func byName(list any) map[any]object {
	index := map[any]object{}
	for _, item := range asList(list) {
		index[asObject(item)["name"]] = asObject(item)
	}
	return index
}
