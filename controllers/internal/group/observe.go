package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// restoreGrace is how long the claims of a vanished object stand. A restore brings objects
// back one by one, and the first must not evict the members of the rest.
const restoreGrace = 5 * time.Minute

// task is the loop.Task of both kinds, syncing, ending or deleted. They differ in their goal.
type task struct {
	*shared
	want desired
	goal goal
	// preview is set if the plan is only to be printed, and local if the Backend is the tenant's own.
	preview, local bool

	// system returns the account that the Backend leads to, as the records name it.
	system func(ctx context.Context) (string, error)
	// lock holds some of that account's group names until the pass ends.
	lock func(ctx context.Context, names ...string) error
	// blocked returns the users that are blocked there.
	blocked func(ctx context.Context, provider iam.Provider, system string) (blocklist, error)
}

func (t task) Authorize(grants grant.Set) error {
	return grants.AllowGroups(t.want.request(iam.State{}))
}

// Observe reads the groups that the object names or is on record in.
func (t task) Observe(ctx context.Context, provider iam.Provider, read loop.Read) (loop.Observation, time.Time, error) {
	system, err := t.system(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	names, err := t.groupNames(ctx, system)
	if err == nil && read.Lock {
		err = t.lockAll(ctx, system, names)
	}
	if err != nil {
		return nil, time.Time{}, err
	}

	o := &observation{
		want: t.want, goal: t.goal, preview: t.preview, locked: read.Lock, refusedAt: t.notes.refusals(t.want.self),
		writer: &writer{shared: t.shared, provider: provider, system: system, self: t.want.self, local: t.local},
	}
	asOf := t.now()
	for _, name := range sortedKeys(names) {
		g, err := t.observeGroup(ctx, provider, system, names[name], read)
		if err != nil {
			if !t.canDoWithout(err, o.unread) {
				return nil, time.Time{}, err
			}
			o.unread = append(o.unread, err)
			continue
		}
		if g.state.AsOf.Before(asOf) {
			asOf = g.state.AsOf
		}
		if _, ok := t.want.groups[name]; ok {
			o.named = append(o.named, g)
		} else {
			o.former = append(o.former, g)
		}
	}
	if len(o.unread) > 0 && len(o.unread) == len(names) {
		return nil, time.Time{}, o.unread[0]
	}
	// The lists come last, so that they hold whomever a sweep had taken out by the time of the reads.
	o.blocked, err = t.blocked(ctx, provider, system)
	if finder, ok := provider.(iam.Finder); ok && t.preview && err == nil {
		o.absent, o.warnings = findAbsent(ctx, finder, o, read.Coming)
	}
	return o, asOf, err
}

// groupNames returns, by folded name, the groups that the object names or is on record in.
func (t task) groupNames(ctx context.Context, system string) (map[string]string, error) {
	records, err := t.records.Of(ctx, t.want.self)
	names := map[string]string{}
	for _, r := range records {
		if r.System == system {
			names[r.Key().Group] = r.Group
		}
	}
	maps.Copy(names, t.want.groups)
	return names, err
}

func (t task) lockAll(ctx context.Context, system string, names map[string]string) error {
	if err := t.lock(ctx, sortedKeys(names)...); err != nil {
		return err
	}
	// While this pass waited, a rename may have taken its claim to a name it has not locked.
	current, err := t.groupNames(ctx, system)
	for name := range current {
		if _, locked := names[name]; !locked {
			return notCaughtUp(name)
		}
	}
	return err
}

// canDoWithout reports whether the pass goes on after failing to read a group. A Group's names
// are those of one group, so it needs them all. A second read that gets no answer means that IAM
// itself is down, and each further one could take a timeout.
func (t task) canDoWithout(failed error, earlier []error) bool {
	unanswered := func(err error) bool { return errors.Is(err, providers.ErrUnavailable) }
	return !t.want.isGroup() && (!unanswered(failed) || !slices.ContainsFunc(earlier, unanswered))
}

func (t task) observeGroup(ctx context.Context, provider iam.Provider, system, name string, read loop.Read) (*observedGroup, error) {
	self, isGroup := t.want.self, t.want.isGroup()
	readRecord := t.records.Cached
	if read.Lock {
		readRecord = t.records.Get
	}
	r, err := readRecord(ctx, record.KeyOf(system, name))
	if err != nil {
		return nil, err
	}
	if !r.Empty() {
		name = r.Group
	}
	state, err := provider.Observe(ctx, iam.Ref{Group: name, Policies: isGroup, MaxAge: read.MaxAge})
	if err != nil {
		return nil, fmt.Errorf("reading group %q: %w", name, err)
	}
	state, corrected := t.recent.correct(r.Key(), state)
	g := &observedGroup{name: cmp.Or(state.Name, name), record: r, state: state, corrected: corrected}
	if g.mayBePredecessor(t.now()) {
		return nil, notCaughtUp(g.name)
	}

	if isGroup {
		g.released = t.notes.releasedTo(self)
		t.findVanished(g)
	} else {
		owned, err := t.records.Of(ctx, r.Owner.Object)
		if err != nil {
			return nil, err
		}
		g.renaming = len(owned) > 1
		// In a preview, a Membership can join a group that a Group in the same input would create.
		if !state.Exists() && read.Coming != nil && t.want.groups[iam.Fold(name)] != "" && read.Coming(previewClaim(name)) {
			g.state.Group = iam.Group{Name: name, ID: "coming"}
		}
	}
	// Claims that are not on record matter only to a removal, which is always planned under the lock.
	if claim := r.Claims[self]; read.Lock && (isGroup || len(claim) > 0) {
		g.pending = t.others.pending(ctx, self, g, func(user string) bool { return isGroup || claim.Has(user) })
		for object, theirs := range r.Claims {
			if object != self && overlap(claim, theirs) && t.others.expired(object) {
				g.expired = append(g.expired, object)
			}
		}
	}
	return g, nil
}

// findVanished notes which of the objects in a group's record do not exist any more.
func (t task) findVanished(g *observedGroup) {
	if owner := g.record.Owner.Object; owner != t.want.self && owner != (record.Object{}) {
		_, g.ownerVanished = t.others.missingFor(owner)
		return
	}
	for object, claim := range g.record.Claims {
		since, missing := t.others.missingFor(object)
		lapses := since >= restoreGrace
		if g.record.Retained[object] { // Its members stay as if they had been added by hand.
			lapses = t.want.exclusive
		}
		if missing && lapses && object != t.want.self {
			g.vanished, g.released = append(g.vanished, object), g.released.Union(claim)
		}
	}
}
