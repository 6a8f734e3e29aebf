package loop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// A sweep ends the access on one object's record that is due to end. Sweeps have a queue of their
// own and go by the records alone, so a tenant cannot stall one with its object or its namespace.
// A pass over the object sweeps too, for the sake of its status.

// swept is how a sweep left a record.
type swept struct {
	// coming is the next end that has yet to be carried out, and at when it is or was due.
	coming tenure.End
	at     time.Time
	// acted is set if something was tried in the backend.
	acted bool
	// again, if set, is when an end that is under way goes on.
	again time.Time
	// deadline is the next date still ahead, which no failure or hold may make a sweep miss.
	deadline time.Time
	err      error
}

// judged is a holding with all that is known about it.
type judged struct {
	tenure.Holding
	facts tenure.Facts
	key   queue.Key
	// object is nil unless it is there.
	object client.Object
	// binding is nil if there is an unbound error, or the holding needs no Backend.
	binding *backend.Binding
	unbound error
}

// loadRecords queues every record. It calls ready once they are read, or the right to list them is
// missing. Until that arrives there are none, and an object that needs one says so.
func (l *Loop[O, P]) loadRecords(ctx context.Context, ready func()) {
	defer ready()
	for failures := 1; ; failures++ {
		switch err := l.env.Tenure.Load(ctx); {
		case err == nil:
			l.wakeSweeps("")
			return
		case apierrors.IsForbidden(err):
			ready()
		case ctx.Err() == nil:
			l.env.Log.Error(err, "Waiting for the records of access", "kind", l.gvk.Kind)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(failure.Backoff(failures)):
		}
	}
}

// wakeSweeps sweeps the records of a namespace, or with "" all.
func (l *Loop[O, P]) wakeSweeps(namespace string) {
	for _, object := range l.env.Tenure.Objects(l.recordedAs, namespace) {
		l.sweeps.Add(queue.Key{Namespace: object.Namespace, Name: object.Name}, queue.Routine)
	}
}

// placeSweep gives the records with a date ahead workers of their own, so that no expiry waits behind
// revocations, clean-ups or the drift checks of access that has ended.
func (l *Loop[O, P]) placeSweep(key queue.Key) queue.Place {
	all := sharedFirst(l.holdings(key))
	if len(all) == 0 {
		return queue.Place{Pool: "/gone", Lane: key.Namespace}
	}
	place := l.env.Backends.Place(l.requestOf(key, all[0]))
	if slices.ContainsFunc(all, tenure.Holding.Expires) {
		place.Pool += "/expiries"
	}
	return place
}

// sharedFirst puts the holdings on a tenant's own Backends last, since it decides how slowly those answer.
func sharedFirst(all tenure.Holdings) tenure.Holdings {
	return append(all.Without(tenure.Holding.Local), all.Without(func(h tenure.Holding) bool { return !h.Local() })...)
}

func (l *Loop[O, P]) requestOf(key queue.Key, h tenure.Holding) backend.Request {
	return backend.Request{Kind: l.config.ServedAs, Namespace: key.Namespace, Pin: &h.Backend}.Pinned()
}

// sweepAlone is the work of the sweeps' queue.
func (l *Loop[O, P]) sweepAlone(ctx context.Context, key queue.Key) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	if result := l.sweep(ctx, key); result.acted && result.err == nil && result.again.IsZero() {
		l.Wake(key)
	}
}

// sweep brings a record up to date, carries out what is due, and times the next sweep.
func (l *Loop[O, P]) sweep(ctx context.Context, key queue.Key) (result swept) {
	if !l.Watches(key.Namespace) {
		return result
	}
	unlock, err := l.env.Locks.Lock(ctx, "sweep/"+l.recordOf(key).String())
	if err != nil {
		l.sweeps.AddAfter(key, time.Second)
		return swept{err: err}
	}
	defer unlock()
	defer l.timeSweep(ctx, key, &result)
	defer failure.Contain(l.env.Log, &result.err)

	object, presence := l.lookFor(ctx, key)
	if _, working := l.working.Load(key); working && (presence == tenure.Deleting || presence == tenure.Gone) {
		// A sync from before the deletion may be about to create what a clean-up would not find yet.
		presence, result.deadline = tenure.Unknown, time.Now().Add(250*time.Millisecond)
	}
	all, err := l.revise(ctx, key, object, presence)
	if err == nil && slices.ContainsFunc(all, func(j judged) bool { return len(j.Due(j.facts)) > 0 }) {
		err = l.confirmRecord(ctx, key)
	}
	// A record that cannot be read or written does not keep access from ending.
	if result.err = err; failure.Raced(err) {
		return result
	}
	l.carryOut(ctx, key, all, &result)
	for _, j := range all {
		result.deadline = earlier(result.deadline, j.nextDate())
		end, at := j.Coming(j.facts)
		if end != "" && slices.ContainsFunc(l.holdings(key), j.SamePlace) && (result.coming == "" || at.Before(result.at)) {
			result.coming, result.at = end, at
		}
	}
	return result
}

// confirmRecord fails if someone has restored a record or deleted it, which is the way to call an end
// off. An object that is still there is woken, and so recorded anew.
func (l *Loop[O, P]) confirmRecord(ctx context.Context, key queue.Key) error {
	before := l.holdings(key)
	if err := l.env.Tenure.Reread(ctx, l.recordOf(key)); err != nil || l.holdings(key).Equal(before) {
		return err
	}
	l.Wake(key)
	return failure.ErrRaced
}

// carryOut makes the ends that are due, and notes them in all.
func (l *Loop[O, P]) carryOut(ctx context.Context, key queue.Key, all []judged, result *swept) {
	var tried, unfinished []string
	visit := func(ctx context.Context, j *judged) {
		for _, end := range j.Due(j.facts) {
			changed, again, err := l.end(ctx, *j, end)
			result.acted, result.err = result.acted || changed || j.Ended != end, cmp.Or(err, result.err)
			tried = append(tried, l.askerFor(*j))
			if result.again = earlier(result.again, again); err == nil && again.IsZero() {
				markEnded(all, *j, end)
			} else {
				unfinished = append(unfinished, l.askerFor(*j))
			}
		}
		if j.Left && j.Ended == "" && len(j.Due(j.facts)) == 0 {
			result.err = cmp.Or(result.err, l.forgetIfEmpty(ctx, *j))
		}
	}
	// The shared Backends come first, and a tenant's own has only until they need the next sweep.
	var needed time.Time
	for i := range all {
		switch j := &all[i]; {
		case !j.Local():
			visit(ctx, j)
			needed = earlier(needed, earlier(result.again, j.nextDate()))
		case needed.IsZero():
			visit(ctx, j)
		default:
			bounded, cancel := context.WithDeadline(ctx, needed)
			visit(bounded, j)
			cancel()
		}
	}
	l.keepAskers(key, tried, unfinished)
}

// nextDate returns the first date still ahead on which the holding ends, or zero.
func (j judged) nextDate() (next time.Time) {
	_, at := j.Coming(j.facts)
	for _, date := range []time.Time{at, j.ExpiresAt} {
		if date.After(j.facts.Now) {
			next = earlier(next, date)
		}
	}
	return next
}

func markEnded(all []judged, ended judged, end tenure.End) {
	for i := range all {
		if all[i].SamePlace(ended.Holding) {
			all[i].Ended = end
		}
	}
}

// timeSweep exports how a sweep went, and queues the next.
func (l *Loop[O, P]) timeSweep(ctx context.Context, key queue.Key, result *swept) {
	l.env.Metrics.SetAccessEnd(l.gvk.Kind, key, string(result.coming), result.at)
	l.mu.Lock()
	failures := l.sweepFailures[key] + 1
	if delete(l.sweepFailures, key); result.err != nil {
		l.sweepFailures[key] = failures
	}
	l.mu.Unlock()

	next := l.env.RefreshInterval
	switch {
	case failure.Reason(result.err) == corev1alpha1.ReasonHeld:
		// A release wakes it. The object may be gone, and then only the log can name it.
		if failures == 1 {
			l.env.Log.Info(corev1alpha1.ReasonHeld, "kind", l.gvk.Kind, "namespace", key.Namespace, "name", key.Name, "message", result.err.Error())
		}
	case result.err != nil:
		if next = min(next, failure.Backoff(failures)); failures == 1 && !failure.Raced(result.err) && !errors.Is(ctx.Err(), context.Canceled) {
			l.env.Log.Info("Warning: access on record could not be checked or ended", "kind", l.gvk.Kind, "namespace", key.Namespace, "name", key.Name, "error", result.err.Error())
		}
	case len(l.holdings(key)) == 0:
		l.dismiss(queue.Waiter{Queue: l.sweeps, Key: key})
		return
	}
	if at := earlier(result.again, result.deadline); !at.IsZero() {
		next = min(next, time.Until(at))
	}
	l.sweeps.AddAfter(key, next)
}

// revise brings a record up to date with its object and its Backends.
func (l *Loop[O, P]) revise(ctx context.Context, key queue.Key, object client.Object, presence tenure.Presence) (all []judged, _ error) {
	before := l.holdings(key)
	var after tenure.Holdings
	for _, h := range sharedFirst(before) {
		if j := l.judge(ctx, judged{Holding: h, key: key, object: object}, presence); j.Bound(j.facts) {
			all, after = append(all, j), append(after, j.Holding)
		}
	}
	return all, l.env.Tenure.Swap(ctx, l.recordOf(key), before, after)
}

func (l *Loop[O, P]) judge(ctx context.Context, j judged, presence tenure.Presence) judged {
	if j.Backend.Name != "" {
		j.binding, j.unbound = l.env.Backends.Resolve(ctx, l.requestOf(j.key, j.Holding))
	}
	object := l.config.New()
	if j.object != nil {
		object = l.storage.View(j.object)
	}
	j.facts = l.factsOf(object, j.binding)
	switch j.facts.Presence = presence; {
	case j.unbound != nil:
		j.facts.Terms = nil
	case j.facts.Terms.Doubtful && presence == tenure.Gone:
		// A namespace that does not exist has no label that a grant could select.
		j.facts.Terms.Doubtful = !l.env.Scope.Missing(ctx, j.key.Namespace)
	}
	j.Holding = j.Revise(j.facts)
	return j
}

// lookFor finds a record's object. Whatever would end access is confirmed by a live read, if the
// namespace allows one: its Roles are among the first things to go when it is deleted.
func (l *Loop[O, P]) lookFor(ctx context.Context, key queue.Key) (client.Object, tenure.Presence) {
	object := l.storage.New()
	err := l.env.Scope.Get(key, object)
	endangered := func(h tenure.Holding) bool {
		return err != nil || h.Ended == "" && (LifetimeOf(l.storage.View(object)).Over() || h.Expires() && !time.Now().Before(h.ExpiresAt))
	}
	if slices.ContainsFunc(l.holdings(key).Own(), endangered) {
		live := l.storage.New()
		if liveErr := l.env.API.Get(ctx, key, live); !apierrors.IsForbidden(liveErr) {
			object, err = live, liveErr
		} else if err != nil && l.env.Scope.Missing(ctx, key.Namespace) {
			return nil, tenure.Gone
		}
	}
	switch {
	case apierrors.IsNotFound(err), err == nil && l.storage.released(object):
		return nil, tenure.Gone
	case err != nil:
		return nil, tenure.Unknown
	case object.GetDeletionTimestamp() != nil:
		return object, tenure.Deleting
	default:
		return object, tenure.Present
	}
}

// forgetIfEmpty drops a holding that has been left, once there is no access in its place.
func (l *Loop[O, P]) forgetIfEmpty(ctx context.Context, j judged) error {
	if j.unbound != nil && !l.config.LeavesSecretsToKubernetes || isSuspended(j.binding) {
		return nil
	}
	for _, live := range []bool{false, true} {
		if holds, err := l.holdsAny(ctx, j, live); holds || err != nil {
			return err
		}
	}
	return l.editRecord(ctx, j.key, func(all tenure.Holdings) tenure.Holdings {
		return all.Without(func(h tenure.Holding) bool { return h.Left && h.SamePlace(j.Holding) })
	})
}

// heldBack is the failure of an end that its Backend's mode forbids.
func heldBack(binding *backend.Binding) error {
	if binding == nil || binding.Mode() == corev1alpha1.ModeEnforce {
		return nil
	}
	return failure.New(corev1alpha1.ReasonSuspended, "%s has mode %s; set it to Enforce", binding, binding.Mode())
}

// isSuspended reports whether a Backend, which may be nil, is not even to be read.
func isSuspended(binding *backend.Binding) bool {
	return binding != nil && binding.Mode() == corev1alpha1.ModeSuspend
}
