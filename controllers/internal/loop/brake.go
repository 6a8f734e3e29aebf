package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/removal"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// brake returns as much of a plan as the Backend's removalLimit allows, and the names of what it holds.
func (p *Pass[O]) brake(ctx context.Context, plan Plan) (_ Plan, held []string, err error) {
	if p.bound == nil || p.Ends == corev1alpha1.ReasonExpired || p.unbraked {
		return plan, nil, nil
	}
	// Two namespaces may each have a Secret of one name, and to release a revocation is not to release a deletion.
	prefix := fmt.Sprintf("%s/%s/", p.Ends, p.Object.GetNamespace())
	var removals []string
	for _, step := range plan.Steps {
		if step.Removes != "" {
			removals = append(removals, prefix+step.Removes)
		}
	}
	if len(removals) == 0 {
		p.removesNothing(plan)
		return plan, nil, nil
	}
	if held, err = p.bound.AskToRemove(ctx, removal.Asker{Name: p.asker, Wake: p.waiter.Wake}, removals); err != nil || len(held) == 0 {
		return plan, nil, err
	}

	waits := sets.New[string]()
	for _, name := range held {
		waits.Insert(strings.TrimPrefix(name, prefix))
	}
	if p.takesAway() {
		return Plan{}, sets.List(waits), nil
	}
	// What a sync writes goes on, or a hold would keep new credentials from those who are to have them.
	return Plan{Steps: slices.DeleteFunc(slices.Clone(plan.Steps), func(step *Step) bool { return waits.Has(step.Removes) })}, sets.List(waits), nil
}

// removesNothing ends the holds of a sync whose plan no longer calls for them. A deletion applies
// several plans, so its holds end with the object.
func (p *Pass[O]) removesNothing(plan Plan) {
	switch brake := p.env.Backends.Brake(); {
	case p.takesAway():
	case plan.Unmet == nil:
		brake.Forget(p.asker)
	default:
		// A removal that has failed may be left out until it is tried again.
		brake.Withdraw(p.asker)
	}
}

// heldBack is a verdict and no error, so that a deletion never gives up over it.
func (p *Pass[O]) heldBack(names []string) status.Verdict {
	what, otherwise := "the removal", "undo what called for it"
	switch {
	case p.Ends != "":
		what, otherwise = "the revocation", "restore the grant"
	case p.StandsIn:
		otherwise = "take mustCleanUp off its grant"
	case p.takesAway():
		otherwise = p.storage.HowToRetain
	}
	return status.Verdict{Reason: corev1alpha1.ReasonHeld, Message: fmt.Sprintf("the removalLimit of %s holds %s of %s; if it is meant, have its owner %s; if not, %s",
		p.bound, what, text.Line(text.Sample(names, ", "), maxHeldNamesBytes), p.bound.HowToRelease(), otherwise)}
}

// maxHeldNamesBytes leaves room in an event for the way out.
const maxHeldNamesBytes = 512

// askerOf names an object to the brake.
func askerOf(kind string, key queue.Key) string { return kind + "/" + key.String() }

// askerFor names one place on an object's record, where access may end apart from the others.
func (l *Loop[O, P]) askerFor(j judged) string {
	return fmt.Sprintf("%s/%s/%s/%s/%s", askerOf(l.gvk.Kind, j.key), j.Backend.Scope, j.Backend.Name, j.Backend.System, j.Principal)
}

// keepAskers tells the brake of the places on a record that have nothing left to remove: all that
// this sweep or the last has tried to end, but for those that are unfinished.
func (l *Loop[O, P]) keepAskers(key queue.Key, tried, unfinished []string) {
	l.mu.Lock()
	before := l.sweepAskers[key]
	if delete(l.sweepAskers, key); len(unfinished) > 0 {
		l.sweepAskers[key] = unfinished
	}
	l.mu.Unlock()
	for _, asker := range slices.Concat(before, tried) {
		if !slices.Contains(unfinished, asker) {
			l.env.Backends.Brake().Forget(asker)
		}
	}
}

// awaitsRevocation reports whether an object, which may be nil, has an open revoke-at. Once it is
// deleted, only its removal can answer that, which no limit may then delay.
func (l *Loop[O, P]) awaitsRevocation(ctx context.Context, stored client.Object) bool {
	if l.config.AwaitsRevocation == nil || stored == nil || stored.GetDeletionTimestamp() == nil {
		return false
	}
	waiter := queue.Waiter{Queue: l.sweeps, Key: client.ObjectKeyFromObject(stored)}
	pass := newPass(l.env, l.gvk, l.storage, waiter, stored, memory{})
	defer pass.end()
	return l.config.AwaitsRevocation(ctx, pass)
}
