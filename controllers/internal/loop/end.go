package loop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// end carries out one end of a holding, and records that. If there is more to do, it returns when.
func (l *Loop[O, P]) end(ctx context.Context, j judged, end tenure.End) (changed bool, again time.Time, _ error) {
	if err := heldBack(j.binding); err != nil && j.Ended == end {
		return false, again, nil
	} else if err != nil {
		return false, again, err
	}
	// To keep access ended is no further removal.
	unbraked := j.Ended == end || l.awaitsRevocation(ctx, j.object)
	pass := l.standIn(j, j.Ended != end)
	defer pass.end()
	pass.asker, pass.unbraked = l.askerFor(j), unbraked
	isDue := func(h tenure.Holding) bool { return h.SamePlace(j.Holding) && slices.Contains(h.Due(j.facts), end) }
	plan, err := l.planEnd(ctx, pass, j, end)
	if err != nil {
		return false, again, err
	}
	// A sync may have given the access back while this pass waited for its names.
	if j.Ended != "" && !slices.ContainsFunc(l.holdings(j.key), isDue) {
		return false, again, nil
	}
	verdict, err := pass.apply(ctx, plan)
	l.announceChanges(pass)
	switch changed = len(pass.applied()) > 0; {
	case err != nil:
		return changed, again, err
	case verdict.Reconciling:
		return changed, time.Now(), nil
	case !verdict.Ready():
		return changed, again, failure.New(verdict.Reason, "%s", verdict.Message)
	case changed && !plan.WakeAt.IsZero():
		return changed, plan.WakeAt, nil
	}
	if j.Ended != end {
		pass.announceWarnings(false)
	}
	return changed, again, l.editRecord(ctx, j.key, func(all tenure.Holdings) tenure.Holdings {
		// A sync may have been admitted meanwhile. Its object is woken, and repairs what this has undone.
		if !slices.ContainsFunc(all, isDue) {
			return all
		}
		return all.End(j.Holding, end).Without(func(h tenure.Holding) bool { return h.SamePlace(j.Holding) && !h.Bound(j.facts) })
	})
}

// holdsAny reports whether there is any access in a holding's place.
func (l *Loop[O, P]) holdsAny(ctx context.Context, j judged, live bool) (bool, error) {
	pass := l.standIn(j, live)
	defer pass.end()
	plan, err := l.planEnd(ctx, pass, j, tenure.Revoked)
	if len(plan.Changes()) > 0 {
		return true, nil
	}
	return false, cmp.Or(err, plan.Unmet)
}

// planEnd plans an end with a pass from standIn.
func (l *Loop[O, P]) planEnd(ctx context.Context, pass *Pass[O], j judged, end tenure.End) (Plan, error) {
	unusable := cmp.Or(j.unbound, l.checkSystem(ctx, j))
	if unusable != nil && !l.config.LeavesSecretsToKubernetes {
		return Plan{}, unusable
	} else if unusable != nil {
		pass.Backend = nil
	}
	observe, cause := l.ender.Teardown, CauseApplied
	if end != tenure.Deleted {
		observe, cause, pass.Ends = l.ender.End, string(end), string(end)
	}
	task, err := observe(ctx, pass)
	if err != nil || task == nil {
		return Plan{}, err
	}
	plan, err := l.plan(ctx, pass, task)
	for _, step := range plan.Steps {
		step.Cause = cause
	}
	if plan.Unmet != nil {
		plan.Unmet = cmp.Or(unusable, plan.Unmet)
	}
	return plan, err
}

// checkSystem fails unless a holding's Backend can be used. Wherever that leads is where the access
// ends, since a broker that was rebuilt from a backup cannot be told from another one.
func (l *Loop[O, P]) checkSystem(ctx context.Context, j judged) error {
	if j.binding == nil {
		return nil
	}
	if _, err := j.binding.Client(ctx); err != nil || !l.config.StaysWithSystem {
		return err
	}
	system, err := j.binding.System(ctx)
	if err == nil && system != j.Backend.System && j.Ended == "" && len(j.Due(j.facts)) > 0 {
		l.env.Log.Info("Warning: the Backend leads to another broker or account than when this access was given, and only that one is looked at",
			"backend", j.binding.Label(), "kind", l.gvk.Kind, "namespace", j.key.Namespace, "name", j.key.Name)
	}
	return err
}

// standIn returns a pass over an object that has nothing of the tenant's making. Its events are
// the real object's, and its status is never written. Unless live, it first tries a shared read.
func (l *Loop[O, P]) standIn(j judged, live bool) *Pass[O] {
	stored := j.object
	if stored == nil {
		stored = l.storage.New()
		stored.SetNamespace(j.key.Namespace)
		stored.SetName(j.key.Name)
	}
	object := l.config.New()
	object.SetNamespace(j.key.Namespace)
	object.SetName(j.key.Name)
	object.SetUID(stored.GetUID())
	object.SetGeneration(stored.GetGeneration())
	object.SyncSpec().DeletionPolicy = corev1alpha1.DeletionPolicyDelete
	if l.config.Principal != nil {
		*l.config.Principal(object) = j.Principal
	}
	storage := Storage[O]{
		View:       func(client.Object) O { return object },
		WithStatus: func(stored client.Object, _ O) client.Object { return stored },
	}
	waiter := queue.Waiter{Queue: l.sweeps, Key: j.key}
	pass := newPass(l.env, l.gvk, storage, waiter, stored, memory{})
	pass.StandsIn, pass.Backend, pass.bound, pass.Forced, pass.settled = true, j.binding, j.binding, live, !live
	if j.Left && j.object != nil && !j.Through(l.storage.View(j.object).SyncStatus().Backend) {
		pass.Superseded = &j.Backend
	}
	pass.Secrets = l.env.Secrets.Begin(waiter, j.key.Namespace, live)
	return pass
}
