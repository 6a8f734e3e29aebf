package group

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/auditlog"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/providers/iam"
)

// maxEventBytes is the longest message that the API server takes for an event.
const maxEventBytes = 1024

// evict takes a blocked user out of a group, unless that was done since state was read. An object
// and a sweep both set out to do it. Whichever is first, the event goes to the Backend with the list.
func (s *sweeper) evict(ctx context.Context, w *writer, c change, state iam.State) error {
	key := w.key(c.Target())
	unlock, err := s.evicting.Lock(ctx, c.blockedBy.String(), key.System+":"+key.Group)
	if err != nil {
		return err
	}
	defer unlock()
	if current, _ := s.recent.correct(key, state); current.Members[c.name] == "" {
		return nil
	}
	if err := w.remove(ctx, c, state); err != nil {
		return err
	}
	s.audit(c)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.evicted[c.blockedBy] = append(s.evicted[c.blockedBy], c.String())
	return nil
}

// audit writes the line for an eviction, which is no step of the Backend's that called for it.
func (s *sweeper) audit(c change) {
	object := &corev1alpha1.Backend{ObjectMeta: metav1.ObjectMeta{Namespace: c.blockedBy.Namespace, Name: c.blockedBy.Name}}
	_ = s.env.Scope.Get(c.blockedBy, object) // One that has just been deleted is still named.
	s.env.Audit.Record(auditlog.Change{Kind: "Backend", Object: object, Backend: c.blockedBy.String(), Step: c.String(), Cause: auditlog.Revocation})
}

// announceEvictions records every removal that a Backend's list has caused since the last call.
func (s *sweeper) announceEvictions(ctx context.Context, backend queue.Key) {
	// One that is under way belongs in the same event.
	if unlock, err := s.evicting.Lock(ctx, backend.String()); err == nil {
		defer unlock()
	}
	s.mu.Lock()
	evicted := s.evicted[backend]
	delete(s.evicted, backend)
	s.mu.Unlock()

	slices.Sort(evicted)
	for _, message := range pack(evicted, maxEventBytes) {
		s.announce(backend, corev1.EventTypeNormal, "Offboarded", message)
	}
}

// pack joins changes into as few messages of at most limit bytes as hold them all.
func pack(changes []string, limit int) (messages []string) {
	const separator = "; "
	for _, change := range changes {
		if last := len(messages) - 1; last >= 0 && len(messages[last])+len(separator)+len(change) <= limit {
			messages[last] += separator + change
		} else {
			messages = append(messages, change)
		}
	}
	return messages
}
