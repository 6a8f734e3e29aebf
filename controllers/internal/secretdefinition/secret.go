package secretdefinition

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
)

// Plan makes the Secret of a plain definition equal to the store.
func (o observation) Plan(now time.Time) (plan loop.Plan, err error) {
	inputs, err := o.spec.Inputs(o.found)
	if err != nil {
		return plan, err
	}
	data, err := inputs.Render(o.issued, o.target)
	if err != nil {
		return plan, err
	}
	w := &secretWriter{observation: o, result: o.target}
	if plan.Steps, err = w.steps(inputs, data, plan.Warn); err != nil {
		return plan, err
	}
	o.restarter.Plan(&plan, o.target, now)
	plan.Report = func() {
		status := &o.pass.Object.Status
		w.report(status)
		// These are left over from dynamic or certificate.
		status.RenewAt, status.ExpiresAt = nil, nil
		if !leased(status, now) {
			status.LeasedUntil = nil
		}
	}
	return plan, nil
}

// secretWriter makes one plan's writes to the definition's Secrets.
type secretWriter struct {
	observation
	// result is the target as the steps that have run leave it.
	result *corev1.Secret
}

// steps gives the Secret this data. A Secret under an earlier name goes only once the new one has been written.
func (w *secretWriter) steps(inputs *content.Inputs, data map[string][]byte, warn func(reason, message string)) ([]*loop.Step, error) {
	if err := inputs.CheckIncludes(w.lostKeys(data), warn); err != nil {
		return nil, err
	}
	want := w.spec.Secret
	want.Data, want.Exportable = data, w.pass.Object.Spec.Exportable
	if doubt := typed.Doubt(want.Type, data); doubt != "" {
		warn("UnusableValue", doubt)
	}
	write, err := w.pass.Owner.Diff(w.target, want)
	if err != nil {
		return nil, err
	}
	var plan loop.Plan
	if write != nil {
		plan.Add(loop.Step{Text: write.String(), Secret: write.Result(), Do: func(ctx context.Context) error { return w.write(ctx, write) }})
	}
	for _, former := range w.owned {
		switch {
		case former.Name == want.Name, former.DeletionTimestamp != nil:
		case secret.Retained(former, want.Policy):
			plan.Add(loop.SecretStep(w.pass.Secrets, w.pass.Owner.Release(former)))
		default:
			plan.Add(loop.SecretStep(w.pass.Secrets, secret.Delete(former)))
		}
	}
	return plan.Steps, nil
}

// write goes through the restarter, which notes whether the workloads need a restart.
func (w *secretWriter) write(ctx context.Context, write *secret.Write) error {
	// After a change of name, the workloads have been using the Secret that status names.
	before, published := w.target, w.pass.Object.Status.SecretName
	if i := slices.IndexFunc(w.owned, func(s *corev1.Secret) bool { return s.Name == published }); before == nil && i >= 0 {
		before = w.owned[i]
	}
	if err := w.restarter.Write(ctx, write, before, published == w.spec.Secret.Name); err != nil {
		return err
	}
	w.result = write.Result()
	return nil
}

func (w *secretWriter) report(status *secretsv1alpha1.SecretDefinitionStatus) {
	if w.pass.Owner.Owns(w.result) {
		status.SecretName, status.KeyCount = w.result.Name, int32(len(w.result.Data))
	}
}

// lostKeys returns the keys that the Secret has, under its name or else an earlier one, and data lacks.
func (o observation) lostKeys(data map[string][]byte) (lost []string) {
	held := o.owned
	if o.target != nil {
		held = []*corev1.Secret{o.target}
	}
	for _, s := range held {
		for key := range s.Data {
			if _, kept := data[key]; !kept {
				lost = append(lost, key)
			}
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost)
}
