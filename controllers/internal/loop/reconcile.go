package loop

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/metrics"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/providers"
)

const (
	passTimeout = 3 * time.Minute
	// A lost race is retried quietly this many times in a row before status mentions it.
	quietRaces = 5
	// A failure that needs someone to act is looked at again within this time, or the refresh interval.
	stalledRetry = 5 * time.Minute
)

// reconcile runs one pass over one object, reports how it ended, and times the next.
func (l *Loop[O, P]) reconcile(ctx context.Context, key queue.Key) {
	defer func(started time.Time) {
		l.env.Metrics.ReconcileDuration.WithLabelValues(l.gvk.Kind).Observe(time.Since(started).Seconds())
	}(time.Now())

	l.working.Store(key, nil)
	defer l.working.Delete(key)
	pass, err := l.begin(ctx, key)
	if err != nil {
		l.queue.AddAfter(key, time.Second)
		return
	}
	if pass == nil {
		l.forget(key)
		return
	}
	defer pass.end()

	interest := new(providers.Interest)
	verdict, err := l.attempt(providers.WithInterest(ctx, interest), pass)
	// What this pass has not read again, as when it is denied, is no longer read ahead of time.
	pass.interest.Withdraw()
	pass.interest = interest
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		verdict = status.Failed(err)
	}
	l.announceChanges(pass)
	if pass.released() {
		return
	}
	pass.announceWarnings(err != nil)
	if err == nil && !verdict.Reconciling && pass.Mode != corev1alpha1.ModeSuspend {
		pass.punctuality = pass.checked(pass.asOf, time.Now(), pass.interval)
	} else {
		pass.punctuality = punctuality{}
	}
	if !failure.Raced(err) || pass.failures >= quietRaces {
		if unreported := l.report(ctx, pass, verdict); unreported != nil {
			verdict, err = status.Verdict{Reconciling: true}, unreported
		}
	}

	if pass.failures++; err == nil {
		pass.failures = 0
	}
	l.remember(key, pass.memory)
	l.queue.AddAfter(key, pass.nextIn(verdict, pass.failures))
}

// begin returns a pass over the object, or nil if there is nothing to do for it any more.
func (l *Loop[O, P]) begin(ctx context.Context, key queue.Key) (*Pass[O], error) {
	object, memory := l.storage.New(), l.recall(key)
	err := l.env.Scope.Get(key, object)
	if err == nil && !l.env.Scope.ReadableFor(l.gvk, key.Namespace) {
		// At the start that is a moment, and to try again later would make routine work of a new object.
		if l.env.Scope.Await(ctx, key.Namespace); !l.env.Scope.ReadableFor(l.gvk, key.Namespace) {
			return nil, errors.New("the namespace's other objects are still being read")
		}
	}
	// The cache may lag behind the loop's own last write.
	if order, _ := resourceversion.CompareResourceVersion(object.GetResourceVersion(), memory.written); err == nil && order < 0 {
		object = l.storage.New()
		err = l.env.API.Get(ctx, key, object)
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	if apierrors.IsNotFound(err) || errors.Is(err, scope.ErrUnreadable) || err == nil && l.storage.released(object) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return newPass(l.env, l.gvk, l.storage, l.waiter(key), object, memory), nil
}

func (l *Loop[O, P]) waiter(key queue.Key) queue.Waiter {
	return queue.Waiter{Queue: l.queue, Key: key}
}

func (l *Loop[O, P]) forget(key queue.Key) {
	l.recall(key).interest.Withdraw()
	l.remember(key, memory{})
	l.dismiss(l.waiter(key))
	l.env.Backends.Brake().Forget(askerOf(l.gvk.Kind, key))
	l.env.Metrics.ForgetObject(l.gvk.Kind, key)
}

// dismiss drops all that would wake a waiter.
func (l *Loop[O, P]) dismiss(waiter queue.Waiter) {
	l.env.Secrets.Forget(waiter)
	for _, tell := range l.env.OnGone {
		tell(waiter)
	}
}

func (l *Loop[O, P]) attempt(ctx context.Context, pass *Pass[O]) (verdict status.Verdict, err error) {
	defer failure.Contain(pass.log, &err)
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	if pass.Object.GetDeletionTimestamp() != nil {
		return l.finalize(ctx, pass)
	}
	verdict, err = l.sync(ctx, pass)
	return l.accountForEnd(ctx, pass, verdict, err)
}

func (l *Loop[O, P]) report(ctx context.Context, pass *Pass[O], verdict status.Verdict) error {
	readiness := metrics.Readiness{Reason: verdict.Reason, Ready: verdict.Ready(), Backend: l.backendLabel(pass), Late: pass.late()}
	if readiness.Revoking = !verdict.Ready() && l.revocationWaits(ctx, pass); readiness.Revoking {
		verdict.Message = "a revocation is waiting: " + verdict.Message
	}
	news := verdict.Record(pass.Object, &pass.Object.SyncStatus().Status)
	if l.config.Deadlines != nil {
		readiness.Due, readiness.Expiry = l.config.Deadlines(pass.Object)
	}
	l.env.Metrics.SetObject(l.gvk.Kind, client.ObjectKeyFromObject(pass.Object), readiness)
	if err := pass.Checkpoint(ctx); err != nil {
		if !failure.Raced(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			pass.log.Error(err, "Writing status failed")
		}
		return err
	}
	// The event for the changes already tells of a success, or of progress.
	if news && (len(pass.applied()) == 0 || !verdict.Ready() && verdict.Reason != corev1alpha1.ReasonDrifted) {
		pass.Event(verdict.EventType(), verdict.Reason, verdict.Message)
	}
	return nil
}

// revocationWaits is Config.AwaitsRevocation for any kind.
func (l *Loop[O, P]) revocationWaits(ctx context.Context, pass *Pass[O]) bool {
	return l.config.AwaitsRevocation != nil && l.config.AwaitsRevocation(ctx, pass)
}

// backendLabel also names a Backend that is gone, if the object had it and still asks for it.
func (l *Loop[O, P]) backendLabel(pass *Pass[O]) string {
	if pass.Backend != nil {
		return pass.Backend.Label()
	}
	return l.env.Backends.PinnedLabel(l.request(pass.Object))
}

// A drift check falls due between 85% and 95% of the interval after the read that the last one
// rested on, and accepts no read older than 80%. So objects that share a read stay in step, the
// first of them takes the next one, and a change is seen within one interval.
func sharedReadAge(interval time.Duration) time.Duration { return interval / 100 * 80 }

// nextIn returns the time until the object's next pass, if nothing wakes it.
func (p *Pass[O]) nextIn(verdict status.Verdict, failures int) time.Duration {
	next := time.Duration(float64(p.interval) * (0.85 + 0.1*rand.Float64()))
	switch {
	case failures > 0 && verdict.Reconciling:
		next = min(next, failure.Backoff(failures))
	case failures > 0:
		next = min(next, stalledRetry)
	case verdict.Reconciling:
		return 0
	case !p.asOf.IsZero():
		next = max(next-time.Since(p.asOf), p.interval/20)
	}
	if !p.wakeAt.IsZero() {
		next = min(next, max(time.Until(p.wakeAt), 10*time.Millisecond))
	}
	return next
}
