package loop

import (
	"context"
	"fmt"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// apply applies as much of a plan as is not held, and keeps its steps for the pass's events.
func (p *Pass[O]) apply(ctx context.Context, plan Plan) (status.Verdict, error) {
	plan, held, err := p.brake(ctx, plan)
	if err != nil {
		return status.Verdict{}, err
	}
	p.steps = append(p.steps, plan.Steps...)
	p.audit(plan.Steps)
	switch left, err := plan.Apply(ctx); {
	case left > 0:
		return status.Verdict{Reason: corev1alpha1.ReasonDrifted, Reconciling: true, Message: fmt.Sprintf("%d changes are still to be made", left)}, nil
	case err == nil && len(held) > 0:
		return p.heldBack(held), nil
	default:
		return synced, err
	}
}

// applied returns the steps that have changed something in this pass.
func (p *Pass[O]) applied() []*Step {
	return slices.DeleteFunc(slices.Clone(p.steps), func(step *Step) bool { return !step.changed() })
}

func (s *Step) changed() bool { return s.tried && s.err == nil && !s.Quiet && !s.RecordedElsewhere }

// failures reads as a count and a sample, however many there are. The first gives the reason.
type failures []error

func (f failures) Unwrap() error { return f[0] }

func (f failures) Error() string {
	if len(f) == 1 {
		return f[0].Error()
	}
	messages := make([]string, len(f))
	for i, err := range f {
		messages[i] = err.Error()
	}
	return fmt.Sprintf("%d failures: %s", len(f), text.Sample(messages, "; "))
}
