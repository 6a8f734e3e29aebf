package record

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/records"
)

// Store keeps the records of groups. It lists them once and then remembers
// its own reads and writes, so unlike a watch it is never behind itself. Callers of Get and
// Put hold the lock of the group's name.
type Store struct {
	configMaps records.Store[Record]

	// catchingUp keeps a read that holds no name's lock from overwriting the result of a later request.
	catchingUp sync.RWMutex

	mu       sync.Mutex
	listed   bool
	entries  map[Key]entry
	byObject map[Object][]Key
	// unconfirmed holds the records whose last write failed, and yet may have gone through.
	unconfirmed sets.Set[Key]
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
	return &Store{unconfirmed: sets.New[Key](), configMaps: records.Store[Record]{
		Reader: reader, Writer: writer, Namespace: namespace, Kind: "group", Key: func(r Record) string { return r.Key().text() },
	}}
}

func (k Key) text() string { return k.System + "/" + k.Group }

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
	var found []Record
	for _, key := range s.byObject[object] {
		found = append(found, s.entries[key].record)
	}
	return found, nil
}

// In returns, from memory, the records of one system.
func (s *Store) In(ctx context.Context, system string) ([]Record, error) {
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []Record
	for key, entry := range s.entries {
		if key.System == system {
			found = append(found, entry.record)
		}
	}
	return found, nil
}

// Get reads a record from the API server. One that does not exist is empty.
func (s *Store) Get(ctx context.Context, key Key) (Record, error) {
	if err := s.catchUp(ctx); err != nil {
		return Record{}, err
	}
	s.catchingUp.RLock()
	defer s.catchingUp.RUnlock()
	stored, err := s.fetch(ctx, key)
	if err == nil {
		err = s.learn(key, stored)
	}
	if err != nil {
		return Record{}, err
	}
	return s.entry(key).record, nil
}

func (s *Store) fetch(ctx context.Context, key Key) (records.Stored, error) {
	stored, err := s.configMaps.Get(ctx, key.text())
	if err != nil {
		return stored, fmt.Errorf("reading the record of group %q: %w", key.Group, err)
	}
	return stored, nil
}

// learn remembers what fetch returned, unless it cannot be decoded.
func (s *Store) learn(key Key, stored records.Stored) error {
	switch stored.ResourceVersion {
	case s.entry(key).resourceVersion:
	case "":
		s.remember(key, entry{})
	default:
		record, err := s.configMaps.Decode(stored)
		if err != nil {
			return err
		}
		s.remember(key, entryOf(record, stored))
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
	var stored records.Stored
	switch {
	case last.digest == sha256.Sum256([]byte(data)):
		return nil
	case record.Empty():
		err = s.configMaps.Delete(ctx, key.text(), last.resourceVersion)
	default:
		stored, err = s.configMaps.Put(ctx, key.text(), data, last.resourceVersion)
	}
	if err != nil {
		if !apierrors.IsForbidden(err) {
			s.mu.Lock()
			s.unconfirmed.Insert(key)
			s.mu.Unlock()
		}
		return fmt.Errorf("writing the record of group %q: %w", record.Group, err)
	}
	s.remember(key, entryOf(record, stored))
	return nil
}

func encode(r Record) (string, error) {
	data, err := records.Encode(r)
	if len(data) > records.MaxSize {
		return "", failure.New(corev1alpha1.ReasonQuotaExceeded,
			"the claims on group %q no longer fit the 1 MiB of its record; list its members in a Group, or give the Memberships shorter names", r.Group)
	}
	return data, err
}

// catchUp lists the records if that has yet to be done, and reads again those whose write failed.
func (s *Store) catchUp(ctx context.Context) error {
	if listed, unconfirmed := s.backlog(); listed && len(unconfirmed) == 0 {
		return nil
	}
	s.catchingUp.Lock()
	defer s.catchingUp.Unlock()
	listed, unconfirmed := s.backlog()
	if !listed {
		return s.list(ctx)
	}
	for _, key := range unconfirmed {
		stored, err := s.fetch(ctx, key)
		if err != nil {
			return err
		}
		// Get reports a record that cannot be decoded to the objects that name its group.
		_ = s.learn(key, stored)
		s.mu.Lock()
		s.unconfirmed.Delete(key)
		s.mu.Unlock()
	}
	return nil
}

func (s *Store) backlog() (listed bool, unconfirmed []Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listed, s.unconfirmed.UnsortedList()
}

func (s *Store) list(ctx context.Context) error {
	var found []entry
	err := s.configMaps.Each(ctx, func(stored records.Stored) error {
		if record, err := s.configMaps.Decode(stored); err != nil {
			// Get reports it to the objects that name this group.
			log.FromContext(ctx).Error(err, "Skipping a group record")
		} else {
			found = append(found, entryOf(record, stored))
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing the group records: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed, s.entries, s.byObject, s.used = true, map[Key]entry{}, map[Object][]Key{}, map[string]int{}
	for _, e := range found {
		s.index(e.record.Key(), e)
	}
	return nil
}

func entryOf(record Record, stored records.Stored) entry {
	return entry{record: record, resourceVersion: stored.ResourceVersion, digest: sha256.Sum256([]byte(stored.Text)), cost: costOf(stored.Text)}
}

func (s *Store) entry(key Key) entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.entries[key]; ok {
		return found
	}
	return entry{record: Record{System: key.System, Group: key.Group}}
}

// remember replaces what is known of a key. An entry with no resource version forgets it.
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
