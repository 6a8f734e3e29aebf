package loop

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/auditlog"
)

// Audit writes the audit log's line for a change that no step's success stands for. Any goroutine may call it.
func (p *Pass[O]) Audit(step string, cause auditlog.Cause) {
	change := auditlog.Change{Kind: p.Owner.Kind.Kind, Object: p.Object, Step: step, Cause: cause}
	if p.StandsIn {
		change.Object = p.stored // Only the real one has managers.
	}
	if p.bound != nil {
		change.Backend = p.bound.Label()
	}
	p.env.Audit.Record(change)
}

// audit has each step write its line as soon as it has succeeded, so that a kill loses at most those under way.
func (p *Pass[O]) audit(steps []*Step) {
	for _, step := range steps {
		if step.RecordedElsewhere || step.Quiet && !step.Audited {
			continue
		}
		do, cause := step.Do, p.causeOf(step)
		step.Do = func(ctx context.Context) error {
			err := do(ctx)
			if err == nil {
				p.Audit(step.Text, cause)
			}
			return err
		}
	}
}

func (p *Pass[O]) causeOf(step *Step) auditlog.Cause {
	status := p.Object.SyncStatus()
	switch {
	case p.Ends == corev1alpha1.ReasonExpired:
		return auditlog.Expiry
	case p.Ends == corev1alpha1.ReasonRevoked:
		return auditlog.Revocation
	case p.takesAway():
		return auditlog.Deletion
	case step.Cause == CauseRevoked, step.Cause == CauseLocked:
		return auditlog.Revocation
	case step.Cause == CauseRotated, step.Rotates:
		return auditlog.Rotation
	case step.Cause == "" && status.ObservedGeneration == p.Object.GetGeneration() && meta.IsStatusConditionTrue(status.Conditions, corev1alpha1.ConditionReady):
		return auditlog.Drift
	default:
		return auditlog.Edit
	}
}

// takesAway reports whether the pass is a deletion or ends access, and so is no sync.
func (p *Pass[O]) takesAway() bool {
	return p.StandsIn || p.Ends != "" || p.Object.GetDeletionTimestamp() != nil
}
