package secret

import (
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/queue"
)

// flows knows which objects make their Secrets from those of which others. In a ring of them each write
// would wake the next without end. It goes by what has been read, not by specs, so that an object
// to which nothing is offered can neither close a ring nor learn of one.
type flows struct {
	mu sync.Mutex
	// writes ties a waiter to the owner that it writes as, and reads to the owners of its sources.
	writes, reads relation[ownerKey]
	// caught holds the waiters whose last session found a ring.
	caught map[queue.Waiter]bool
}

// TakeFrom notes that the owner makes its Secret from source. It fails if source is in turn made from
// the owner's, however indirectly. The waiter is then woken when the ring may have opened.
func (s *Session) TakeFrom(owner Owner, source *corev1.Secret) error {
	writers := writersOf(source)
	s.writer, s.sources = ownerKey{owner.Namespace, owner.String()}, append(s.sources, writers...)
	if !s.tracker.flows.add(s.waiter, s.writer, writers) {
		return nil
	}
	s.caught = true
	return failure.New(corev1alpha1.ReasonInvalidSpec,
		"Secret %s/%s is itself made from what this object writes, so its values would go round in a ring; have one object in the ring read the original", source.Namespace, source.Name)
}

// writersOf names each object as it does itself: one that writes in other namespaces, in its home.
func writersOf(secret *corev1.Secret) (writers []ownerKey) {
	for _, owner := range indexedAs(secret.Annotations) {
		writer := ownerKey{secret.Namespace, strings.TrimSuffix(owner, sharesPart)}
		if parts := strings.Split(writer.owner, "/"); len(parts) == 3 {
			writer = ownerKey{parts[1], parts[0] + "/" + parts[2]}
		}
		writers = append(writers, writer)
	}
	return writers
}

// add reports whether the sources lead back to the writer. They are noted even so, for the rest of the ring to find.
func (f *flows) add(waiter queue.Waiter, writer ownerKey, sources []ownerKey) (ring bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writes.add(waiter, writer)
	for _, source := range sources {
		f.reads.add(waiter, source)
	}
	seen := map[ownerKey]bool{}
	for pending := slices.Clone(sources); len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if next == writer {
			f.caught[waiter] = true
			return true
		}
		if !seen[next] {
			seen[next] = true
			for other := range f.writes.waiters[next] {
				pending = append(pending, f.reads.keys[other]...)
			}
		}
	}
	return false
}

// settle leaves a waiter with what its session has read, and returns those whom that may have freed.
func (f *flows) settle(s *Session) (freed []queue.Waiter) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !s.caught {
		delete(f.caught, s.waiter)
	}
	f.writes.keepOnly(s.waiter, []ownerKey{s.writer})
	if f.reads.keepOnly(s.waiter, s.sources) {
		return slices.Collect(maps.Keys(f.caught))
	}
	return nil
}
