package iamuser

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/iam"
)

// teardown adds the keys and the Secrets to a principal's. Observe returns a copy with the rest filled in.
type teardown struct {
	principal.Teardown
	pass    *pass
	secrets []*corev1.Secret
	keys    keys
}

func (t teardown) Observe(ctx context.Context, provider iam.Provider, read loop.Read) (loop.Observation, time.Time, error) {
	err := t.Teardown.Observe(ctx, provider, read)
	if err == nil {
		t.keys, err = observeKeys(ctx, t.Target)
	}
	return t, t.Have.AsOf, err
}

func (t teardown) Plan(now time.Time) (loop.Plan, error) {
	var foreign []string
	for _, id := range t.keys.foreign() {
		foreign = append(foreign, describe(id))
	}
	end := t.keys.sweep()
	if t.Enforced && len(foreign)+len(t.Have.Attachments) > 0 {
		ours := func(id string) bool { return !slices.Contains(t.keys.foreign(), id) }
		end = append(end, t.Close(now, t.keys.closing(slices.DeleteFunc(t.keys.active(), ours)))...)
	}
	plan := t.Teardown.Plan(now, end, foreign)
	switch {
	case t.Have.Exists() && !t.Deletes(), t.Policy() == corev1alpha1.DeletionPolicyRetain:
		// A key that lives on keeps its Secret.
		plan.Steps = append(keep(t.pass, t.secrets), plan.Steps...)
	case t.Spec.DeletionPolicy == corev1alpha1.DeletionPolicyDelete && plan.Unmet == nil:
		// Kubernetes collects those that have an owner reference.
		for _, owned := range t.secrets {
			if t.pass.Owner.Keep(owned) == nil {
				plan.Add(loop.SecretStep(t.pass.Secrets, secret.Delete(owned)))
			}
		}
	}
	return plan, nil
}

// keep returns the steps that stop Secrets from being collected with the object.
func keep(p *pass, owned []*corev1.Secret) (steps []*loop.Step) {
	for _, found := range owned {
		if write := p.Owner.Keep(found); write != nil {
			steps = append(steps, new(loop.SecretStep(p.Secrets, write)))
		}
	}
	return steps
}
