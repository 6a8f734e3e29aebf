package group

import (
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
	if err := t.put(ctx, intent); err != nil {
		return err
	}

	var created iam.Group
	c.Result = &created
	err := provider.Apply(ctx, c.CreateGroup)
	switch {
	case err == nil:
		c.site.record, c.site.state = intent, iam.State{Group: created}
		t.recent.left(intent.Key(), earlier.GroupID, t.now())
		t.recent.wrote(intent.Key(), c.site.state, t.now())
		t.others.wakeJoiners(c.Group)
		return nil
	case outcomeOf(err) == unknown:
		return err
	}
	// An intent that outlived a refusal would lay claim to whichever group took the name next.
	if err := t.records.Put(ctx, before); err != nil {
		return err
	}
	switch {
	case !errors.Is(err, providers.ErrConflict):
		return err
	case earlier.Object == c.self:
		return unsettled(c.Group)
	default:
		return taken(c.Group)
	}
}

// move renames a group or changes its path.
type move struct {
	iam.UpdateGroup
	state iam.State
}

func (m move) apply(ctx context.Context, t *task, provider iam.Provider) error {
	if m.NewName == m.Group {
		return t.write(ctx, provider, m.UpdateGroup, m.state)
	}
	if err := provider.Apply(ctx, m.UpdateGroup); err != nil {
		return err
	}
	t.made = append(t.made, m.UpdateGroup)
	changes := t.recent.left(t.key(m.Group), m.state.ID, t.now())
	renamed, _ := replay(m.state, m.UpdateGroup)
	t.recent.wrote(t.key(m.NewName), renamed, t.now(), append(changes, m.UpdateGroup)...)
	t.others.wakeJoiners(m.Group)
	t.others.wakeJoiners(m.NewName)
	return nil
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
	err := t.change(ctx, provider, e, a.Change)
	if member, ok := a.Change.(iam.AddMember); ok && outcomeOf(err) == unmade {
		if e.wish.owner() {
			t.refusals.add(t.self, member)
		}
		if errors.Is(err, providers.ErrQuota) {
			t.waiters.add(t.self, t.system, member.User)
		}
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

// stripping takes a member or a policy from a group that is being deleted.
type stripping struct {
	iam.Change
	state iam.State
}

func (s stripping) apply(ctx context.Context, t *task, provider iam.Provider) error {
	return t.write(ctx, provider, s.Change, s.state)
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
	case failure.Reason(err) == corev1alpha1.ReasonBackendUnavailable:
		return unknown
	default:
		return unmade
	}
}
