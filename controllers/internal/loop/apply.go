package loop

import (
	"context"
	"errors"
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

// apply makes a plan's changes in order.
func (l *Loop[O, P]) apply(ctx context.Context, pass *Pass[O], task Task[P], provider P, plan Plan) (status.Verdict, error) {
	var failed failures
	deadline := time.Now().Add(applySlice)
	for i, step := range plan.Steps {
		if step.Last && len(failed) > 0 {
			continue
		}
		// Only a slice that got somewhere may end, or failing steps would starve the later ones for ever.
		if !step.Last && !step.Quiet && len(pass.applied) > 0 && time.Now().After(deadline) {
			return status.Verdict{
				Reason: corev1alpha1.ReasonDrifted, Reconciling: true,
				Message: fmt.Sprintf("%d changes are still to be made", len(plan.Steps)-i),
			}, nil
		}
		err := task.Apply(ctx, provider, step.Change)
		if err == nil && !step.Quiet {
			pass.applied = append(pass.applied, step)
		}
		if err == nil || errors.Is(err, ErrSkipped) {
			continue
		}
		err = fmt.Errorf("could not %s: %w", step.Change, err)
		if !step.Independent || failure.Interrupted(err) {
			failed = slices.Insert(failed, 0, err)
			break
		}
		failed = append(failed, err)
	}
	if plan.Unmet != nil {
		failed = append(failed, plan.Unmet)
	}
	if len(failed) > 0 {
		return status.Verdict{}, failed
	}
	return synced, nil
}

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
