package secretdefinition

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/generate"
	"github.com/credkeel/credkeel/providers/store"
)

// NeedsFinalizer is true while there is a lease to revoke or something to Release, or a mode
// forbids the change that collecting the Secret would be.
func (*kind) NeedsFinalizer(p *pass) bool {
	spec, status := &p.Object.Spec, &p.Object.Status
	// A definition that generates nothing may give its Secret the keeper's name.
	keeper := generate.KeeperOf(p.Secrets, p.Owner)
	uncollected := p.Secrets.SharesAny(p.Owner) || keeper.InUse() && spec.Name != keeper.Name()
	switch {
	case p.Mode != corev1alpha1.ModeEnforce:
		// Status stands in for a Secret that the watch has yet to report.
		return uncollected || p.Secrets.OwnsAny(p.Owner) || status.SecretName != "" || leased(status, time.Now())
	case spec.DeletionPolicy == corev1alpha1.DeletionPolicyRetain:
		return false
	case p.Object.DeletionTimestamp == nil && (uncollected || spec.Ownership == secretsv1alpha1.OwnershipKeys):
		// Of a deleted definition the loop asks only after Release.
		return true
	default:
		// The finalizer comes before the first lease. Only a known lease is worth waiting for a lost Backend.
		return leased(status, time.Now()) || mayLease(spec) && p.Backend != nil
	}
}

// Release plans to remove what Kubernetes does not collect with a definition: its keys in shared
// Secrets, and its generated values.
func Release(ctx context.Context, p *loop.Pass[*secretsv1alpha1.SecretDefinition]) (plan loop.Plan, _ error) {
	shared, err := p.Secrets.Shared(ctx, p.Owner)
	if err != nil {
		return plan, err
	}
	for _, s := range shared {
		plan.Add(removal(p, s, p.Owner.Withdraw(s)))
	}
	keeper, err := generate.KeeperOf(p.Secrets, p.Owner).Get(ctx)
	if err != nil || keeper == nil || secret.Retained(keeper, p.Object.Spec.DeletionPolicy) {
		return plan, err
	}
	target, err := p.Secrets.GetOwnable(ctx, content.SecretName(p.Object))
	if err == nil && !outlives(p, target) {
		plan.Add(removal(p, keeper, secret.Delete(keeper)))
	}
	return plan, err
}

// removal returns the step for a write that takes a Secret, or the definition's keys in it, away.
func removal(p *pass, from *corev1.Secret, write *secret.Write) loop.Step {
	step := loop.SecretStep(p.Secrets, write)
	step.Cause, step.Removes = loop.CauseApplied, secretName(from)
	if write.Result() != nil {
		step.Removes = fmt.Sprintf("the keys of %s in %s", p.Owner, step.Removes)
	}
	return step
}

func secretName(s *corev1.Secret) string { return fmt.Sprintf("Secret %q", s.Namespace+"/"+s.Name) }

// outlives reports whether a deleted definition's Secret, which may be nil, is going to stay. Its
// generated values then stay too, or the next definition of that name would replace them.
func outlives(p *pass, target *corev1.Secret) bool {
	return p.Owner.Owns(target) && (metav1.GetControllerOfNoCopy(target) == nil || slices.Contains(p.Object.Finalizers, metav1.FinalizerOrphanDependents))
}

// Teardown is only for leases.
func (k *kind) Teardown(_ context.Context, p *pass) (loop.Observer[store.Provider], error) {
	return deletion{kind: k, pass: p}, nil
}

func (*kind) Abandon(ctx context.Context, p *pass) error {
	// The last Secret to be written may be too new for Owned to know of.
	target, err := p.Secrets.GetOwnable(ctx, content.SecretName(p.Object))
	if err != nil {
		return err
	}
	if keep := p.Owner.Keep(target); keep != nil {
		if err := p.Secrets.Apply(ctx, keep); err != nil {
			return err
		}
	}
	owned, err := p.Secrets.Owned(ctx, p.Owner)
	if err != nil {
		return err
	}
	for _, secret := range owned {
		if keep := p.Owner.Keep(secret); keep != nil {
			if err := p.Secrets.Apply(ctx, keep); err != nil {
				return err
			}
		}
	}
	return nil
}
