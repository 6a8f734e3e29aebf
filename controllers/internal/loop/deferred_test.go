package loop

import (
	"context"
	"errors"
	"testing"

	"github.com/credkeel/credkeel/providers"
)

func TestADeferredFailureHoldsNothingUp(t *testing.T) {
	var plan Plan
	outage := providers.Errorf(providers.ErrUnavailable, "it is down")
	fail := func(context.Context) error { return outage }
	first, second := plan.Add(Step{Text: "revoke a", Do: fail}), plan.Add(Step{Text: "revoke b", Do: fail})
	later := plan.Add(Step{Text: "issue", Do: func(context.Context) error { return nil }})
	plan.Add(Step{Text: "finish", Quiet: true, Do: DeferFailure([]*Step{first, second})})

	_, err := plan.Apply(t.Context())
	if !errors.Is(err, providers.ErrUnavailable) || err.Error() != "could not finish: could not revoke a: it is down" {
		t.Errorf("got %v, want the first failure", err)
	}
	if !later.changed() || first.changed() || second.changed() {
		t.Errorf("changes: %t, %t and %t, want only the last", first.changed(), second.changed(), later.changed())
	}
}
