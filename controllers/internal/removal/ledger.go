package removal

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/records"
)

// ledger keeps a Backend's tally in step with its ConfigMap. Its methods are called under its mutex.
type ledger struct {
	sync.Mutex
	brake *Brake
	key   client.ObjectKey
	tally

	loaded bool
	stored records.Stored
	// owesWrite is set while the tally allows something, or has engaged the brake, and the ConfigMap does not say so.
	owesWrite bool
	// wakes holds the askers that this process has heard from. lastHeard is when it last heard from a new one
	// that the record lists, or could not have.
	wakes     map[digest]func()
	lastHeard time.Time
	// reviewDue is set from a change until the Review that it asked for.
	reviewDue bool
}

// refresh reads the record if need be, and acts on a new release-at. That comes before every new
// hold, which therefore no earlier value can release.
func (l *ledger) refresh(ctx context.Context, backend *corev1alpha1.Backend) error {
	if !l.loaded {
		stored, err := l.brake.store.Get(ctx, l.Backend)
		if err != nil {
			return fmt.Errorf("reading the count of removals: %w", err)
		}
		read := newTally(l.Backend)
		if stored.ResourceVersion != "" {
			if read, err = l.brake.store.Decode(stored); err != nil {
				return err
			}
		}
		l.tally, l.stored, l.loaded, l.owesWrite, l.lastHeard = read, stored, true, false, time.Now()
		for _, asker := range l.askers() {
			l.brake.askers.LoadOrStore(asker, l)
		}
		l.wakeAll()
	}
	if l.release(backend.Annotations[corev1alpha1.ReleaseAtAnnotation]) {
		l.owesWrite = true
		l.wakeAll()
		l.changed()
	}
	return nil
}

func (l *ledger) wakeAll() {
	for _, wake := range l.wakes {
		wake()
	}
}

// save writes the record if it has changed. There is none until there is something to remember.
func (l *ledger) save(ctx context.Context) error {
	text, err := records.Encode(l.tally)
	if err != nil {
		return err
	}
	if text == l.stored.Text || l.stored.ResourceVersion == "" && !l.owesWrite {
		l.owesWrite = false
		return nil
	}
	stored, err := l.brake.store.Put(ctx, l.Backend, text, l.stored.ResourceVersion)
	switch {
	case err == nil:
		l.stored, l.owesWrite = stored, false
		return nil
	case apierrors.IsNotFound(err) && l.stored.ResourceVersion != "":
		// Deleting the ConfigMap is no release.
		l.stored, l.owesWrite = records.Stored{}, true
		err = failure.ErrRaced
	case failure.Raced(err):
		l.loaded = false
	}
	return fmt.Errorf("writing the count of removals: %w", err)
}

// changed has the Backend reviewed shortly. In a prune the record is then written once a second, and not once for each object.
func (l *ledger) changed() {
	if !l.reviewDue {
		l.reviewDue = true
		time.AfterFunc(reviewDelay, func() { l.brake.review(l.key) })
	}
}

func (l *ledger) forget(asker digest) {
	delete(l.Held, asker)
	delete(l.Allowed, asker)
	delete(l.wakes, asker)
	l.brake.askers.CompareAndDelete(asker, l)
}

// forgetSilent drops the askers that only the record knows of: they went, or ceased to ask, while no operator ran.
func (l *ledger) forgetSilent() {
	if time.Since(l.lastHeard) < silence {
		return
	}
	for _, asker := range l.askers() {
		if l.wakes[asker] == nil {
			l.forget(asker)
		}
	}
}
