package loop

import (
	"cmp"
	"context"
	"fmt"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

var synced = status.Verdict{Reason: corev1alpha1.ReasonSynced, Message: "everything is as declared"}

// sync makes the backend equal to an object that is not being deleted.
func (l *Loop[O, P]) sync(ctx context.Context, pass *Pass[O]) (status.Verdict, error) {
	bindErr := l.bind(ctx, pass, l.request(pass.Object))
	if err := l.protectSecrets(ctx, pass); err != nil {
		return status.Verdict{}, err
	}
	if err := pass.checkExpiry(); err != nil {
		return status.Verdict{}, err
	}
	if pass.Mode == corev1alpha1.ModeSuspend {
		return pass.suspended("nothing is checked or changed"), nil
	}
	if bindErr != nil {
		return status.Verdict{}, bindErr
	}

	plan, err := l.planSync(ctx, pass)
	if pass.request.Any {
		pass.Object.SyncStatus().Grant = pass.request.Conditions()
	}
	if err != nil {
		return status.Verdict{}, err
	}
	if plan.Report != nil {
		defer plan.Report()
	}
	if pass.Mode == corev1alpha1.ModeObserve {
		return plan.unapplied()
	}
	if err := pass.setFinalizer(ctx, l.kind.NeedsFinalizer(pass)); err != nil {
		return status.Verdict{}, err
	}
	recordSynced, err := l.admit(ctx, pass)
	if err != nil {
		return status.Verdict{}, err
	}
	verdict, err := pass.apply(ctx, plan)
	if err == nil && verdict.Ready() {
		err = recordSynced()
	}
	return verdict, err
}

// bind resolves the Backend and the mode. It pins the object, unless that would be a move,
// which connect must approve.
func (l *Loop[O, P]) bind(ctx context.Context, pass *Pass[O], request backend.Request) error {
	if l.needsNoBackend(pass.Object) {
		pass.Object.SyncStatus().Backend = nil
		return nil
	}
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

func (l *Loop[O, P]) needsNoBackend(object O) bool {
	return l.config.NeedsNoBackend != nil && l.config.NeedsNoBackend(object)
}

// protectSecrets keeps Kubernetes from collecting the Secrets of an object that must change
// nothing or must retain them, even if the object cannot be synced.
func (l *Loop[O, P]) protectSecrets(ctx context.Context, pass *Pass[O]) error {
	switch {
	case !l.config.LeavesSecretsToKubernetes:
	case pass.Mode != corev1alpha1.ModeEnforce:
		return pass.setFinalizer(ctx, l.kind.NeedsFinalizer(pass))
	case l.retains(pass):
		if err := l.kind.Abandon(ctx, pass); err != nil {
			// Until the owner references are gone, a deletion has to wait.
			return cmp.Or(pass.setFinalizer(ctx, true), err)
		}
	}
	return nil
}

// unapplied is the verdict on a plan in mode Observe.
func (p Plan) unapplied() (status.Verdict, error) {
	changes := p.Changes()
	if len(changes) == 0 {
		return synced, p.Unmet
	}
	message := "mode Enforce would " + text.Sample(changes, "; ")
	if p.Unmet != nil {
		message = fmt.Sprintf("%s; but %v", message, p.Unmet)
	}
	return status.Verdict{Reason: corev1alpha1.ReasonDrifted, Message: message}, nil
}
