package loop

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/providers"
)

type object = *secretsv1alpha1.SecretDefinition

// outcomeOf is how a step with this text goes.
func outcomeOf(text string) error {
	switch text {
	case "missing":
		return providers.Errorf(providers.ErrNotFound, "no such thing")
	case "down":
		return providers.Errorf(providers.ErrUnavailable, "no answer")
	case "needless":
		return ErrUnchanged
	case "slow":
		time.Sleep(applySlice + time.Second) // The clock is synctest's.
	}
	return nil
}

func TestApply(t *testing.T) {
	plain := func(text string) *Step { return &Step{Text: text} }
	independent := func(text string) *Step { return &Step{Text: text, Independent: true} }
	// chain has each step need the one before it.
	chain := func(steps ...*Step) Plan {
		for i, step := range steps[1:] {
			step.Needs = []*Step{nil, steps[i]}
		}
		return Plan{Steps: steps}
	}
	for _, c := range []struct {
		why                    string
		plan                   Plan
		tried, applied, reason string
	}{
		{"a failure stops the plan", Plan{Steps: []*Step{plain("a"), plain("missing"), plain("b")}}, "a missing", "a", "NotFound"},
		{"an independent one does not", Plan{Steps: []*Step{independent("missing"), plain("b")}}, "missing b", "b", "NotFound"},
		{"an outage does, and gives the reason", Plan{Steps: []*Step{independent("missing"), independent("down"), plain("b")}}, "missing down", "", "BackendUnavailable"},
		{"a last step needs all before it", Plan{Steps: []*Step{independent("missing"), {Text: "z", SkipAfterFailure: true}}}, "missing", "", "NotFound"},
		{"unchanged and quiet steps are no news", Plan{Steps: []*Step{plain("needless"), {Text: "note", Quiet: true}}}, "needless note", "", "Synced"},
		{"a failure holds back what needs it, and what needs that", chain(independent("missing"), plain("a"), plain("b")), "missing", "", "NotFound"},
		{"a step with nothing to do does not", chain(plain("needless"), plain("a")), "needless a", "a", "Synced"},
		{"a step that is left out does", chain(&Step{Text: "a", If: func() bool { return false }}, plain("b")), "", "", "Synced"},
		{"what is unmet is reported afterwards", Plan{Steps: []*Step{plain("a")}, Unmet: failure.New("Conflict", "taken")}, "a", "a", "Conflict"},
		{"a long plan yields", Plan{Steps: []*Step{plain("slow"), plain("b")}}, "slow", "slow", "Drifted"},
	} {
		t.Run(c.why, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var tried, applied []string
				for _, step := range c.plan.Steps {
					step.Do = func(context.Context) error {
						tried = append(tried, step.Text)
						return outcomeOf(step.Text)
					}
				}
				pass := &Pass[object]{Object: &secretsv1alpha1.SecretDefinition{}, env: &Env{}}
				verdict, err := pass.apply(t.Context(), c.plan)
				if err != nil {
					verdict = status.Failed(err)
				}
				for _, step := range pass.applied() {
					applied = append(applied, step.Text)
				}
				got := []string{strings.Join(tried, " "), strings.Join(applied, " "), verdict.Reason}
				if diff := cmp.Diff([]string{c.tried, c.applied, c.reason}, got); diff != "" {
					t.Errorf("tried, applied and reason (-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestADriftCheckFallsDueWithinTheIntervalAndNeedsANewRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for age := time.Duration(0); age <= sharedReadAge(time.Minute); age += time.Second {
			pass := &Pass[object]{interval: time.Minute, asOf: time.Now().Add(-age)}
			if then := age + pass.nextIn(synced, 0); then >= time.Minute || then <= sharedReadAge(time.Minute) {
				t.Errorf("a read that is %s old is checked again when it is %s old", age, then)
			}
		}
	})
}
