package user

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/broker"
)

// disconnectLocked, as status.pendingDisconnect, is the close that a lockout still owes.
const disconnectLocked = "locked"

// lockout stands in front of a task that is to retire a password. If something stops that task,
// it takes the password from the object's users and closes their connections. Like a teardown it
// only takes away, and so needs nothing but the ownership tag. The request stays open, and the
// task carries it out once it can.
type lockout struct {
	pass  *pass
	owner ownership
	// task is nil if there could be none.
	task *task
	// refusal stops the task before it reads the broker. cause is that, or what the last look found.
	refusal, cause error
	users          map[string]broker.User
	steps          []step
}

// blocks reports whether an error lasts until someone acts, and leaves the broker within reach.
func blocks(err error) bool {
	return err != nil && !failure.Interrupted(err) && failure.Reason(err) != corev1alpha1.ReasonBackendRejected
}

func (l *lockout) Authorize(grants grant.Set) error {
	if l.refusal == nil {
		l.refusal = l.task.Authorize(grants)
	}
	return nil
}

func (l *lockout) Observe(ctx context.Context, provider broker.Provider, _ time.Duration) (asOf time.Time, err error) {
	if l.cause = l.refusal; l.cause == nil {
		if _, l.cause = l.task.Observe(ctx, provider, 0); l.cause != nil && !blocks(l.cause) {
			return asOf, l.cause
		}
	}
	state, err := provider.Observe(ctx, broker.Ref{Tags: l.owner.tags(), Relist: l.cause != nil})
	l.users = l.owner.own(state.Users)
	return state.AsOf, err
}

func (l *lockout) Diff() (plan loop.OldPlan, err error) {
	l.steps = l.lockSteps()
	if l.cause == nil {
		if plan, l.cause = l.task.Diff(); l.cause == nil {
			return plan, nil
		}
	}
	plan = loop.OldPlan{Unmet: l.explain(l.cause)}
	for _, s := range l.steps {
		plan.Steps = append(plan.Steps, loop.OldStep{Change: s, Cause: causeLocked})
	}
	return plan, nil
}

// lockSteps has nothing to do for users without a password, so a retry writes nothing.
func (l *lockout) lockSteps() (steps []step) {
	status := &l.pass.Object.Status
	names := slices.Sorted(maps.Keys(l.users))
	for _, name := range names {
		if user := l.users[name]; user.Password != (broker.Password{}) {
			steps = append(steps, step{fmt.Sprintf("lock user %q", shownName(l.pass, name)), func(ctx context.Context, provider broker.Provider) error {
				status.PendingDisconnect = disconnectLocked
				if err := l.pass.Checkpoint(ctx); err != nil {
					return err
				}
				return provider.Apply(ctx, broker.Change{Op: broker.PutUser, User: name, Tags: user.Tags})
			}})
		}
	}
	if len(steps) == 0 && status.PendingDisconnect != disconnectLocked {
		return nil
	}
	return append(steps, step{"close the connections", func(ctx context.Context, provider broker.Provider) error {
		for _, name := range names {
			if err := provider.Apply(ctx, broker.Change{Op: broker.CloseConnections, User: name}); err != nil {
				return err
			}
		}
		status.PendingDisconnect = ""
		return nil
	}})
}

func (l *lockout) explain(cause error) error {
	if len(l.users) == 0 {
		return cause
	}
	return fmt.Errorf("%w; until then, revoke-at leaves the broker user with no password", cause)
}

// Apply also locks the users if the task fails short of the broker, as on a Secret that is refused.
func (l *lockout) Apply(ctx context.Context, provider broker.Provider, change loop.Change) error {
	if l.cause != nil {
		return change.(step).do(ctx, provider)
	}
	cause := l.task.Apply(ctx, provider, change)
	if l.task.progress.stored || !blocks(cause) {
		return cause
	}
	for _, s := range l.steps {
		if err := s.do(ctx, provider); err != nil {
			return fmt.Errorf("%w; nor %s: %w", cause, s, err)
		}
	}
	return l.explain(cause)
}

func (l *lockout) Report() {
	if l.cause == nil {
		l.task.Report()
	}
}
