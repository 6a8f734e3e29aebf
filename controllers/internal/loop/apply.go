package loop

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// applySlice is how long one reconcile applies steps. A longer plan then reports its
// progress, lets others have the worker, and is drawn up again.
const applySlice = 30 * time.Second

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

// Apply runs the steps in order. It returns their failures and what is unmet, or else how many
// steps were left when applySlice had passed.
func (p Plan) Apply(ctx context.Context) (left int, err error) {
	var failed failures
	deadline, progressed := time.Now().Add(applySlice), false
	for i, step := range p.Steps {
		if !step.mayRun(len(failed) > 0) {
			continue
		}
		// Only a slice that got somewhere may end, or failing steps would starve the later ones for ever.
		// Bookkeeping and the steps that wind a plan up are not worth another pass.
		if !step.SkipAfterFailure && !step.Quiet && progressed && time.Now().After(deadline) {
			return len(p.Steps) - i, nil
		}
		step.err = step.Do(ctx)
		step.tried = true
		if step.Done() {
			progressed = progressed || step.changed()
			continue
		}
		err := fmt.Errorf("could not %s: %w", step.Text, step.err)
		if !step.Independent || failure.Interrupted(err) {
			failed = slices.Insert(failed, 0, err)
			break
		}
		failed = append(failed, err)
	}
	if p.Unmet != nil {
		failed = append(failed, p.Unmet)
	}
	if len(failed) > 0 {
		return 0, failed
	}
	return 0, nil
}

// applied returns the steps that have changed something in this pass.
func (p *Pass[O]) applied() []*Step {
	return slices.DeleteFunc(slices.Clone(p.steps), func(step *Step) bool { return !step.changed() })
}

func (s *Step) mayRun(afterFailure bool) bool {
	undone := func(needed *Step) bool { return !needed.Done() }
	return (!s.SkipAfterFailure || !afterFailure) && !slices.ContainsFunc(s.Needs, undone) && (s.If == nil || s.If())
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
