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
	// What the object owns is where it is pinned, whatever its spec names by now.
	request := l.request(pass.Object)
	err := l.bind(ctx, pass, request.Pinned())
	if err != nil && l.bind(ctx, pass, request) == nil {
		err = nil
	}

	if pass.Backend != nil && pass.Backend.Mode() != corev1alpha1.ModeEnforce {
		return pass.suspended("the deletion is held back"), nil
	}
	if decided, verdict, err := l.cleanUpByRule(ctx, pass); decided {
		return verdict, err
	}
	switch pass.Mode = l.modeOfDeletion(ctx, pass); pass.Mode {
	case corev1alpha1.ModeSuspend:
		return pass.suspended("the deletion is held back"), nil
	case corev1alpha1.ModeObserve:
		return synced, l.leave(ctx, pass, "its mode is "+string(pass.Object.SyncSpec().Mode))
	case corev1alpha1.ModeEnforce:
	}
	pass.unbraked = l.config.AwaitsRevocation != nil && l.config.AwaitsRevocation(ctx, pass)
	if verdict, err := l.release(ctx, pass); err != nil {
		return verdict, l.deletionWaits(err)
	} else if !verdict.Ready() {
		return verdict, nil
	}
	switch {
	case !l.kind.NeedsFinalizer(pass) && l.retains(pass):
		return synced, l.leave(ctx, pass, "it retains that")
	case !l.kind.NeedsFinalizer(pass):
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

func (l *Loop[O, P]) deletionWaits(err error) error {
	return fmt.Errorf("the deletion is waiting (%s to leave things as they are): %w", l.storage.HowToRetain, err)
}

// release applies the plan of Config.Release.
func (l *Loop[O, P]) release(ctx context.Context, pass *Pass[O]) (status.Verdict, error) {
	if l.config.Release == nil || l.retains(pass) {
		return synced, nil
	}
	plan, err := l.config.Release(ctx, pass)
	if err != nil {
		return status.Verdict{}, err
	}
	return pass.apply(ctx, plan)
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
	task, err := l.kind.Teardown(ctx, pass)
	if err != nil || task == nil {
		return synced, err
	}
	plan, err := l.plan(ctx, pass, task)
	if err != nil {
		return status.Verdict{}, err
	}
	if plan.Report != nil {
		defer plan.Report()
	}
	pass.leaves = plan.Leaves
	return pass.apply(ctx, plan)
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
