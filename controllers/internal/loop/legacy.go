package loop

import (
	"context"
	"fmt"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers"
)

// OldTask is the form of task that Adapt turns into a Task.
type OldTask[P providers.Client] interface {
	Authorize(grants grant.Set) error
	Observe(ctx context.Context, provider P, maxAge time.Duration) (asOf time.Time, err error)
	Diff() (OldPlan, error)
	Apply(ctx context.Context, provider P, change Change) error
	Report()
}

// ErrSkipped is ErrUnchanged.
var ErrSkipped = ErrUnchanged

// Change is one write of an OldTask.
type Change = fmt.Stringer

// OldPlan is the plan of an OldTask.
type OldPlan struct {
	Steps []OldStep
	Unmet error
}

// OldStep is a step of an OldPlan, or else New.
type OldStep struct {
	Change                              Change
	Independent, Last, Quiet, Scheduled bool
	Cause                               string
	New                                 *Step
}

// Add appends changes whose failure stops the plan.
func (p *OldPlan) Add(changes ...Change) {
	for _, change := range changes {
		p.Steps = append(p.Steps, OldStep{Change: change})
	}
}

// AddIndependent appends changes whose failure holds up no other.
func (p *OldPlan) AddIndependent(changes ...Change) {
	for _, change := range changes {
		p.Steps = append(p.Steps, OldStep{Change: change, Independent: true})
	}
}

// Adapt makes a Task of an OldTask.
func Adapt[P providers.Client](task OldTask[P]) Task[P] { return adapted[P]{OldTask: task} }

type adapted[P providers.Client] struct {
	OldTask[P]
	provider P
}

func (a adapted[P]) Observe(ctx context.Context, provider P, read Read) (Observation, time.Time, error) {
	asOf, err := a.OldTask.Observe(ctx, provider, read.MaxAge)
	if task, ok := a.OldTask.(interface{ Anticipate(func(string) bool) }); ok && err == nil && read.Coming != nil {
		task.Anticipate(read.Coming)
	}
	return adapted[P]{a.OldTask, provider}, asOf, err
}

func (a adapted[P]) Plan(time.Time) (Plan, error) {
	old, err := a.Diff()
	plan := Plan{Unmet: old.Unmet, Report: a.Report}
	for _, s := range old.Steps {
		if s.New != nil {
			plan.Steps = append(plan.Steps, s.New)
			continue
		}
		step := plan.Add(Step{
			Text: s.Change.String(), Do: func(ctx context.Context) error { return a.Apply(ctx, a.provider, s.Change) },
			Independent: s.Independent, Last: s.Last, Quiet: s.Quiet, Scheduled: s.Scheduled, Cause: s.Cause,
		})
		if write, ok := s.Change.(*secret.Write); ok {
			step.Secret = write.Result()
		}
	}
	return plan, err
}
