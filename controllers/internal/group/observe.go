package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	// restoreGrace is how long the claims of a vanished object stand. A restore brings objects
	// back one by one, and the first must not evict the members of the rest.
	restoreGrace = 5 * time.Minute
	// saveTimeout bounds the attempt to record a pass that was cut short.
	saveTimeout = 5 * time.Second
)

// task is the part of a loop.Task that is the same for both kinds, syncing or deleted.
type task struct {
	*shared
	offboarding *offboarding

	self record.Object
	// names are the groups that the object wishes for, by folded name.
	names map[string]string
	// identify returns the system that the Backend leads to.
	identify func(ctx context.Context) (string, error)
	// blockedIn returns the users that are blocked there.
	blockedIn func(ctx context.Context, provider iam.Provider, system string) (blocklist, error)
	// lock holds some of that system's names until the pass ends.
	lock func(ctx context.Context, names ...string) error
	// local is set if the Backend is the tenant's own.
	local bool
	// preview is set if the plan is only to be printed.
	preview bool
	warn    func(reason, message string)

	system  string
	blocked blocklist
	// wished and former are the observed sites: those in names, and the others whose records
	// mention the object.
	wished, former []*site
	// unread says why each of a Membership's other groups could not be observed.
	unread []error
	// absent says which wished users and policies do not exist. Only a preview looks.
	absent []error
	made   []iam.Change
}

func (t *task) key(group string) record.Key { return record.KeyOf(t.system, group) }

func (t *task) put(ctx context.Context, r record.Record) error {
	if t.local {
		return t.records.PutLimited(ctx, r)
	}
	return t.records.Put(ctx, r)
}

// Observe reads the groups that the object wishes for or is on record in.
func (t *task) Observe(ctx context.Context, provider iam.Provider, maxAge time.Duration) (asOf time.Time, err error) {
	if t.system, err = t.identify(ctx); err != nil {
		return time.Time{}, err
	}
	names, err := t.involved(ctx)
	if err != nil {
		return time.Time{}, err
	}
	live := maxAge == 0
	if live {
		if err := t.lockAll(ctx, names); err != nil {
			return time.Time{}, err
		}
		t.waiters.forget(t.self)
	}

	asOf, t.wished, t.former, t.unread = t.now(), nil, nil, nil
	for _, name := range sortedKeys(names) {
		s, err := t.observeSite(ctx, provider, names[name], maxAge)
		if err != nil {
			if !t.canDoWithout(err) {
				return time.Time{}, err
			}
			t.unread = append(t.unread, err)
			continue
		}
		if s.state.AsOf.Before(asOf) {
			asOf = s.state.AsOf
		}
		if _, ok := t.names[name]; ok {
			t.wished = append(t.wished, s)
		} else {
			t.former = append(t.former, s)
		}
	}
	if len(t.unread) > 0 && len(t.unread) == len(names) {
		return time.Time{}, t.unread[0]
	}
	// The lists come last, so that they hold whomever a sweep had taken out by the time of the reads.
	t.blocked, err = t.blockedIn(ctx, provider, t.system)
	return asOf, err
}

// canDoWithout reports whether the pass goes on after failing to read a group. A Group's names
// are those of one group, so it needs them all. A second read that gets no answer means that IAM
// itself is down, and each further one could take a timeout.
func (t *task) canDoWithout(failed error) bool {
	unanswered := func(err error) bool { return errors.Is(err, providers.ErrUnavailable) }
	return t.self.Kind == kindMembership && (!unanswered(failed) || !slices.ContainsFunc(t.unread, unanswered))
}

func (t *task) involved(ctx context.Context) (map[string]string, error) {
	records, err := t.records.Of(ctx, t.self)
	names := map[string]string{}
	for _, r := range records {
		if r.System == t.system {
			names[r.Key().Group] = r.Group
		}
	}
	maps.Copy(names, t.names)
	return names, err
}

func (t *task) lockAll(ctx context.Context, names map[string]string) error {
	if err := t.lock(ctx, sortedKeys(names)...); err != nil {
		return err
	}
	// While this pass waited, a rename may have taken its claim to a name it has not locked.
	now, err := t.involved(ctx)
	for name := range now {
		if _, locked := names[name]; !locked {
			return unsettled(name)
		}
	}
	return err
}

func (t *task) observeSite(ctx context.Context, provider iam.Provider, name string, maxAge time.Duration) (*site, error) {
	live, owner := maxAge == 0, t.self.Kind == kindGroup
	read := t.records.Cached
	if live {
		read = t.records.Get
	}
	r, err := read(ctx, t.key(name))
	if err != nil {
		return nil, err
	}
	if !r.Empty() {
		name = r.Group
	}
	state, err := provider.Observe(ctx, iam.Ref{Group: name, Policies: owner, MaxAge: maxAge})
	if err != nil {
		return nil, fmt.Errorf("reading group %q: %w", name, err)
	}
	state, corrected := t.recent.correct(r.Key(), state)
	if corrected {
		t.others.wake(t.self, settle)
	}
	s := &site{name: cmp.Or(state.Name, name), record: r, state: state}
	if s.superseded(t.now()) {
		return nil, unsettled(s.name)
	}
	if owner {
		if live {
			s.released = t.released.take(t.self)
		}
		t.findGone(s)
	} else {
		owned, err := t.records.Of(ctx, r.Owner.Object)
		if err != nil {
			return nil, err
		}
		s.renaming = len(owned) > 1
	}
	// Claims that are not on record matter only to a removal, which always follows a live read.
	if claim := r.Claims[t.self]; live && (owner || len(claim) > 0) {
		s.pending = t.others.pending(ctx, t.self, s, func(user string) bool { return owner || claim.Has(user) })
	}
	return s, nil
}

func (t *task) findGone(s *site) {
	if owner := s.record.Owner.Object; owner != t.self && owner != (record.Object{}) {
		_, s.ownerGone = t.others.missingFor(owner)
		return
	}
	for object := range s.record.Claims {
		if since, missing := t.others.missingFor(object); missing && since >= restoreGrace && object != t.self {
			s.gone = append(s.gone, object)
			s.released = s.released.Union(s.record.Claims[object])
		}
	}
}

// Apply makes one of the plan's changes.
func (t *task) Apply(ctx context.Context, provider iam.Provider, change loop.Change) error {
	return change.(step).apply(ctx, t, provider)
}

// change makes one of an edit's changes. If IAM gives no answer the plan stops, so what was
// done is recorded at once: a long plan must not start from nothing after each throttling.
func (t *task) change(ctx context.Context, provider iam.Provider, e *edit, change iam.Change) error {
	err := t.write(ctx, provider, change, e.site.state)
	if e.outcomes[change] = outcomeOf(err); e.outcomes[change] == unknown {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
		defer cancel()
		// The record as it stands is safe too, and IAM's error is the one to report.
		_ = commit{e}.apply(ctx, t, provider)
	}
	return err
}

// write changes the contents of a group whose observed state is given.
func (t *task) write(ctx context.Context, provider iam.Provider, change iam.Change, state iam.State) error {
	if err := provider.Apply(ctx, change); err != nil {
		return err
	}
	t.made = append(t.made, change)
	t.recent.wrote(t.key(change.Target()), state, t.now(), change)
	if removed, ok := change.(iam.RemoveMember); ok {
		t.signal(removed.User)
	}
	return nil
}

func (t *task) signal(users ...string) {
	for _, object := range t.waiters.take(t.self, t.system, users...) {
		t.others.wake(object, 0)
	}
}
