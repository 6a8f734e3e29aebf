package group

import (
	"cmp"
	"context"
	"errors"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// writer makes the requests of one plan or sweep. It notes each in recentWrites, and wakes the
// objects that it concerns.
type writer struct {
	*shared
	provider iam.Provider
	system   string
	// self is the object whose plan it is, and zero in a sweep.
	self record.Object
	// local is set if the Backend is the tenant's own.
	local bool
}

func (w *writer) key(group string) record.Key { return record.KeyOf(w.system, group) }

func (w *writer) save(ctx context.Context, r record.Record) error {
	if w.local {
		return w.records.PutLimited(ctx, r)
	}
	return w.records.Put(ctx, r)
}

// apply changes the path or the contents of a group whose observed state is given.
func (w *writer) apply(ctx context.Context, c iam.Change, state iam.State) error {
	err := w.provider.Apply(ctx, c)
	if err == nil {
		w.recent.wrote(w.key(c.Target()), state, w.now(), c)
	}
	return err
}

// remove is apply for a removal. A user who leaves one group has room for another.
func (w *writer) remove(ctx context.Context, c change, state iam.State) error {
	err := w.apply(ctx, c.Change, state)
	if err == nil && c.list == members {
		w.wakeWaiting(c.name)
	}
	return err
}

func (w *writer) wakeWaiting(users ...string) {
	for _, object := range w.notes.takeWaiting(w.self, w.system, users) {
		w.others.wake(object, 0)
	}
}

// create creates a group, and fills in g for the steps that follow. They record its id.
func (w *writer) create(ctx context.Context, creation iam.CreateGroup, g *observedGroup) error {
	var earlier record.Owner
	if g.record.Owner.Object == w.self {
		earlier = g.record.Owner
	}
	owner := earlier
	owner.Object, owner.Creating, owner.Since = w.self, true, w.now().UTC()
	intent := withOwner(g.record, creation.Group, owner)

	creation.Result = &iam.Group{}
	switch err := w.takeName(ctx, creation, g.record, intent); {
	case errors.Is(err, providers.ErrConflict) && earlier.Object == w.self:
		return notCaughtUp(creation.Group)
	case errors.Is(err, providers.ErrConflict):
		return nameTaken(creation.Group)
	case err != nil:
		return err
	}
	g.record, g.state = intent, iam.State{Group: *creation.Result}
	w.recent.left(intent.Key(), earlier.GroupID, w.now())
	w.recent.wrote(intent.Key(), g.state, w.now())
	w.others.wakeJoiners(creation.Group)
	return nil
}

// rename gives a group another name, whose record is target.
func (w *writer) rename(ctx context.Context, update iam.UpdateGroup, state iam.State, target record.Record, owner record.Owner) error {
	if err := w.takeName(ctx, update, target, withOwner(target, update.NewName, owner)); err != nil {
		return err
	}
	changes := w.recent.left(w.key(update.Group), state.ID, w.now())
	renamed, _ := replay(state, update)
	w.recent.wrote(w.key(update.NewName), renamed, w.now(), append(changes, update)...)
	w.others.wakeJoiners(update.Group)
	w.others.wakeJoiners(update.NewName)
	return nil
}

// takeName records an intent, and then makes the change that puts a group under its name. A
// refusal puts the record back: the intent would keep the name from every other object, and
// could lay claim to whichever group took it next.
func (w *writer) takeName(ctx context.Context, c iam.Change, before, intent record.Record) error {
	if err := w.save(ctx, intent); err != nil {
		return err
	}
	err := w.provider.Apply(ctx, c)
	if refused(err) {
		return cmp.Or(w.records.Put(ctx, before), err)
	}
	return err
}

// delete deletes a group that has been emptied.
func (w *writer) delete(ctx context.Context, deletion iam.DeleteGroup, id string) error {
	err := w.provider.Apply(ctx, deletion)
	if errors.Is(err, providers.ErrConflict) {
		return failure.New(corev1alpha1.ReasonBackendUnavailable,
			"the group has members or policies that IAM did not list yet; this passes by itself")
	}
	if err == nil {
		w.recent.left(w.key(deletion.Group), id, w.now())
		w.others.wakeJoiners(deletion.Group)
	}
	return err
}

// refused reports whether a request is known to have had no effect, unlike one that got no answer.
func refused(err error) bool { return err != nil && !failure.Interrupted(err) }
