package loop

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// sync makes the backend equal to an object that is not being deleted.
func (l *Loop[O, P]) sync(ctx context.Context, pass *Pass[O]) (status.Verdict, error) {
	unbound := l.bind(ctx, pass, l.request(pass.Object))
	if err := l.protectSecrets(ctx, pass); err != nil {
		return status.Verdict{}, err
	}
	if pass.Mode == corev1alpha1.ModeSuspend {
		return pass.parked("nothing is checked or changed"), nil
	}
	if unbound != nil {
		return status.Verdict{}, unbound
	}

	task, err := l.kind.Sync(ctx, pass)
	if err != nil {
		return status.Verdict{}, err
	}
	if err := task.Authorize(pass.Backend.Grants); err != nil {
		return status.Verdict{}, err
	}
	provider, err := l.connect(ctx, pass)
	if err != nil {
		return status.Verdict{}, err
	}
	plan, err := l.plan(ctx, pass, task, provider)
	if err != nil {
		return status.Verdict{}, err
	}
	defer task.Report()

	if pass.Mode == corev1alpha1.ModeObserve {
		return plan.observed()
	}
	if err := pass.setFinalizer(ctx, l.kind.NeedsFinalizer(pass)); err != nil {
		return status.Verdict{}, err
	}
	return l.apply(ctx, pass, task, provider, plan)
}

// bind resolves the Backend and the mode. It pins the object, unless that would be a move,
// which connect must approve.
func (l *Loop[O, P]) bind(ctx context.Context, pass *Pass[O], request backend.Request) error {
	binding, err := l.env.Backends.Resolve(ctx, request)
	if err != nil {
		return err
	}
	pass.use(binding)
	if !pass.moving() {
		pass.pin("")
	}
	return nil
}

// protectSecrets is for kinds whose Secrets are simply collected with their owner. It holds
// that off while the object must change nothing or must retain, even if it cannot be synced.
func (l *Loop[O, P]) protectSecrets(ctx context.Context, pass *Pass[O]) error {
	switch {
	case l.config.WritesBackend:
		return nil
	case pass.Mode != corev1alpha1.ModeEnforce:
		return pass.setFinalizer(ctx, l.kind.NeedsFinalizer(pass))
	case pass.retains():
		err := l.kind.Abandon(ctx, pass)
		if err != nil {
			// Until the owner references are gone, a deletion has to wait.
			return cmp.Or(pass.setFinalizer(ctx, true), err)
		}
		return nil
	default:
		return nil
	}
}

// connect returns the Backend's client, once it is known to lead to where the object's things are.
func (l *Loop[O, P]) connect(ctx context.Context, pass *Pass[O]) (provider P, err error) {
	live, err := pass.Backend.Client(ctx)
	if err != nil {
		return provider, err
	}
	if !l.config.WritesBackend {
		return live.(P), nil
	}
	identity, err := pass.Backend.Identity(ctx)
	if err != nil {
		return provider, err
	}
	if old := pass.Object.SyncStatus().Backend; pass.moving() && old.System != identity {
		return provider, failure.New(corev1alpha1.ReasonInvalidSpec,
			"%s leads to another broker or account than %s backend %q, where this object's things are; point spec.backendRef back, or delete and re-create the object",
			pass.Backend, old.Scope, old.Name)
	}
	pass.pin(identity)
	return live.(P), nil
}

// plan observes and diffs. Shared reads are tried first where they may be, but they only ever
// settle that all is well: a failure, or a change to a backend, rests on a second, fresh look.
func (l *Loop[O, P]) plan(ctx context.Context, pass *Pass[O], task Task[P], provider P) (Plan, error) {
	look := func(maxAge time.Duration) (Plan, error) {
		asOf, err := task.Observe(ctx, provider, maxAge)
		if pass.asOf = asOf; err != nil {
			return Plan{}, err
		}
		return task.Diff()
	}
	if pass.Forced || l.config.WritesBackend && !pass.settled {
		return look(0)
	}

	started := time.Now()
	plan, err := look(sharedReadAge(pass.interval))
	switch {
	case failure.Interrupted(err), failure.Reason(err) == corev1alpha1.ReasonBackendRejected:
		return plan, err
	case err == nil && plan.Unmet == nil && (len(plan.Steps) == 0 || !l.config.WritesBackend):
		return plan, nil
	case l.config.WritesBackend:
		return look(0)
	case pass.asOf.After(started):
		return plan, err
	case pass.failures > 0:
		// Objects that keep failing on one path still share their reads.
		return look(time.Second)
	default:
		return look(0)
	}
}

// observed is the verdict on a plan that is not applied.
func (p Plan) observed() (status.Verdict, error) {
	var changes []string
	for _, step := range p.Steps {
		if !step.Quiet {
			changes = append(changes, step.Change.String())
		}
	}
	if len(changes) == 0 {
		return synced, p.Unmet
	}
	message := "mode Enforce would " + text.Sample(changes, "; ")
	if p.Unmet != nil {
		message = fmt.Sprintf("%s; but %v", message, p.Unmet)
	}
	return status.Verdict{Reason: corev1alpha1.ReasonDrifted, Message: message}, nil
}

var synced = status.Verdict{Reason: corev1alpha1.ReasonSynced, Message: "everything is as declared"}
