package principal

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/policy"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// Teardown deletes or releases a deleted object's principal. It needs neither a valid spec nor status.
type Teardown struct {
	Target
	// Enforced is set under mustCleanUp. A principal that cannot be deleted then loses all its access.
	Enforced   bool
	keepsMarks bool
	provider   iam.Provider
}

// TeardownOf returns the teardown of a pass that has a Backend.
func TeardownOf[O Object](k Kind, pass *loop.Pass[O]) Teardown {
	return Teardown{Target: TargetOf(k, pass), Enforced: pass.StandsIn, keepsMarks: pass.KeepsMarks}
}

// Observe fills in the target.
func (t *Teardown) Observe(ctx context.Context, provider iam.Provider, read loop.Read) error {
	t.provider = provider
	if err := t.Open(ctx, provider, read); err != nil || len(t.Name) > maxName {
		return err
	}
	return t.Read(ctx, iam.PrincipalRef{Keys: t.Kind == iam.User, Attachments: t.Spec.DeletionPolicy != corev1alpha1.DeletionPolicyRetain})
}

// owns is false for a principal that still has the predecessor's tag, which was never taken over.
func (t Teardown) owns() bool {
	verdict, _ := t.OwnedBy()
	return verdict == ownertag.ThisObject
}

// Deletes reports whether the principal is to be deleted. The operator's own never is.
func (t Teardown) Deletes() bool {
	return t.owns() && !t.IsOperator && t.Policy() == corev1alpha1.DeletionPolicyDelete
}

// Plan returns the steps. Those in end, which end the access that the object gave, come first if
// the principal is to be deleted, and are made even if something keeps it from that. inTheWay
// describes what the kind knows of that sort.
func (t Teardown) Plan(now time.Time, end []loop.Step, inTheWay []string) (plan loop.Plan) {
	switch {
	case t.Deletes():
		for _, step := range end {
			plan.Add(step)
		}
		t.addDeletion(&plan, append(inTheWay, t.Have.Attachments...))
		for _, step := range plan.Steps {
			step.Removes = t.String()
		}
		return plan
	case t.owns():
		if plan.Leaves = []string{t.String()}; t.keepsMarks {
			return plan
		}
		plan.Add(t.Step(iam.RemoveTags{Keys: []string{ownerKey}}, "release %s", t.Principal))
	case t.awaitClaim(&plan, now):
		return plan
	}
	// The record of keys that live on lets an object of this name rotate or reactivate them.
	if !t.Have.Exists() || len(t.Record.Keys.Made)+len(t.Record.Ended.Keys) == 0 {
		plan.Add(t.forget())
	}
	return plan
}

func (t Teardown) addDeletion(plan *loop.Plan, inTheWay []string) {
	if len(inTheWay) > 0 {
		plan.Unmet = failure.New(corev1alpha1.ReasonConflict, "%s has %s, which Credkeel did not make and never deletes; remove that in IAM", t.Principal, text.Sample(inTheWay, " and "))
		return
	}
	for _, group := range t.Have.Groups {
		leave := iam.RemoveMember{Group: group, User: t.Have.Name}
		plan.Add(loop.Step{Text: leave.String(), Do: func(ctx context.Context) error { return t.provider.Apply(ctx, leave) }})
	}
	none := Task{Target: t.Target, policies: policy.Lists{Managed: map[string]string{}, Inline: map[string]policy.Inline{}}}
	t.addPolicyRemovals(plan, none.diff())
	t.addLift(plan)
	plan.Add(loop.Step{Text: fmt.Sprintf("delete %s", t.Principal), Do: func(ctx context.Context) error {
		err := t.IAM.ApplyPrincipal(ctx, t.Principal, iam.DeletePrincipal{})
		if errors.Is(err, providers.ErrConflict) {
			return Lagging(err)
		}
		return err
	}})
	plan.Add(t.forget())
}
