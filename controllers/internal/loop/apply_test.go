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

// named is a change whose name says how applying it goes.
type named string

func (n named) String() string { return string(n) }

type scriptedTask struct {
	Task[providers.Client]
	tried []string
}

func (s *scriptedTask) Apply(_ context.Context, _ providers.Client, change Change) error {
	s.tried = append(s.tried, change.String())
	switch change.String() {
	case "missing":
		return providers.Errorf(providers.ErrNotFound, "no such thing")
	case "down":
		return providers.Errorf(providers.ErrUnavailable, "no answer")
	case "needless":
		return ErrSkipped
	case "slow":
		time.Sleep(applySlice + time.Second) // The clock is synctest's.
	}
	return nil
}

func TestApply(t *testing.T) {
	plain := func(name named) Step { return Step{Change: name} }
	independent := func(name named) Step { return Step{Change: name, Independent: true} }
	for _, c := range []struct {
		why                    string
		plan                   Plan
		tried, applied, reason string
	}{
		{"a failure stops the plan", Plan{Steps: []Step{plain("a"), plain("missing"), plain("b")}}, "a missing", "a", "NotFound"},
		{"an independent one does not", Plan{Steps: []Step{independent("missing"), plain("b")}}, "missing b", "b", "NotFound"},
		{"an outage does, and gives the reason", Plan{Steps: []Step{independent("missing"), independent("down"), plain("b")}}, "missing down", "", "BackendUnavailable"},
		{"a last step needs all before it", Plan{Steps: []Step{independent("missing"), {Change: named("z"), Last: true}}}, "missing", "", "NotFound"},
		{"skipped and quiet steps are no news", Plan{Steps: []Step{plain("needless"), {Change: named("note"), Quiet: true}}}, "needless note", "", "Synced"},
		{"what is unmet is reported afterwards", Plan{Steps: []Step{plain("a")}, Unmet: failure.New("Conflict", "taken")}, "a", "a", "Conflict"},
		{"a long plan yields", Plan{Steps: []Step{plain("slow"), plain("b")}}, "slow", "slow", "Drifted"},
	} {
		t.Run(c.why, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				task, pass := &scriptedTask{}, &Pass[object]{}
				verdict, err := new(Loop[object, providers.Client]).apply(t.Context(), pass, task, nil, c.plan)
				if err != nil {
					verdict = status.Failed(err)
				}
				var applied []string
				for _, step := range pass.applied {
					applied = append(applied, step.Change.String())
				}
				got := []string{strings.Join(task.tried, " "), strings.Join(applied, " "), verdict.Reason}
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
