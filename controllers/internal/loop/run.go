package loop

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/failure"
)

const (
	// applySlice is how long one reconcile applies steps. A longer plan then reports its
	// progress, lets others have the worker, and is drawn up again.
	applySlice = 30 * time.Second

	// Concurrent steps start one at a time. Each that ends within promptStep lets one more run at
	// once, up to maxWidth, and each that does not, one fewer. A step is slow when its request
	// queues, for the Backend's qps or an account that throttles. So however many long plans share
	// that queue, they keep it short, and other objects' requests get through.
	maxWidth   = 16
	promptStep = 500 * time.Millisecond
)

// Apply runs the steps in order, and returns once all that it started have ended. It returns their
// failures and what is unmet, or else how many steps were left when applySlice had passed.
func (p Plan) Apply(ctx context.Context) (left int, err error) {
	r := run{width: 1, running: map[*Step]bool{}, ended: make(chan outcome)}
	left = r.through(ctx, p.Steps)
	for len(r.running) > 0 {
		r.awaitOne()
	}
	if r.panicked != "" {
		panic(r.panicked)
	}
	if left > 0 && r.stoppedBy == nil {
		return left, nil
	}

	// The failures are in the plan's order, so that status stays the same when they do.
	var failed failures
	if r.stoppedBy != nil {
		failed = append(failed, r.stoppedBy.failure())
	}
	for _, step := range p.Steps {
		if step.Err() != nil && !step.stopsPlan() {
			failed = append(failed, step.failure())
		}
	}
	if p.Unmet != nil {
		failed = append(failed, p.Unmet)
	}
	if len(failed) > 0 {
		return 0, failed
	}
	return 0, nil
}

// run is one Apply. Only the goroutine that called Apply touches it, or notes in a step how that went.
type run struct {
	width   int
	running map[*Step]bool
	ended   chan outcome

	progressed, anyFailed bool
	stoppedBy             *Step
	panicked              string
}

type outcome struct {
	step     *Step
	err      error
	took     time.Duration
	panicked string
}

// through starts the steps, and returns how many it did not get to in time.
func (r *run) through(ctx context.Context, steps []*Step) (left int) {
	deadline := time.Now().Add(applySlice)
	for i, step := range steps {
		for len(r.running) > 0 && !r.hasRoomFor(step) {
			r.awaitOne()
		}
		switch {
		case r.stoppedBy != nil, r.panicked != "":
			return 0
		case !step.mayRun(r.anyFailed):
		case !step.SkipAfterFailure && !step.Quiet && r.progressed && time.Now().After(deadline):
			// Only a slice that got somewhere may end, or failing steps would starve the later ones for ever.
			// Bookkeeping and the steps that wind a plan up are not worth another pass.
			return len(steps) - i
		case step.Concurrent:
			r.running[step] = true
			go step.doAndSend(ctx, r.ended)
		default:
			r.note(step, step.Do(ctx))
		}
	}
	return 0
}

// hasRoomFor reports whether a step may start beside those that are running.
func (r *run) hasRoomFor(step *Step) bool {
	return step.Concurrent && len(r.running) < r.width && step.If == nil && !step.SkipAfterFailure &&
		!slices.ContainsFunc(step.Needs, func(needed *Step) bool { return r.running[needed] })
}

func (r *run) awaitOne() {
	o := <-r.ended
	delete(r.running, o.step)
	if o.panicked != "" {
		r.panicked = o.panicked
		return
	}
	if o.took <= promptStep {
		r.width = min(r.width+1, maxWidth)
	} else {
		r.width = max(r.width-1, 1)
	}
	r.note(o.step, o.err)
}

func (r *run) note(step *Step, err error) {
	step.tried, step.err = true, err
	r.progressed = r.progressed || step.changed()
	r.anyFailed = r.anyFailed || !step.Done()
	if r.stoppedBy == nil && step.stopsPlan() {
		r.stoppedBy = step
	}
}

// doAndSend hands a panic on to the pass, which contains it.
func (s *Step) doAndSend(ctx context.Context, to chan<- outcome) {
	o, started := outcome{step: s}, time.Now()
	defer func() {
		if cause := recover(); cause != nil {
			o.panicked = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		}
		o.took = time.Since(started)
		to <- o
	}()
	o.err = s.Do(ctx)
}

func (s *Step) mayRun(afterFailure bool) bool {
	undone := func(needed *Step) bool { return !needed.Done() }
	return (!s.SkipAfterFailure || !afterFailure) && !slices.ContainsFunc(s.Needs, undone) && (s.If == nil || s.If())
}

func (s *Step) stopsPlan() bool {
	return s.Err() != nil && (!s.Independent || failure.Interrupted(s.err))
}

func (s *Step) failure() error { return fmt.Errorf("could not %s: %w", s.Text, s.err) }
