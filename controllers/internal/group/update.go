package group

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/providers"
)

const (
	// saveInterval is how often a run of removals is recorded. The loop cuts a long plan into
	// slices, and each would otherwise repeat the removals of all those before it.
	saveInterval = 5 * time.Second
	// saveTimeout bounds the attempt to record a pass that was cut short.
	saveTimeout = 5 * time.Second
)

// update brings one difference into IAM and into the group's record. It belongs to one plan.
//
// The record always errs towards remembering: an addition is recorded before it is made and
// a removal after, so that no kill between two writes leaves a member nobody answers for.
type update struct {
	difference
	writer *writer
	want   desired
	group  *observedGroup
	// before is the group's record as the plan found it.
	before record.Record

	// planned is when the plan was made.
	planned time.Time

	// mu guards the rest, and lets one step at a time write the record.
	mu sync.Mutex
	// answers holds IAM's answer to each change that has been tried.
	answers map[change]error
	// unsavedSince is when the oldest removal that is not on record began.
	unsavedSince time.Time
}

func (p *planner) newUpdate(g *observedGroup, d difference) *update {
	before := g.record
	before.Added = g.added()
	// A pass has only so much time, and hundreds of users that do not exist would use it up before
	// the rest had a turn. So the additions that IAM has refused go last, the latest at the very end.
	slices.SortStableFunc(d.add, func(a, b change) int { return p.refusedAt[a].Compare(p.refusedAt[b]) })
	return &update{difference: d, writer: p.writer, want: p.want, group: g, before: before, planned: p.now, answers: map[change]error{}}
}

// addUpdates adds the steps of the updates: every removal, then every addition, then the records.
func (p *planner) addUpdates(updates ...*update) {
	if p.locked {
		// This has to happen under the lock, or the claim that a user waits for could be recorded unnoticed.
		p.plan.Add(loop.Step{Text: "update the notes for the next pass", Quiet: true, Do: func(context.Context) error {
			p.writer.notes.renew(p.want.self, p.writer.system, updates)
			return nil
		}})
	}
	for _, u := range updates {
		for _, c := range u.remove {
			do := func(ctx context.Context) error { return u.doRemove(ctx, c) }
			evicts := c.blockedBy != queue.Key{}
			if evicts {
				do = func(ctx context.Context) error { return u.doEvict(ctx, c) }
			}
			p.addChange(c.Change, loop.Step{
				Do: do, Independent: true, Concurrent: p.sideBySide(c) && !evicts,
				Quiet: c.unseen, Audited: c.unseen, RecordedElsewhere: evicts, Cause: u.causeOf(c), Removes: p.removes(c.Change),
			})
		}
	}
	for _, u := range updates {
		if len(u.add) == 0 {
			continue
		}
		// The additions are recorded first. To the user, a failure of that is a failure to add.
		recorded := p.plan.Add(loop.Step{Text: u.add[0].String(), Independent: true, Quiet: true, Do: func(ctx context.Context) error {
			return u.writer.save(ctx, u.recordWith(u.add))
		}})
		needs := []*loop.Step{recorded}
		for _, c := range u.add {
			do := func(ctx context.Context) error { return u.doAdd(ctx, c) }
			p.addChange(c.Change, loop.Step{Do: do, Needs: needs, Independent: true, Concurrent: p.sideBySide(c)})
		}
	}
	for _, u := range updates {
		if u.changesRecord() {
			p.nameIfOnlyAClaim(p.plan.Add(loop.Step{Text: saveText(u.group.record), Do: u.saveProgress, Independent: true, Quiet: true}), u)
		}
	}
}

// sideBySide reports whether a change may be made while others are. A Group's members each have a
// quota of their own, whereas its policies share one, as do a Membership's groups.
func (p *planner) sideBySide(c change) bool { return p.want.isGroup() && c.list == members }

// causeOf tells the withdrawal of what some object once asked for from the removal of what
// someone put there by hand, which is a repair of drift.
func (u *update) causeOf(removal change) string {
	if removal.list.in(u.before.Added).Has(removal.name) || removal.list == members && u.group.released.Has(removal.name) {
		return loop.CauseApplied
	}
	return ""
}

func (u *update) changesRecord() bool {
	g := u.group
	switch {
	case len(u.remove)+len(u.add)+len(g.vanished) > 0, !maps.Equal(u.claim, g.record.Claims[u.want.self]), g.record.Retained[u.want.self] && !u.want.leaving:
		return true
	case u.want.isGroup():
		return !g.state.Exists() || g.record.Owner != g.confirmed(g.record.Owner) || g.record.Added.GroupID != g.state.ID
	default:
		return g.state.Exists() && len(u.claim) > 0 && g.record.Added.GroupID != g.state.ID
	}
}

// recordWith returns the group's record after the removals made so far, and with the given additions.
func (u *update) recordWith(additions []change) record.Record {
	g, self := u.group, u.want.self
	r := g.record
	if g.state.Exists() {
		r.Group, r.Added = g.name, u.before.Added
		r.Added.GroupID = g.state.ID
	}
	r = r.Clone()
	if u.want.isGroup() {
		r.Owner = g.confirmed(r.Owner)
	}
	for _, object := range g.vanished {
		r.Claim(object, nil)
	}

	claim := u.claim.Union(nil)
	for _, c := range u.remove {
		err, tried := u.answers[c]
		switch removed := tried && err == nil; {
		case removed && g.renaming:
			// The removal may have gone to a name that the group has left. The owner repeats it.
		case removed:
			c.list.in(r.Added).Remove(c.name)
		case c.list == members && u.before.Claims[self].Has(c.name):
			// The claim is how the object finds its way back to this group.
			claim.Add(c.name)
		}
	}
	if r.Claim(self, claim); !u.want.leaving {
		delete(r.Retained, self)
	}
	for _, c := range additions {
		c.list.in(r.Added).Add(c.name)
	}
	return r
}

func (u *update) doRemove(ctx context.Context, c change) error {
	began := u.writer.now()
	if err := u.answered(ctx, c, u.writer.remove(ctx, c, u.group.state)); err != nil || !u.saveIsDue(began) {
		return err
	}
	return u.saveProgress(ctx)
}

// saveIsDue is told when each removal that succeeds began, and reports true once in each saveInterval.
func (u *update) saveIsDue(began time.Time) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.unsavedSince.IsZero() {
		u.unsavedSince = began
	}
	if u.writer.now().Sub(u.unsavedSince) < saveInterval {
		return false
	}
	u.unsavedSince = time.Time{}
	return true
}

// doEvict leaves the event to the sweep of the Backend that blocks the user.
func (u *update) doEvict(ctx context.Context, c change) error {
	sweeper := u.writer.sweeper
	if err := u.answered(ctx, c, sweeper.evict(ctx, u.writer, c, u.group.state)); err != nil {
		return err
	}
	sweeper.queue.Add(c.blockedBy, queue.Urgent)
	return nil
}

func (u *update) doAdd(ctx context.Context, c change) error {
	w := u.writer
	if c.list != members {
		return u.answered(ctx, c, w.apply(ctx, c.Change, u.group.state))
	}
	// If the user is in too many groups, the object waits for it to leave one. Another object may
	// make room while IAM's refusal is still on its way, so the wait starts before the request.
	stopWaiting := w.notes.waitFor(w.self, w.system, c.name)
	err := u.answered(ctx, c, w.apply(ctx, c.Change, u.group.state))
	if !errors.Is(err, providers.ErrQuota) {
		stopWaiting()
	}
	if refused(err) && u.want.isGroup() {
		// One time for all keeps their order, and so the message in status, whichever answer came first.
		w.notes.refuse(w.self, c, u.planned)
	}
	return err
}

// answered keeps how a change went, and returns err. If IAM gave no answer the plan stops, so the
// progress is saved at once: a long plan must not start from nothing after each throttling.
func (u *update) answered(ctx context.Context, c change, err error) error {
	u.mu.Lock()
	u.answers[c] = err
	u.mu.Unlock()
	if failure.Interrupted(err) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
		defer cancel()
		// The record as it stands is safe too, and IAM's error is the one to report.
		_ = u.saveProgress(ctx)
	}
	return err
}

// saveProgress records the changes so far, and wakes the objects that they concern.
func (u *update) saveProgress(ctx context.Context) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	w := u.writer
	// An addition that got no answer may have been made.
	maybeAdded := slices.DeleteFunc(slices.Clone(u.add), func(c change) bool {
		err, tried := u.answers[c]
		return !tried || refused(err)
	})
	if err := w.save(ctx, u.recordWith(maybeAdded)); err != nil {
		return err
	}
	w.notes.release(u.before, w.self, u.claim, u.before.Added.Members)
	w.wakeWaiting(minus(u.claim, u.before.Claims[w.self]).Sorted()...)
	w.wakeOwnerOf(u.before, w.self)
	return nil
}
