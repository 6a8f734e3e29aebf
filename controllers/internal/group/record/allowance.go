package record

import (
	"context"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

const (
	// allowance is what the records that one namespace has to itself may cost.
	allowance = 8 << 20
	minCost   = 8 << 10
)

func costOf(data string) int { return max(len(data), minCost) }

// PutLimited is Put, but refuses growth past the allowance of the record's namespace. It is
// for local Backends, whose server can claim any number of accounts and groups, and whose
// records outlive an object that loses its finalizer, and so escape any ResourceQuota.
func (s *Store) PutLimited(ctx context.Context, record Record) error {
	data, err := encode(record)
	if err != nil {
		return err
	}
	namespace := soleNamespace(record)
	s.mu.Lock()
	used, growth := s.used[namespace], costOf(data)-s.entries[record.Key()].cost
	s.mu.Unlock()
	if growth > 0 && used+growth > allowance {
		return failure.New(corev1alpha1.ReasonQuotaExceeded,
			"namespace %s is at the limit of %d groups or %d MiB of records for local Backends; delete some Groups or Memberships, or use a shared Backend",
			namespace, allowance/minCost, allowance>>20)
	}
	return s.Put(ctx, record)
}

// charge needs the mutex held.
func (s *Store) charge(record Record, cost int) {
	if namespace := soleNamespace(record); namespace != "" {
		if s.used[namespace] += cost; s.used[namespace] == 0 {
			delete(s.used, namespace)
		}
	}
}

// soleNamespace returns the namespace that all of a record's objects are in, or "".
func soleNamespace(record Record) (namespace string) {
	for _, object := range objects(record) {
		if namespace != "" && object.Namespace != namespace {
			return ""
		}
		namespace = object.Namespace
	}
	return namespace
}
