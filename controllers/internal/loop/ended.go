package loop

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// checkExpiry fails once spec.expiresAt has passed.
func (p *Pass[O]) checkExpiry() error {
	lifetime := LifetimeOf(p.Object)
	if lifetime.Over() {
		return failure.New(corev1alpha1.ReasonExpired, "its access expired at %s; move spec.expiresAt to give it back, or delete the object", stamp(lifetime.ExpiresAt))
	}
	p.WakeAt(lifetime.ExpiresAt)
	return nil
}

// warnOfExpiry is given the date on record, which is not the spec's if that was never granted.
func (p *Pass[O]) warnOfExpiry(date time.Time) {
	for _, notice := range []struct {
		ahead time.Duration
		words string
	}{{15 * time.Minute, "15 minutes"}, {24 * time.Hour, "a day"}} {
		if from := date.Add(-notice.ahead); time.Now().Before(from) {
			p.WakeAt(from)
			continue
		}
		p.Warn("Expiring", fmt.Sprintf("its access expires at %s, in less than %s; move spec.expiresAt to keep it", stamp(date), notice.words))
		return
	}
}

// accountForEnd follows a sync. It ends what is due, and returns the sync's outcome with what
// there is to say about that.
func (l *Loop[O, P]) accountForEnd(ctx context.Context, pass *Pass[O], verdict status.Verdict, err error) (status.Verdict, error) {
	if l.ender == nil {
		return verdict, err
	}
	expired := err != nil && failure.Reason(err) == corev1alpha1.ReasonExpired
	if !pass.admitted && !failure.Interrupted(err) {
		if late := l.recordLate(ctx, pass); late != nil && expired {
			return verdict, fmt.Errorf("its access expired, and could not be ended yet: %w", late)
		} else if late != nil && failure.Reason(late) != corev1alpha1.ReasonSuspended {
			pass.WakeAt(time.Now().Add(failure.Backoff(pass.failures + 5)))
		}
	}
	key := client.ObjectKeyFromObject(pass.Object)
	if len(l.holdings(key)) == 0 && !pass.admitted {
		return verdict, err
	}
	result := l.sweepFor(ctx, pass)
	own := l.holdings(key).Own()
	if result.coming == tenure.Expired && len(own) > 0 && result.at.After(time.Now()) {
		pass.warnOfExpiry(result.at)
	}
	ended := slices.IndexFunc(own, func(h tenure.Holding) bool { return h.Ended != "" })
	switch {
	case err == nil && verdict.Ready() && pass.admitted && ended < 0:
		// What may be left to do is about an earlier object of this name.
		return verdict, nil
	case ended >= 0 && pass.admitted:
		// The end came between this pass's steps. The next one starts from there.
		return verdict, failure.ErrRaced
	case result.err != nil && (expired || ended >= 0 || result.coming != "" && !result.at.After(time.Now())):
		return verdict, fmt.Errorf("its access is due to end, and that is waiting: %w", result.err)
	case ended >= 0:
		l.ender.Ended(pass.Object)
		return verdict, describeEnd(own[ended], err, expired)
	case result.coming == "" || len(own) == 0:
		return verdict, err
	}
	pass.WakeAt(result.deadline)
	if result.coming == tenure.Expired && result.at.Equal(LifetimeOf(pass.Object).ExpiresAt) {
		return verdict, err
	}
	coming := fmt.Sprintf("the access that it holds has lost its grant, and is revoked at %s", stamp(result.at))
	if result.coming == tenure.Expired {
		coming = fmt.Sprintf("the access that it holds still expires at %s", stamp(result.at))
	}
	if err != nil {
		return verdict, fmt.Errorf("%s: %w", coming, err)
	}
	verdict.Message = coming + ": " + verdict.Message
	return verdict, nil
}

// sweepFor sweeps the record of a pass's object, if it has one or has just lost it.
func (l *Loop[O, P]) sweepFor(ctx context.Context, pass *Pass[O]) swept {
	key := client.ObjectKeyFromObject(pass.Object)
	if len(l.holdings(key)) == 0 {
		l.env.Metrics.SetAccessEnd(l.gvk.Kind, key, "", time.Time{})
		return swept{}
	}
	pass.unlockAll()
	l.working.Delete(key)
	return l.sweep(ctx, key)
}

// describeEnd words the state of an object whose access has ended. obstacle is why it could not be
// synced, or nil if its mode kept it from that.
func describeEnd(h tenure.Holding, obstacle error, expired bool) error {
	what := "its access has been revoked, because no grant covered it any longer"
	if h.Ended == tenure.Expired {
		what = "its access expired at " + stamp(h.ExpiresAt)
	}
	switch {
	case expired:
		return obstacle
	case obstacle == nil:
		return failure.New(string(h.Ended), "%s; it comes back once a grant covers the object and its mode is Enforce", what)
	case failure.Interrupted(obstacle):
		return obstacle
	default:
		return failure.New(string(h.Ended), "%s: %s", what, obstacle.Error())
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
