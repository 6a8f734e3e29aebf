package loop

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// finalize cleans up after a deleted object, and then lets it go.
func (l *Loop[O, P]) finalize(ctx context.Context, pass *Pass[O]) (status.Verdict, error) {
	request := l.request(pass.Object)
	err := l.bindDeleted(ctx, pass)
	if pass.Backend != nil && pass.Backend.Mode() != corev1alpha1.ModeEnforce {
		return pass.suspended("the deletion is held back"), nil
	}
	if decided, verdict, err := l.cleanUpByRule(ctx, pass); decided {
		return verdict, err
	}
	disposal := l.disposalOf(ctx, pass)
	switch disposal {
	case suspended:
		return pass.suspended("the deletion is held back"), nil
	case observed:
		return synced, l.leave(ctx, pass, "its mode is "+string(pass.Object.SyncSpec().Mode))
	case retained:
		return synced, l.leave(ctx, pass, "it retains that")
	case collected, tornDown:
	}
	pass.unbraked = l.revocationWaits(ctx, pass)
	if verdict, err := l.release(ctx, pass); err != nil {
		return verdict, l.deletionWaits(err)
	} else if !verdict.Ready() {
		return verdict, nil
	}
	if disposal == collected {
		return synced, pass.setFinalizer(ctx, false)
	}

	if l.config.TearsDownInKubernetes {
		pass.Backend, err = nil, nil
	}
	verdict := synced
	if err == nil {
		verdict, err = l.teardown(ctx, pass)
	}
	hopeless := backend.Gone(err) && l.env.Scope.Terminating(ctx, pass.Object.GetNamespace())
	if last := l.env.Backends.Last(request.Pinned()); hopeless && last != nil && last.Mode() == corev1alpha1.ModeEnforce {
		pass.use(last)
		verdict, err = l.teardown(ctx, pass)
	}

	switch {
	case err == nil && verdict.Ready():
		if err = pass.setFinalizer(ctx, false); err == nil && len(pass.leaves) > 0 {
			l.leftBehind(pass.stored, text.Sample(pass.leaves, ", "), "it retains that")
		}
		return verdict, err
	case err == nil, failure.Raced(err), ctx.Err() != nil:
		return verdict, err
	case hopeless && failure.Reason(err) != corev1alpha1.ReasonDrifted, l.retains(pass):
		// Drifted is no failure: the clean-up is under way, and would be left half done.
		return synced, l.giveUp(ctx, pass, err)
	default:
		return verdict, l.deletionWaits(err)
	}
}

// bindDeleted binds an object to where its things are: where it is pinned, whatever its spec names by now.
func (l *Loop[O, P]) bindDeleted(ctx context.Context, pass *Pass[O]) error {
	request := l.request(pass.Object)
	err := l.bind(ctx, pass, request.Pinned())
	if err != nil && l.bind(ctx, pass, request) == nil {
		return nil
	}
	return err
}

// disposal is what a deleted object's own settings come to.
type disposal int

const (
	suspended disposal = iota
	// An object that is observed or retained leaves everything as it is.
	observed
	retained
	// One that is collected needs only Config.Release, and Kubernetes does the rest.
	collected
	tornDown
)

func (l *Loop[O, P]) disposalOf(ctx context.Context, pass *Pass[O]) disposal {
	switch pass.Mode = l.modeOfDeletion(ctx, pass); {
	case pass.Mode == corev1alpha1.ModeSuspend:
		return suspended
	case pass.Mode == corev1alpha1.ModeObserve:
		return observed
	case l.kind.NeedsFinalizer(pass):
		return tornDown
	case l.retains(pass):
		return retained
	default:
		return collected
	}
}

func (l *Loop[O, P]) deletionWaits(err error) error {
	return fmt.Errorf("the deletion is waiting (%s to leave things as they are): %w", l.storage.HowToRetain, err)
}

// release applies the plan of Config.Release.
func (l *Loop[O, P]) release(ctx context.Context, pass *Pass[O]) (status.Verdict, error) {
	plan, err := l.planRelease(ctx, pass)
	if err != nil || len(plan.Steps) == 0 {
		return synced, err
	}
	return pass.apply(ctx, plan)
}

func (l *Loop[O, P]) planRelease(ctx context.Context, pass *Pass[O]) (Plan, error) {
	if l.config.Release == nil || l.retains(pass) {
		return Plan{}, nil
	}
	return l.config.Release(ctx, pass)
}

func (l *Loop[O, P]) retains(pass *Pass[O]) bool {
	policy := pass.Object.SyncSpec().DeletionPolicy
	return policy == corev1alpha1.DeletionPolicyRetain || policy == "" && l.config.RetainsByDefault
}

// teardown applies the plan towards nothing.
func (l *Loop[O, P]) teardown(ctx context.Context, pass *Pass[O]) (status.Verdict, error) {
	if err := l.takeOver(ctx, pass); err != nil {
		return status.Verdict{}, err
	}
	plan, err := l.planTeardown(ctx, pass)
	if err != nil {
		return status.Verdict{}, err
	}
	if plan.Report != nil {
		defer plan.Report()
	}
	pass.leaves = plan.Leaves
	return pass.apply(ctx, plan)
}

func (l *Loop[O, P]) planTeardown(ctx context.Context, pass *Pass[O]) (Plan, error) {
	task, err := l.kind.Teardown(ctx, pass)
	if err != nil || task == nil {
		return Plan{}, err
	}
	return l.plan(ctx, pass, task)
}

// abandon lets the object go and leaves the backend as it is.
func (l *Loop[O, P]) abandon(ctx context.Context, pass *Pass[O]) error {
	if err := l.kind.Abandon(ctx, pass); err != nil {
		return fmt.Errorf("the deletion is waiting, or Kubernetes would collect what is to be kept: %w", err)
	}
	return pass.setFinalizer(ctx, false)
}

// leave is abandon for an object that asks for that.
func (l *Loop[O, P]) leave(ctx context.Context, pass *Pass[O], why string) error {
	err := l.abandon(ctx, pass)
	if err == nil {
		l.leftBehind(pass.stored, "what it owned", why)
	}
	return err
}

// giveUp is abandon for an object that should have been cleaned up after.
func (l *Loop[O, P]) giveUp(ctx context.Context, pass *Pass[O], cause error) error {
	if err := l.abandon(ctx, pass); err != nil {
		return err
	}
	l.env.Metrics.Abandoned.WithLabelValues(l.gvk.Kind).Inc()
	pass.Event(corev1.EventTypeWarning, "Abandoned", "released without cleaning up, so what it owned is left in the backend: "+cause.Error())
	return nil
}
