package record

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Store keeps records as ConfigMaps in one namespace. It lists them once and then remembers
// its own reads and writes, so unlike a watch it is never behind itself. Callers of Get and
// Put hold the lock of the group's name.
type Store struct {
	reader    client.Reader
	writer    client.Writer
	namespace string

	// listing keeps a list from overwriting the result of a later request.
	listing sync.RWMutex

	mu       sync.Mutex
	listed   bool
	entries  map[Key]entry
	byObject map[Object]sets.Set[Key]
	// used is the cost of the records that each namespace has to itself.
	used map[string]int
}

type entry struct {
	record          Record
	resourceVersion string
	digest          [sha256.Size]byte
	cost            int
}

// NewStore returns a store. The reader must not be a cache.
func NewStore(reader client.Reader, writer client.Writer, namespace string) *Store {
	return &Store{reader: reader, writer: writer, namespace: namespace}
}

// Cached returns a record from memory, or an empty one.
func (s *Store) Cached(ctx context.Context, key Key) (Record, error) {
	err := s.list(ctx)
	return s.entry(key).record, err
}

// Of returns, from memory, the records in which an object is the owner or has a claim.
func (s *Store) Of(ctx context.Context, object Object) ([]Record, error) {
	if err := s.list(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var records []Record
	for key := range s.byObject[object] {
		records = append(records, s.entries[key].record)
	}
	return records, nil
}

// In returns, from memory, the records of one system.
func (s *Store) In(ctx context.Context, system string) ([]Record, error) {
	if err := s.list(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var records []Record
	for key, entry := range s.entries {
		if key.System == system {
			records = append(records, entry.record)
		}
	}
	return records, nil
}

// Get reads a record from the API server. One that does not exist is empty.
func (s *Store) Get(ctx context.Context, key Key) (Record, error) {
	if err := s.list(ctx); err != nil {
		return Record{}, err
	}
	s.listing.RLock()
	defer s.listing.RUnlock()

	var configMap corev1.ConfigMap
	err := s.reader.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: key.name()}, &configMap)
	switch {
	case apierrors.IsNotFound(err):
		s.remember(key, entry{})
	case err != nil:
		return Record{}, fmt.Errorf("reading the record of group %q: %w", key.Group, err)
	case configMap.ResourceVersion != s.entry(key).resourceVersion:
		record, err := decode(&configMap)
		if err != nil {
			return Record{}, err
		}
		s.remember(key, entryOf(record, &configMap))
	}
	return s.entry(key).record, nil
}

// Put writes a record unless it is unchanged, and deletes one that is Empty. It fails if
// the record has changed since Get. The caller must not change the record afterwards.
func (s *Store) Put(ctx context.Context, record Record) error {
	s.listing.RLock()
	defer s.listing.RUnlock()

	data, err := encode(record)
	if err != nil {
		return err
	}
	key := record.Key()
	last := s.entry(key)
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.namespace, Name: key.name(), ResourceVersion: last.resourceVersion,
			Labels: map[string]string{label: labelValue},
		},
		Data: map[string]string{dataKey: data},
	}
	exists := last.resourceVersion != ""
	switch {
	case record.Empty() && !exists, last.digest == sha256.Sum256([]byte(data)):
		return nil
	case record.Empty():
		err = client.IgnoreNotFound(s.writer.Delete(ctx, configMap, client.Preconditions{ResourceVersion: &last.resourceVersion}))
	case exists:
		err = s.writer.Update(ctx, configMap)
	default:
		err = s.writer.Create(ctx, configMap)
	}
	switch {
	case err != nil:
		if !apierrors.IsForbidden(err) {
			// The write may have gone through, or someone else's has.
			s.mu.Lock()
			s.listed = false
			s.mu.Unlock()
		}
		return fmt.Errorf("writing the record of group %q: %w", record.Group, err)
	case record.Empty():
		s.remember(key, entry{})
	default:
		s.remember(key, entryOf(record, configMap))
	}
	return nil
}

func (s *Store) list(ctx context.Context) error {
	if s.isListed() {
		return nil
	}
	s.listing.Lock()
	defer s.listing.Unlock()
	if s.isListed() {
		return nil
	}
	var list corev1.ConfigMapList
	if err := s.reader.List(ctx, &list, client.InNamespace(s.namespace), client.MatchingLabels{label: labelValue}); err != nil {
		return fmt.Errorf("listing the group records: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed, s.entries, s.byObject, s.used = true, map[Key]entry{}, map[Object]sets.Set[Key]{}, map[string]int{}
	for i := range list.Items {
		record, err := decode(&list.Items[i])
		if err != nil {
			// Get reports it to the objects that name this group.
			log.FromContext(ctx).Error(err, "Skipping a group record")
			continue
		}
		s.index(record.Key(), entryOf(record, &list.Items[i]))
	}
	return nil
}

func (s *Store) isListed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listed
}

func entryOf(record Record, configMap *corev1.ConfigMap) entry {
	data := configMap.Data[dataKey]
	return entry{record: record, resourceVersion: configMap.ResourceVersion, digest: sha256.Sum256([]byte(data)), cost: costOf(data)}
}

func (s *Store) entry(key Key) entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.entries[key]; ok {
		return found
	}
	return entry{record: Record{System: key.System, Group: key.Group}}
}

// remember replaces what is known of a key. The zero entry forgets it.
func (s *Store) remember(key Key, next entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index(key, next)
}

func (s *Store) index(key Key, next entry) {
	for _, object := range objects(s.entries[key].record) {
		if s.byObject[object].Delete(key).Len() == 0 {
			delete(s.byObject, object)
		}
	}
	s.charge(s.entries[key].record, -s.entries[key].cost)
	delete(s.entries, key)
	if next.resourceVersion == "" {
		return
	}
	s.entries[key] = next
	s.charge(next.record, next.cost)
	for _, object := range objects(next.record) {
		if s.byObject[object] == nil {
			s.byObject[object] = sets.New[Key]()
		}
		s.byObject[object].Insert(key)
	}
}

func objects(record Record) []Object {
	var all []Object
	if record.Owner.Object != (Object{}) {
		all = append(all, record.Owner.Object)
	}
	for object := range record.Claims {
		all = append(all, object)
	}
	return all
}
