package scope

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Namespaces is the set of namespaces whose objects are reconciled.
type Namespaces struct {
	watched  []string // sorted; empty means all but the excluded
	excluded []string
}

// Select returns the watched namespaces less the excluded ones. A nil watch list means all
// namespaces. One that is not nil but leaves nothing is an error, never a wider scope.
func Select(watch, exclude []string) (Namespaces, error) {
	for _, name := range slices.Concat(watch, exclude) {
		if err := CheckName(name); err != nil {
			return Namespaces{}, err
		}
	}
	selected := Namespaces{excluded: slices.Compact(slices.Sorted(slices.Values(exclude)))}
	if watch == nil {
		return selected, nil
	}
	if len(watch) == 0 {
		return Namespaces{}, errors.New("--watch-namespaces names no namespace, which leaves nothing to watch; leave the flag out to watch all")
	}
	selected.watched = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(watch))), selected.excludes)
	if len(selected.watched) == 0 {
		return Namespaces{}, errors.New("--exclude-namespaces holds every namespace of --watch-namespaces, which leaves nothing to watch")
	}
	return selected, nil
}

// CheckName refuses what cannot be the name of a namespace.
func CheckName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is not a namespace name, which has at most 63 lower-case letters, digits and '-'", name)
	}
	return nil
}

// ClusterWide reports whether namespaces are watched without being named.
func (n Namespaces) ClusterWide() bool { return len(n.watched) == 0 }

// Contains reports whether objects in the namespace are reconciled.
func (n Namespaces) Contains(namespace string) bool {
	_, watched := slices.BinarySearch(n.watched, namespace)
	return watched || n.ClusterWide() && !n.excludes(namespace)
}

func (n Namespaces) excludes(namespace string) bool { return slices.Contains(n.excluded, namespace) }

func (n Namespaces) String() string {
	switch {
	case !n.ClusterWide():
		return strings.Join(n.watched, ",")
	case len(n.excluded) > 0:
		return "all but " + strings.Join(n.excluded, ",")
	default:
		return "all"
	}
}
