package ledger

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers/internal/records"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;create;update;delete,namespace=credkeel-system

// Store keeps one record for each definition.
type Store struct {
	// API must not be cached.
	API client.Client
	// Namespace is the operator's own.
	Namespace string
}

func (s Store) configMaps() records.Store[Record] {
	return records.Store[Record]{Reader: s.API, Writer: s.API, Namespace: s.Namespace, Kind: "issued", Key: func(r Record) string { return r.Key().String() }}
}

// Key names the definition.
func (r *Record) Key() client.ObjectKey {
	return client.ObjectKey{Namespace: r.Namespace, Name: r.Name}
}

// Changed reports whether the record differs from what was last read or written.
func (r *Record) Changed() bool { return r.encode() != r.stored }

func (r *Record) encode() string {
	text, _ := records.Encode(r) // Its times are within ten years of now.
	return text
}

// Get returns a definition's record, or an empty one.
func (s Store) Get(ctx context.Context, key client.ObjectKey) (*Record, error) {
	stored, err := s.configMaps().Get(ctx, key.String())
	if err != nil {
		return nil, fmt.Errorf("reading the record of what was issued: %w", err)
	}
	if stored.ResourceVersion == "" {
		empty := &Record{Namespace: key.Namespace, Name: key.Name, Taken: &Requests{}}
		empty.stored = empty.encode()
		return empty, nil
	}
	return s.decode(stored)
}

// Each visits the records that this release can read, until visit fails.
func (s Store) Each(ctx context.Context, visit func(*Record) error) error {
	return s.configMaps().Each(ctx, func(stored records.Stored) error {
		if record, err := s.decode(stored); err == nil {
			return visit(record)
		}
		return nil
	})
}

// Save writes a record if it has changed. It fails if someone else has written it since it was read.
func (s Store) Save(ctx context.Context, r *Record) error {
	if !r.Changed() {
		return nil
	}
	stored, err := s.configMaps().Put(ctx, r.Key().String(), r.encode(), r.resourceVersion)
	if err != nil {
		return fmt.Errorf("writing the record of what was issued: %w", err)
	}
	r.resourceVersion, r.stored = stored.ResourceVersion, stored.Text
	return nil
}

// Delete removes a record, unless someone else has written it since it was read.
func (s Store) Delete(ctx context.Context, r *Record) error {
	return s.configMaps().Delete(ctx, r.Key().String(), r.resourceVersion)
}

func (s Store) decode(stored records.Stored) (*Record, error) {
	record, err := s.configMaps().Decode(stored)
	if err != nil {
		return nil, err
	}
	record.resourceVersion, record.stored = stored.ResourceVersion, record.encode()
	return &record, nil
}
