package scope

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Handler is told of a change to a cached object, which it must not modify. before is nil for
// a new object. after is nil for one that was deleted or whose namespace became unreadable.
// The next change of that kind in that zone waits until it returns.
type Handler func(before, after client.Object)

type watch struct {
	object  client.Object
	kind    schema.GroupVersionKind
	where   Where
	handler Handler
	keysOf  func(client.Object) []string
}

func (w watch) optional() bool { return w.where&Optional != 0 }

// byKind groups watches, in the order in which each kind first comes.
func byKind(watches []watch) (groups [][]watch) {
	for _, w := range watches {
		if i := slices.IndexFunc(groups, func(group []watch) bool { return group[0].kind == w.kind }); i >= 0 {
			groups[i] = append(groups[i], w)
		} else {
			groups = append(groups, []watch{w})
		}
	}
	return groups
}

// outside returns a handler that ignores one namespace.
func (h Handler) outside(namespace string) Handler {
	return func(before, after client.Object) {
		if Either(before, after).GetNamespace() != namespace {
			h(before, after)
		}
	}
}

// Either returns the latest state that a Handler was given.
func Either(before, after client.Object) client.Object { return cmp.Or(after, before) }
