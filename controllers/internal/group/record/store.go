package record

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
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

	// catchingUp keeps a read that holds no name's lock from overwriting the result of a later request.
	catchingUp sync.RWMutex

	mu       sync.Mutex
	listed   bool
	entries  map[Key]entry
	byObject map[Object][]Key
	// doubted holds the records whose last write failed, and yet may have gone through.
	doubted sets.Set[Key]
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
	return &Store{reader: reader, writer: writer, namespace: namespace, doubted: sets.New[Key]()}
}

// Cached returns a record from memory, or an empty one.
func (s *Store) Cached(ctx context.Context, key Key) (Record, error) {
	err := s.catchUp(ctx)
	return s.entry(key).record, err
}

// Of returns, from memory, the records in which an object is the owner or has a claim.
func (s *Store) Of(ctx context.Context, object Object) ([]Record, error) {
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var records []Record
	for _, key := range s.byObject[object] {
		records = append(records, s.entries[key].record)
	}
	return records, nil
}

// In returns, from memory, the records of one system.
func (s *Store) In(ctx context.Context, system string) ([]Record, error) {
	if err := s.catchUp(ctx); err != nil {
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
	if err := s.catchUp(ctx); err != nil {
		return Record{}, err
	}
	s.catchingUp.RLock()
	defer s.catchingUp.RUnlock()
	configMap, err := s.fetch(ctx, key)
	if err == nil {
		err = s.learn(key, configMap)
	}
	if err != nil {
		return Record{}, err
	}
	return s.entry(key).record, nil
}

// fetch returns a record's ConfigMap, or an empty one.
func (s *Store) fetch(ctx context.Context, key Key) (*corev1.ConfigMap, error) {
	var configMap corev1.ConfigMap
	err := s.reader.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: key.name()}, &configMap)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the record of group %q: %w", key.Group, err)
	}
	return &configMap, nil
}

// learn remembers what fetch returned, unless it cannot be decoded.
func (s *Store) learn(key Key, configMap *corev1.ConfigMap) error {
	switch configMap.ResourceVersion {
	case s.entry(key).resourceVersion:
	case "":
		s.remember(key, entry{})
	default:
		record, err := decode(configMap)
		if err != nil {
			return err
		}
		s.remember(key, entryOf(record, configMap))
	}
	return nil
}

// Put writes a record unless it is unchanged, and deletes one that is Empty. It fails if
// the record has changed since Get. The caller must not change the record afterwards.
func (s *Store) Put(ctx context.Context, record Record) error {
	s.catchingUp.RLock()
	defer s.catchingUp.RUnlock()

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
			s.mu.Lock()
			s.doubted.Insert(key)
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

// catchUp lists the records if that has yet to be done, and reads again those whose write failed.
func (s *Store) catchUp(ctx context.Context) error {
	if listed, doubted := s.backlog(); listed && len(doubted) == 0 {
		return nil
	}
	s.catchingUp.Lock()
	defer s.catchingUp.Unlock()
	listed, doubted := s.backlog()
	if !listed {
		return s.list(ctx)
	}
	for _, key := range doubted {
		configMap, err := s.fetch(ctx, key)
		if err != nil {
			return err
		}
		// Get reports a record that cannot be decoded to the objects that name its group.
		_ = s.learn(key, configMap)
		s.mu.Lock()
		s.doubted.Delete(key)
		s.mu.Unlock()
	}
	return nil
}

func (s *Store) backlog() (listed bool, doubted []Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listed, s.doubted.UnsortedList()
}

func (s *Store) list(ctx context.Context) error {
	var list corev1.ConfigMapList
	if err := s.reader.List(ctx, &list, client.InNamespace(s.namespace), client.MatchingLabels{label: labelValue}); err != nil {
		return fmt.Errorf("listing the group records: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed, s.entries, s.byObject, s.used = true, map[Key]entry{}, map[Object][]Key{}, map[string]int{}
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
		s.byObject[object] = slices.DeleteFunc(s.byObject[object], func(k Key) bool { return k == key })
		if len(s.byObject[object]) == 0 {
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
		s.byObject[object] = append(s.byObject[object], key)
	}
}

// objects returns the owner and the claimants, each once.
func objects(record Record) []Object {
	var all []Object
	if record.Owner.Object != (Object{}) {
		all = append(all, record.Owner.Object)
	}
	for object := range record.Claims {
		if object != record.Owner.Object {
			all = append(all, object)
		}
	}
	return all
}
