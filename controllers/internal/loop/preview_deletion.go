package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// BackendOfDeleted implements Previewer.
func (l *Loop[O, P]) BackendOfDeleted(ctx context.Context, object client.Object) *client.ObjectKey {
	pass := l.previewPass(object)
	defer pass.end()
	if l.bindDeleted(ctx, pass) != nil || pass.Backend == nil {
		return nil
	}
	return new(pass.Backend.Key())
}

// PlanDeletion implements Previewer. It follows finalize, with plans in place of their application.
func (l *Loop[O, P]) PlanDeletion(ctx context.Context, object client.Object) Preview {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	pass := l.previewPass(object)
	defer pass.end()
	unbound := l.bindDeleted(ctx, pass)
	pass.unbraked = l.revocationWaits(ctx, pass)
	preview := pass.preview(Plan{}, nil)
	// The steps that are shown are those that would be taken, whatever the mode.
	preview.Mode = corev1alpha1.ModeEnforce

	presence := tenure.Deleting
	if l.storage.released(object) {
		presence = tenure.Gone
	} else if pass.Backend != nil && pass.Backend.Mode() != corev1alpha1.ModeEnforce {
		preview.note("%s", pass.suspended("the deletion is held back").Message)
		return preview
	}
	held, err := l.held(ctx, pass, presence)
	if err != nil && !backend.Gone(err) {
		preview.Err = err
		return preview
	}

	keepsSecrets := false
	if bound := slices.DeleteFunc(slices.Clone(held), func(j judged) bool { return !j.MustCleanUp }); len(bound) > 0 {
		preview.note("its grant has mustCleanUp, so what it owns is deleted whatever its mode and deletionPolicy say")
		for _, j := range places(bound) {
			l.previewEnd(ctx, j, tenure.Deleted, &preview)
		}
	} else if presence == tenure.Deleting {
		pass.KeepsMarks = len(held) > 0
		keepsSecrets = l.previewDisposal(ctx, pass, unbound, &preview)
		if pass.KeepsMarks && len(preview.Leaves) > 0 {
			preview.note("what it leaves stays on record, and can still expire or be revoked")
		}
	} else if !l.config.LeavesSecretsToKubernetes {
		preview.note("it has no finalizer, so nothing is done in the backend")
	}
	if preview.Err == nil && !preview.waits {
		preview.Err = previewSecrets(ctx, pass, keepsSecrets, &preview)
	}
	return preview
}

// previewDisposal adds what the object's own settings come to. It reports whether they keep all of its Secrets.
func (l *Loop[O, P]) previewDisposal(ctx context.Context, pass *Pass[O], unbound error, preview *Preview) (keepsSecrets bool) {
	const everything = "what it owns in the backend"
	disposal := l.disposalOf(ctx, pass)
	switch disposal {
	case suspended:
		preview.note("%s", pass.suspended("the deletion is held back").Message)
		preview.waits = true
		return true
	case observed:
		preview.Leaves = []string{everything + ", because its mode is " + string(pass.Object.SyncSpec().Mode)}
		return true
	case retained:
		return true
	case collected, tornDown:
	}
	plan, err := l.planRelease(ctx, pass)
	if pass.show(preview, plan, err); disposal == collected || preview.Err != nil {
		return false
	}

	if l.config.TearsDownInKubernetes {
		pass.Backend, unbound = nil, nil
	}
	if plan, err = (Plan{}), unbound; err == nil {
		plan, err = l.planTeardown(ctx, pass)
	}
	if err == nil && l.dropIn != nil && l.dropIn.BeforeTeardown != nil {
		var foreign bool
		if foreign, err = l.dropIn.BeforeTeardown(ctx, pass); foreign {
			preview.note("what is still marked as the other operator's is taken over first, and then treated alike")
		}
	}
	switch {
	case err != nil && l.retains(pass):
		preview.note("it is released without cleaning up: %v", err)
	case err != nil:
		preview.Err = l.deletionWaits(err)
	case plan.Unmet != nil && failure.Reason(plan.Unmet) == corev1alpha1.ReasonDrifted:
		// That is no failure, but a deletion that takes more than one pass.
		preview.note("it goes on in a later pass: %v", plan.Unmet)
		plan.Unmet = nil
		fallthrough
	default:
		pass.show(preview, plan, nil)
	}
	if l.retains(pass) && (err != nil || len(plan.Steps)+len(plan.Leaves) == 0) {
		preview.Leaves = append(preview.Leaves, everything+", because it retains that")
		return true
	}
	return false
}

// previewSecrets says what becomes of each of the object's Secrets that no step deletes.
func previewSecrets[O corev1alpha1.Object](ctx context.Context, pass *Pass[O], keepsAll bool, preview *Preview) error {
	owned, err := pass.Secrets.Owned(ctx, pass.Owner)
	slices.SortFunc(owned, func(a, b *corev1.Secret) int { return strings.Compare(a.Name, b.Name) })
	for _, s := range owned {
		for _, step := range preview.Changes {
			if step.Secret != nil && step.Secret.Name == s.Name {
				s = step.Secret
			}
		}
		switch deletion := secret.Delete(s).String(); {
		case slices.ContainsFunc(preview.Changes, func(step *Step) bool { return step.Text == deletion }):
		case keepsAll || pass.Owner.Keep(s) == nil:
			preview.Leaves = append(preview.Leaves, fmt.Sprintf("Secret %q", s.Name))
		default:
			preview.Changes = append(preview.Changes, &Step{Text: fmt.Sprintf("Kubernetes collects Secret %q", s.Name)})
		}
	}
	return err
}
