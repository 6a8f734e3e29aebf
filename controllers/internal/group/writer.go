package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// saveInterval is how often a run of removals is recorded. The loop cuts a long plan into
// slices, and each would otherwise repeat the removals of all those before it.
const saveInterval = 5 * time.Second

// step is a change in a plan, together with the bookkeeping around it.
type step interface {
	loop.Change
	apply(ctx context.Context, t *task, provider iam.Provider) error
}

// save replaces a record.
type save struct{ record record.Record }

func (s save) String() string { return fmt.Sprintf("update the record of group %q", s.record.Group) }

func (s save) apply(ctx context.Context, t *task, _ iam.Provider) error {
	return t.put(ctx, s.record)
}

// adoption makes an existing group the object's own.
type adoption struct{ save }

func (a adoption) String() string { return fmt.Sprintf("adopt group %q", a.record.Group) }

// creation records the intent to create a group, and creates it. The edit that follows records its id.
type creation struct {
	iam.CreateGroup
	site *site
	self record.Object
}

func (c creation) apply(ctx context.Context, t *task, provider iam.Provider) error {
	before := c.site.record
	var owner record.Owner
	if before.Owner.Object == c.self {
		owner = before.Owner
	}
	earlier := owner
	owner.Object, owner.Creating, owner.Since = c.self, true, t.now().UTC()
	intent := ownedBy(before, c.Group, owner)

	var created iam.Group
	c.Result = &created
	err := t.takeName(ctx, provider, c.CreateGroup, before, intent)
	switch {
	case err == nil:
		c.site.record, c.site.state = intent, iam.State{Group: created}
		t.recent.left(intent.Key(), earlier.GroupID, t.now())
		t.recent.wrote(intent.Key(), c.site.state, t.now())
		t.others.wakeJoiners(c.Group)
		return nil
	case !errors.Is(err, providers.ErrConflict):
		return err
	case earlier.Object == c.self:
		return unsettled(c.Group)
	default:
		return taken(c.Group)
	}
}

// rename gives a group another name. The steps that follow bring its records together.
type rename struct {
	iam.UpdateGroup
	state iam.State
	// before and intent are the record of the new name, without and with the group's owner.
	before, intent record.Record
}

func (r rename) apply(ctx context.Context, t *task, provider iam.Provider) error {
	if err := t.takeName(ctx, provider, r.UpdateGroup, r.before, r.intent); err != nil {
		return err
	}
	t.made = append(t.made, r.UpdateGroup)
	changes := t.recent.left(t.key(r.Group), r.state.ID, t.now())
	renamed, _ := replay(r.state, r.UpdateGroup)
	t.recent.wrote(t.key(r.NewName), renamed, t.now(), append(changes, r.UpdateGroup)...)
	t.others.wakeJoiners(r.Group)
	t.others.wakeJoiners(r.NewName)
	return nil
}

// takeName records an intent, and then makes the change that puts a group under its name. A
// refusal puts the record back: the intent would keep the name from every other object, and
// could lay claim to whichever group took it next.
func (t *task) takeName(ctx context.Context, provider iam.Provider, change iam.Change, before, intent record.Record) error {
	if err := t.put(ctx, intent); err != nil {
		return err
	}
	err := provider.Apply(ctx, change)
	if outcomeOf(err) == unmade {
		return cmp.Or(t.records.Put(ctx, before), err)
	}
	return err
}

// unrecorded is a change that the record need not know of: a new path, or the stripping of a
// group that is being deleted.
type unrecorded struct {
	iam.Change
	state iam.State
}

func (u unrecorded) apply(ctx context.Context, t *task, provider iam.Provider) error {
	return t.write(ctx, provider, u.Change, u.state)
}

// removal takes a member or a policy away.
type removal struct {
	iam.Change
	edit *edit
}

func (r removal) apply(ctx context.Context, t *task, provider iam.Provider) error {
	e := r.edit
	if e.unsaved.IsZero() {
		e.unsaved = t.now()
	}
	if err := t.change(ctx, provider, e, r.Change); err != nil || t.now().Sub(e.unsaved) < saveInterval {
		return err
	}
	e.unsaved = time.Time{}
	return commit{e}.apply(ctx, t, provider)
}

// addition adds a member or a policy. The first of an edit records them all.
type addition struct {
	iam.Change
	edit *edit
}

func (a addition) apply(ctx context.Context, t *task, provider iam.Provider) error {
	e := a.edit
	if !e.announced {
		e.announced, e.announceErr = true, t.put(ctx, e.recorded(true))
	}
	if e.announceErr != nil {
		return e.announceErr
	}
	member, ok := a.Change.(iam.AddMember)
	if !ok {
		return t.change(ctx, provider, e, a.Change)
	}
	// Another object may make room while IAM's refusal is still on its way, so the wait comes first.
	stopWaiting := t.waiters.try(t.self, t.system, member.User)
	err := t.change(ctx, provider, e, member)
	if !errors.Is(err, providers.ErrQuota) {
		stopWaiting()
	}
	if outcomeOf(err) == unmade && e.wish.owner() {
		t.refusals.add(t.self, member)
	}
	return err
}

// commit records how an edit went.
type commit struct{ edit *edit }

func (c commit) String() string { return save{c.edit.site.record}.String() }

func (c commit) apply(ctx context.Context, t *task, _ iam.Provider) error {
	e := c.edit
	if err := t.put(ctx, e.recorded(false)); err != nil {
		return err
	}
	t.released.add(e.before, t.self, e.claim, e.before.Added.Members)
	var claimed []string
	for user := range e.claim {
		if !e.before.Claims[t.self].Has(user) {
			claimed = append(claimed, user)
		}
	}
	t.signal(claimed...)
	t.wakeOwnerOf(e.before, t.self)
	return nil
}

// deletion deletes a group that has been stripped.
type deletion struct {
	iam.DeleteGroup
	id string
}

func (d deletion) apply(ctx context.Context, t *task, provider iam.Provider) error {
	err := provider.Apply(ctx, d.DeleteGroup)
	if errors.Is(err, providers.ErrConflict) {
		return failure.New(corev1alpha1.ReasonBackendUnavailable,
			"the group has members or policies that IAM did not list yet; this passes by itself")
	}
	if err == nil {
		t.recent.left(t.key(d.Group), d.id, t.now())
		t.others.wakeJoiners(d.Group)
	}
	return err
}

func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return made
	case failure.Interrupted(err):
		return unknown
	default:
		return unmade
	}
}
