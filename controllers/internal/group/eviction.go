package group

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/providers/iam"
)

// maxEventBytes is the longest message that the API server takes for an event.
const maxEventBytes = 1024

// eviction is an object's removal of a blocked user. An object and a sweep both set out to make
// it, and whichever is first, it is the Backend with the list that records it.
type eviction struct {
	iam.RemoveMember
	edit *edit
}

func (e eviction) apply(ctx context.Context, t *task, provider iam.Provider) error {
	err := t.evict(ctx, provider, e.RemoveMember, e.edit.site.state)
	if e.edit.outcomes[e.RemoveMember] = outcomeOf(err); err != nil {
		return err
	}
	t.offboarding.queue.Add(t.blocked[iam.Fold(e.User)], queue.Urgent)
	return loop.ErrSkipped
}

// evict takes a blocked user out of a group, unless another task has done so since state was read.
func (t *task) evict(ctx context.Context, provider iam.Provider, change iam.RemoveMember, state iam.State) error {
	o, backend, key := t.offboarding, t.blocked[iam.Fold(change.User)], t.key(change.Group)
	unlock, err := o.evicting.Lock(ctx, backend.String(), key.System+":"+key.Group)
	if err != nil {
		return err
	}
	defer unlock()
	if current, _ := t.recent.correct(key, state); !holds(current, change) {
		t.made = append(t.made, change)
		return nil
	}
	if err := t.write(ctx, provider, change, state); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.evicted[backend] = append(o.evicted[backend], change.String())
	return nil
}

// announceEvictions records every removal that a Backend's list has caused since the last call.
func (o *offboarding) announceEvictions(ctx context.Context, backend queue.Key) {
	// One that is under way belongs in the same event.
	if unlock, err := o.evicting.Lock(ctx, backend.String()); err == nil {
		defer unlock()
	}
	o.mu.Lock()
	evicted := o.evicted[backend]
	delete(o.evicted, backend)
	o.mu.Unlock()

	slices.Sort(evicted)
	for _, message := range pack(evicted, maxEventBytes) {
		o.announce(backend, corev1.EventTypeNormal, "Offboarded", message)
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
