// Package iamname compares IAM's names, which letter case does not tell apart.
package iamname

import (
	"maps"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/providers/iam"
)

// ByFold maps the folded form of each name to a spelling of it, and nil to nil.
func ByFold(names []string) map[string]string {
	if names == nil {
		return nil
	}
	folded := make(map[string]string, len(names))
	for _, name := range slices.Backward(names) {
		folded[iam.Fold(name)] = name
	}
	return folded
}

// Spellings is the inverse of ByFold, in order.
func Spellings(folded map[string]string) []string { return slices.Sorted(maps.Values(folded)) }

// Surplus returns, in order, the folded names that were added and are not wanted. If the object's
// list is exclusive, so that nothing else may be there, it counts those that are present as well.
func Surplus[V any](wanted map[string]V, added []string, present map[string]string, exclusive bool) []string {
	names := slices.Clone(added)
	if exclusive {
		names = slices.AppendSeq(names, maps.Keys(present))
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		_, ok := wanted[name]
		return ok
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// Path supplies the slash at either end of a path from a spec. An empty one stays so.
func Path(path string) string {
	if path == "" {
		return ""
	}
	return strings.TrimSuffix("/"+strings.Trim(path, "/"), "/") + "/"
}
