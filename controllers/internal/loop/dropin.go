package loop

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers"
)

// DropIn serves another operator's kind through the Kind for O.
type DropIn[O corev1alpha1.Object, P providers.Client] struct {
	Storage[O]
	// Wrap adds what that operator does differently.
	Wrap func(Kind[O, P]) Kind[O, P]
	// BeforeTeardown, if set, reports whether a deleted object has things that are still marked
	// as that operator's. A teardown touches only what Credkeel owns, so they are taken over first.
	BeforeTeardown func(ctx context.Context, pass *Pass[O]) (takeOver bool, err error)
}

// DropIn reports whether the object is of another operator's kind.
func (p *Pass[O]) DropIn() bool {
	_, own := p.stored.(O)
	return !own
}

// takeOver applies as much of a deleted object's sync as settles ownership: the steps that all
// others depend on. What cannot be taken over is left, with a warning.
func (l *Loop[O, P]) takeOver(ctx context.Context, pass *Pass[O]) error {
	if l.dropIn == nil || l.dropIn.BeforeTeardown == nil {
		return nil
	}
	if needed, err := l.dropIn.BeforeTeardown(ctx, pass); !needed || err != nil {
		return err
	}
	plan, err := l.planSync(ctx, pass)
	if err == nil {
		if i := slices.IndexFunc(plan.Steps, func(step *Step) bool { return step.Independent }); i >= 0 {
			plan.Steps = plan.Steps[:i]
		}
		pass.audit(plan.Steps)
		var left int
		if left, err = (Plan{Steps: plan.Steps}).Apply(ctx); left > 0 {
			return failure.ErrRaced
		}
	}
	switch failure.Reason(err) {
	case corev1alpha1.ReasonConflict, corev1alpha1.ReasonDenied, corev1alpha1.ReasonInvalidSpec, corev1alpha1.ReasonNotFound:
		pass.Event(corev1.EventTypeWarning, "Abandoned", "what could not be taken over is left in the backend: "+err.Error())
		return nil
	default:
		return err
	}
}
