package iamrole

import (
	"context"
	"fmt"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/policy"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/providers/iam"
)

// lateSessions is how long after the end a session may still be issued: the plan takes time, the
// clocks may differ, and a trust policy reaches AWS's servers one by one.
const lateSessions = 10 * time.Minute

// ending ends a role's access. Observe returns a copy with the target read.
type ending struct{ principal.Ending }

func (e ending) Observe(ctx context.Context, provider iam.Provider, read loop.Read) (loop.Observation, time.Time, error) {
	err := e.Ending.Observe(ctx, provider, read)
	return e, e.Have.AsOf, err
}

func (e ending) Plan(now time.Time) (loop.Plan, error) {
	return e.Ending.Plan(now, closing(e.Target)), nil
}

// closing does not rest on the read the first time, since that may date from before the role last came to trust someone.
func closing(role principal.Target) principal.Closing {
	c := principal.Closing{Denial: denySessions}
	if !role.IsEnded() || !trustsNobody(role) {
		step := distrust(role)
		step.Quiet = trustsNobody(role)
		c.Steps = append(c.Steps, step)
	}
	return c
}

func trustsNobody(role principal.Target) bool {
	return policy.Equal(role.Have.TrustPolicy, trustNobody)
}

func distrust(role principal.Target) loop.Step {
	return role.Step(iam.SetTrustPolicy{Document: trustNobody}, "trust nobody")
}

func denySessions(end time.Time) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"*","Resource":"*","Condition":{"DateLessThan":{"aws:TokenIssueTime":%q}}}]}`,
		end.Add(lateSessions).UTC().Format(time.RFC3339))
}
