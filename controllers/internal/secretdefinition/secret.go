package secretdefinition

import (
	"slices"
	"time"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
)

// Plan makes the Secret of a plain definition equal to the store.
func (o observation) Plan(now time.Time) (loop.Plan, error) {
	inputs, err := o.spec.Inputs(o.found)
	if err != nil {
		return loop.Plan{}, err
	}
	data, err := inputs.Render(o.issued, o.target)
	if err != nil {
		return loop.Plan{}, err
	}
	return o.planData(inputs, data, now)
}

// planData gives the Secret this data. inputs is nil if the store was not read for it.
func (o observation) planData(inputs *content.Inputs, data map[string][]byte, now time.Time) (plan loop.Plan, err error) {
	w := &secretWriter{observation: o, result: o.target}
	writes, err := w.steps(inputs, data, plan.Warn)
	if err != nil {
		return plan, err
	}
	plan.Steps = slices.Clone(writes)
	o.restarter.Plan(&plan, o.target, now)
	plan.Report = func() {
		status := &o.pass.Object.Status
		w.report(status)
		undone := func(step *loop.Step) bool { return !step.Done() }
		if request := o.toGenerate().RotateAt; request != "" && !slices.ContainsFunc(writes, undone) {
			status.Rotation = &secretsv1alpha1.Answered{Request: request}
		}
		// These are left over from dynamic or certificate.
		status.RenewAt, status.ExpiresAt = nil, nil
		if !leased(status, now) {
			status.LeasedUntil = nil
		}
	}
	return plan, nil
}
