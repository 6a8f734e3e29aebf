package tenure

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/namelock"
	"github.com/credkeel/credkeel/controllers/internal/records"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;create;update;delete,namespace=credkeel-system

// Records returns the records in the operator's namespace, for reading them as they are stored.
func Records(api client.Client, namespace string) records.Store[Record] {
	return records.Store[Record]{Reader: api, Writer: api, Namespace: namespace, Kind: "access", Key: Record.String}
}

// Store holds every record in memory. Only the leader writes them, so it reads them once.
type Store struct {
	stored records.Store[Record]
	log    logr.Logger
	locks  namelock.Table

	loading sync.Mutex
	loaded  bool

	mu      sync.RWMutex
	entries map[Object]entry
}

type entry struct {
	holdings        Holdings
	resourceVersion string
}

// NewStore returns a store that has yet to be loaded.
func NewStore(api client.Client, namespace string, log logr.Logger) *Store {
	return &Store{stored: Records(api, namespace), log: log, entries: map[Object]entry{}}
}

// Load reads the records, unless that has been done.
func (s *Store) Load(ctx context.Context) error {
	s.loading.Lock()
	defer s.loading.Unlock()
	if s.loaded {
		return nil
	}
	err := s.stored.Each(ctx, func(stored records.Stored) error {
		if record, err := s.stored.Decode(stored); err != nil {
			s.log.Error(err, "A record of access cannot be read, so that access will not end")
		} else {
			s.set(record.Object, entry{record.Holdings, stored.ResourceVersion})
		}
		return nil
	})
	if s.loaded = err == nil; err != nil {
		return fmt.Errorf("listing the records of access in the operator's namespace: %w", err)
	}
	return nil
}

// Of returns what an object is on record as holding.
func (s *Store) Of(object Object) Holdings { return s.get(object).holdings }

// Objects returns those that have a record, of one kind and in one namespace or, with "", in any.
func (s *Store) Objects(kind, namespace string) (objects []Object) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for object := range s.entries {
		if object.Kind == kind && (namespace == "" || object.Namespace == namespace) {
			objects = append(objects, object)
		}
	}
	return objects
}

// Reread catches up with a record that someone has restored or deleted.
func (s *Store) Reread(ctx context.Context, object Object) error {
	unlock, err := s.locks.Lock(ctx, object.String())
	if err != nil {
		return err
	}
	defer unlock()
	return s.read(ctx, object)
}

func (s *Store) read(ctx context.Context, object Object) error {
	var record Record
	stored, err := s.stored.Get(ctx, object.String())
	if err == nil && stored.ResourceVersion != "" {
		record, err = s.stored.Decode(stored)
	}
	if err != nil {
		return fmt.Errorf("reading the record of its access: %w", err)
	}
	s.set(object, entry{record.Holdings, stored.ResourceVersion})
	return nil
}

// Edit writes an object's record if edit changes it, and deletes one that is left with no holdings.
func (s *Store) Edit(ctx context.Context, object Object, edit func(Holdings) Holdings) error {
	unlock, err := s.locks.Lock(ctx, object.String())
	if err != nil {
		return err
	}
	defer unlock()
	old := s.get(object)
	holdings := edit(old.holdings)
	if holdings.Equal(old.holdings) {
		return nil
	}
	// A record that could not be listed after a restart would be of no use.
	if err := s.Load(ctx); err != nil {
		return err
	}
	err = s.write(ctx, Record{object, holdings}, old.resourceVersion)
	switch {
	case err == nil:
		return nil
	case failure.Raced(err), apierrors.IsNotFound(err):
		return cmp.Or(s.read(ctx, object), failure.ErrRaced)
	default:
		return fmt.Errorf("recording its access in the operator's namespace: %w", err)
	}
}

// Swap is Edit for holdings that were worked out from an earlier state. It fails if that has changed.
func (s *Store) Swap(ctx context.Context, object Object, before, after Holdings) error {
	var raced error
	err := s.Edit(ctx, object, func(now Holdings) Holdings {
		if !now.Equal(before) {
			raced = failure.ErrRaced
			return now
		}
		return after
	})
	return cmp.Or(err, raced)
}

func (s *Store) write(ctx context.Context, record Record, resourceVersion string) error {
	text, err := records.Encode(record)
	if err != nil {
		return err
	}
	var stored records.Stored
	if len(record.Holdings) == 0 {
		err = s.stored.Delete(ctx, record.String(), resourceVersion)
	} else {
		stored, err = s.stored.Put(ctx, record.String(), text, resourceVersion)
	}
	if err == nil {
		s.set(record.Object, entry{record.Holdings, stored.ResourceVersion})
	}
	return err
}

func (s *Store) get(object Object) entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries[object]
}

func (s *Store) set(object Object, e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.resourceVersion == "" {
		delete(s.entries, object)
	} else {
		s.entries[object] = e
	}
}
