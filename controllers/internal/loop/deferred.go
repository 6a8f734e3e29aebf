package loop

import (
	"cmp"
	"context"
	"fmt"
)

// DeferFailure lets a plan go on if one of these steps fails, even in an outage. Such a step is
// then Done, but no change. The result is the Do of a later step, which fails in place of the first.
func DeferFailure(steps []*Step) func(context.Context) error {
	var first error
	for _, step := range steps {
		do := step.Do
		step.Do = func(ctx context.Context) error {
			if err := do(ctx); err != nil {
				first = cmp.Or(first, fmt.Errorf("could not %s: %w", step.Text, err))
				return ErrUnchanged
			}
			return nil
		}
	}
	return func(context.Context) error { return first }
}
