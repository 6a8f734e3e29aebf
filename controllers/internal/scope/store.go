package scope

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// store holds the objects of one kind in one zone. Its keys share their strings with the objects.
type store struct {
	// keysOf is nil for a kind without an index.
	keysOf func(client.Object) []string

	mu      sync.RWMutex
	objects map[string]map[string]cached // by namespace and name
	index   map[string]sets.Set[cached]
}

// newStore returns an empty store for some watches of one kind. Index has put its keys on the first.
func newStore(watches []watch) *store {
	return &store{keysOf: watches[0].keysOf, objects: map[string]map[string]cached{}, index: map[string]sets.Set[cached]{}}
}

// get returns nil for an object that is not there.
func (s *store) get(key client.ObjectKey) cached {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.objects[key.Namespace][key.Name]
}

// set puts an object under its key, or with nil removes the one there. It returns what was there.
func (s *store) set(key client.ObjectKey, object cached) (before cached) {
	s.mu.Lock()
	defer s.mu.Unlock()
	named := s.objects[key.Namespace]
	before = named[key.Name]
	for _, key := range s.indexKeys(before) {
		if s.index[key].Delete(before).Len() == 0 {
			delete(s.index, key)
		}
	}
	for _, key := range s.indexKeys(object) {
		if s.index[key] == nil {
			s.index[key] = sets.New[cached]()
		}
		s.index[key].Insert(object)
	}
	switch {
	case object == nil:
		if delete(named, key.Name); len(named) == 0 {
			delete(s.objects, key.Namespace)
		}
	case named == nil:
		s.objects[key.Namespace] = map[string]cached{key.Name: object}
	default:
		named[key.Name] = object
	}
	return before
}

func (s *store) indexKeys(object cached) []string {
	if object == nil || s.keysOf == nil {
		return nil
	}
	return s.keysOf(objectOf(object))
}

// all, in and under return slices, so that their callers may use the store while they go through them.
func (s *store) all() (objects []cached) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, named := range s.objects {
		objects = slices.AppendSeq(objects, maps.Values(named))
	}
	return objects
}

func (s *store) in(namespace string) []cached {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.objects[namespace]))
}

func (s *store) under(key string) []cached {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.index[key]))
}

func (s *store) empty() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.objects) == 0
}
