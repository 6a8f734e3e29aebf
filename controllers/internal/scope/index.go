package scope

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Index files each object of a watched kind under some keys, for EachUnder. Unlike an index
// kept by a Handler, it is never behind Get. A kind has one at most, given before Start.
func (s *Scope) Index(example client.Object, keys func(client.Object) []string) error {
	kind, err := s.api.GroupVersionKindFor(example)
	if err != nil {
		return err
	}
	for i, w := range s.watches {
		if w.kind == kind {
			s.watches[i].keysOf = keys
			return nil
		}
	}
	return fmt.Errorf("%s cannot be indexed, as it is not watched", kind.Kind)
}

// EachUnder is Each for the objects that Index filed under a key, in every readable tenant namespace.
func (s *Scope) EachUnder(example client.Object, key string, visit func(client.Object)) {
	kind, err := s.api.GroupVersionKindFor(example)
	if err != nil {
		return
	}
	for _, z := range s.tenants {
		z.each(kind, func(s *store) []cached { return s.under(key) }, visit)
	}
}
