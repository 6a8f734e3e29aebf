package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"

	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// crowd makes concurrent steps that take 10 ms of synctest's clock, and counts them.
type crowd struct{ started, running, most atomic.Int32 }

func (c *crowd) add(plan *Plan, n int, do func(i int) error) {
	for i := range n {
		plan.Add(Step{Text: fmt.Sprint("do ", i), Concurrent: true, Independent: true, Do: func(context.Context) error {
			c.started.Add(1)
			defer c.running.Add(-1)
			for now := c.running.Add(1); ; {
				if most := c.most.Load(); now <= most || c.most.CompareAndSwap(most, now) {
					break
				}
			}
			time.Sleep(10 * time.Millisecond)
			return do(i)
		}})
	}
}

func TestConcurrentStepsWaitForWhatTheyDependOn(t *testing.T) {
	for why, next := range map[string]func(last *Step) Step{
		"a step that has not opted in": func(*Step) Step { return Step{} },
		"one that needs another":       func(last *Step) Step { return Step{Concurrent: true, Needs: []*Step{last}} },
		"one with a condition":         func(last *Step) Step { return Step{Concurrent: true, If: last.Done} },
		"one that a failure skips":     func(*Step) Step { return Step{Concurrent: true, SkipAfterFailure: true} },
	} {
		synctest.Test(t, func(t *testing.T) {
			var (
				c    crowd
				plan Plan
			)
			c.add(&plan, 100, func(i int) error {
				time.Sleep(time.Duration(i) * time.Millisecond)
				return nil
			})
			beside := int32(-1)
			plan.Add(next(plan.Steps[99])).Do = func(context.Context) error {
				beside = c.running.Load()
				return nil
			}
			if left, err := plan.Apply(t.Context()); left > 0 || err != nil || beside != 0 || c.most.Load() != maxWidth {
				t.Errorf("%s ran beside %d others, of at most %d at once; %d left, %v", why, beside, c.most.Load(), left, err)
			}
		})
	}
}

func TestConcurrentStepsEndAsOthersDo(t *testing.T) {
	at := func(n int, text string) func(int) error {
		return func(i int) error {
			switch {
			case i < n:
				return nil
			case text == "panic":
				panic("planted")
			default:
				return outcomeOf(text)
			}
		}
	}
	for _, c := range []struct {
		why            string
		do             func(int) error
		mostStarted    int32
		yields         bool
		reason, begins string
	}{
		{why: "an outage is met by one request", do: at(0, "down"), mostStarted: 1, reason: "BackendUnavailable", begins: "could not do 0"},
		{why: "a later one stops the plan", do: at(50, "down"), mostStarted: 50 + 2*maxWidth, reason: "BackendUnavailable", begins: "could not do "},
		{why: "as does a panic", do: at(50, "panic"), mostStarted: 50 + 2*maxWidth, reason: "InternalError"},
		{why: "a long plan yields", do: at(50, "slow"), mostStarted: 50 + maxWidth, yields: true},
		{why: "failures are told in order", mostStarted: 200, reason: "NotFound", begins: "3 failures: could not do 197: no such thing; could not do 198", do: func(i int) error {
			time.Sleep(time.Duration(200-i) * time.Millisecond)
			return at(197, "missing")(i)
		}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var (
				steps crowd
				plan  Plan
			)
			steps.add(&plan, 200, c.do)
			left, err := func() (_ int, err error) {
				defer failure.Contain(logr.Discard(), &err)
				return plan.Apply(t.Context())
			}()
			if started := steps.started.Load(); started > c.mostStarted || steps.running.Load() != 0 || c.yields && left != 200-int(started) {
				t.Errorf("%s: %d started, %d still run and %d are left", c.why, started, steps.running.Load(), left)
			}
			if (err == nil) != c.yields || err != nil && (failure.Reason(err) != c.reason || !strings.HasPrefix(err.Error(), c.begins)) {
				t.Errorf("%s: got %v", c.why, err)
			}
		})
	}
}

func TestLongPlansUseARateLimitAndLeaveItsQueueShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c crowd
		limiter := rate.NewLimiter(10, 10)
		for range 3 {
			var plan Plan
			c.add(&plan, 1000, func(int) error { return limiter.Wait(context.Background()) })
			go func() { _, _ = plan.Apply(t.Context()) }()
		}
		time.Sleep(10 * time.Second)
		var waits []time.Duration
		for range 10 {
			asked := time.Now()
			if err := limiter.Wait(t.Context()); err != nil {
				t.Fatal(err)
			}
			waits = append(waits, time.Since(asked))
		}
		time.Sleep(2 * applySlice)
		if longest := slices.Max(waits); longest > 2*promptStep || c.started.Load() < 280 {
			t.Errorf("another request waited up to %s, and the plans made %d", longest, c.started.Load())
		}
	})
}
