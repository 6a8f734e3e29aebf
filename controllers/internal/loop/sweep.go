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

// startSweeps queues every record. Without the right to list them there are none, and an object
// that needs one says so.
func (l *Loop[O, P]) startSweeps(ctx context.Context) {
	for failures := 1; ; failures++ {
		err := l.env.Tenure.Load(ctx)
		if err == nil || apierrors.IsForbidden(err) {
			l.wakeSweeps("")
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(failure.Backoff(failures)):
			l.env.Log.Error(err, "Waiting for the records of access", "kind", l.gvk.Kind)
		}
	}
}

// wakeSweeps sweeps the records of a namespace, or with "" all.
func (l *Loop[O, P]) wakeSweeps(namespace string) {
	for _, object := range l.env.Tenure.Objects(l.recordedAs, namespace) {
		l.sweeps.Add(queue.Key{Namespace: object.Namespace, Name: object.Name}, queue.Routine)
	}
}

func (l *Loop[O, P]) placeSweep(key queue.Key) queue.Place {
	if all := l.holdings(key); len(all) > 0 {
		return l.env.Backends.Place(l.requestOf(key, all[0]))
	}
	return queue.Place{Pool: "/gone", Lane: key.Namespace}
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
		// Deleting the record by hand is the way to call an end off.
		err = l.env.Tenure.Reread(ctx, l.recordOf(key))
		all = slices.DeleteFunc(all, func(j judged) bool { return !slices.ContainsFunc(l.holdings(key), j.SamePlace) })
	}
	// A record that cannot be written does not keep access from ending.
	result.err = err
	var tried, unfinished []string
	for i := range all {
		j := all[i]
		for _, end := range j.Due(j.facts) {
			changed, again, err := l.end(ctx, j, end)
			result.acted, result.err = result.acted || changed || j.Ended != end, cmp.Or(err, result.err)
			tried = append(tried, l.askerFor(j))
			if result.again = earlier(result.again, again); err == nil && again.IsZero() {
				markEnded(all, j, end)
			} else {
				unfinished = append(unfinished, l.askerFor(j))
			}
		}
		if j = all[i]; j.Left && len(j.Due(j.facts)) == 0 && j.Ended == "" {
			result.err = cmp.Or(result.err, l.forgetIfEmpty(ctx, j))
		}
	}
	if err == nil {
		l.keepAskers(key, tried, unfinished)
	}
	for _, j := range all {
		end, at := j.Coming(j.facts)
		for _, date := range []time.Time{at, j.ExpiresAt} {
			if date.After(j.facts.Now) {
				result.deadline = earlier(result.deadline, date)
			}
		}
		if end != "" && slices.ContainsFunc(l.holdings(key), j.SamePlace) && (result.coming == "" || at.Before(result.at)) {
			result.coming, result.at = end, at
		}
	}
	return result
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
	for _, h := range before {
		if j := l.judge(ctx, judged{Holding: h, key: key, object: object}, presence); j.Bound(j.facts) {
			all, after = append(all, j), append(after, j.Holding)
		}
	}
	err := l.env.Tenure.Swap(ctx, l.recordOf(key), before, after)
	if failure.Raced(err) {
		return nil, err
	}
	return all, err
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
	all, object := l.holdings(key), l.storage.New()
	err := l.env.Scope.Get(key, object)
	running := all.Own().Without(func(h tenure.Holding) bool { return h.Ended != "" })
	expired := func(h tenure.Holding) bool { return !h.ExpiresAt.IsZero() && !time.Now().Before(h.ExpiresAt) }
	if err != nil && len(all.Own()) > 0 || err == nil && len(running) > 0 && (slices.ContainsFunc(running, expired) || lifetimeOf(l.storage.View(object)).Over()) {
		live := l.storage.New()
		if liveErr := l.env.API.Get(ctx, key, live); !apierrors.IsForbidden(liveErr) {
			object, err = live, liveErr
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
	if j.unbound != nil {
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
