package loop

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// planSync plans towards what the object asks for.
func (l *Loop[O, P]) planSync(ctx context.Context, pass *Pass[O]) (Plan, error) {
	task, err := l.authorize(ctx, pass)
	if err != nil {
		return Plan{}, err
	}
	pass.OnRecord = l.holdings(client.ObjectKeyFromObject(pass.Object))
	return l.plan(ctx, pass, task)
}

// authorize returns the task, if the grants allow it. `credkeel validate` stops here.
func (l *Loop[O, P]) authorize(ctx context.Context, pass *Pass[O]) (Task[P], error) {
	task, err := l.kind.Sync(ctx, pass)
	if err != nil {
		// An object that cannot be synced must not stand in the way of others in a preview.
		pass.claims = nil
		return nil, err
	}
	if pass.Backend == nil {
		return task, nil
	}
	return task, task.Authorize(pass.Backend.Grants)
}

// plan is the pipeline that a sync, a deletion, a take-over and `credkeel plan` all run. It
// writes nothing to the backend.
func (l *Loop[O, P]) plan(ctx context.Context, pass *Pass[O], task Observer[P]) (_ Plan, err error) {
	var provider P
	if _, offline := task.(Offline); !offline {
		if provider, err = l.connect(ctx, pass); err != nil {
			return Plan{}, err
		}
	}
	plan, err := l.planFromSharedOrLiveRead(pass, func(read Read) (Plan, error) {
		read.Coming = pass.coming
		seen, asOf, err := task.Observe(ctx, provider, read)
		if pass.asOf = asOf; err != nil {
			return Plan{}, err
		}
		return seen.Plan(time.Now())
	})
	for _, warning := range plan.Warnings {
		pass.Warn(warning.Reason, warning.Message)
	}
	pass.WakeAt(plan.WakeAt)
	if plan.UnmetInKubernetes {
		pass.WakeAt(time.Now().Add(pass.nextIn(synced, 0)))
	}
	return plan, err
}

// connect returns the Backend's client, once it is known to lead to where the object's things are.
func (l *Loop[O, P]) connect(ctx context.Context, pass *Pass[O]) (provider P, err error) {
	if pass.Backend == nil {
		return provider, nil
	}
	live, err := pass.Backend.Client(ctx)
	if err != nil {
		return provider, err
	}
	if !l.config.StaysWithSystem {
		return live.(P), nil
	}
	identity, err := pass.Backend.Identity(ctx)
	if err != nil {
		return provider, err
	}
	if old := pass.Object.SyncStatus().Backend; pass.moving() && old.System != identity {
		return provider, failure.New(corev1alpha1.ReasonInvalidSpec,
			"%s leads to another broker or account than %s backend %q, where this object's things are; point it back, or delete and re-create the object",
			pass.Backend, old.Scope, old.Name)
	}
	pass.pin(identity)
	return live.(P), nil
}

// planFromSharedOrLiveRead chooses how to read. A drift check first tries a read that objects share.
// If that shows a change to make to a backend, or a failure that an old answer might explain, it reads again.
func (l *Loop[O, P]) planFromSharedOrLiveRead(pass *Pass[O], plan func(Read) (Plan, error)) (Plan, error) {
	live := Read{Lock: true}
	if pass.Forced || pass.Object.GetDeletionTimestamp() != nil || l.config.ActsOnLiveReads && !pass.settled {
		return plan(live)
	}

	started := time.Now()
	shared, err := plan(Read{MaxAge: sharedReadAge(pass.interval)})
	switch {
	case failure.Interrupted(err), failure.Reason(err) == corev1alpha1.ReasonBackendRejected:
		return shared, err
	case err == nil && (shared.Unmet == nil || shared.UnmetInKubernetes) && (len(shared.Steps) == 0 || !l.config.ActsOnLiveReads):
		return shared, nil
	case l.config.ActsOnLiveReads:
		return plan(live)
	case pass.asOf.After(started):
		return shared, err
	case pass.failures > 0:
		// Objects that keep failing on one path still share their reads.
		return plan(Read{MaxAge: time.Second})
	default:
		return plan(live)
	}
}
