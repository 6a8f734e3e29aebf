package loop

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// cleanUpByRule decides on a deleted object that is under mustCleanUp: a sweep deletes what it
// owns, and the object waits for that. For any other object it sets pass.KeepsMarks.
func (l *Loop[O, P]) cleanUpByRule(ctx context.Context, pass *Pass[O]) (decided bool, _ status.Verdict, _ error) {
	if l.ender == nil {
		return false, status.Verdict{}, nil
	}
	if err := l.recordLate(ctx, pass); err != nil && !backend.Gone(err) {
		return true, status.Verdict{}, fmt.Errorf("the deletion is waiting until it is known what access the object holds: %w", err)
	}
	result := l.sweepFor(ctx, pass)
	own := l.holdings(client.ObjectKeyFromObject(pass.Object)).Own()
	bound := own.Without(func(h tenure.Holding) bool { return !h.MustCleanUp })
	waits := slices.ContainsFunc(bound, func(h tenure.Holding) bool { return h.Ended != tenure.Deleted })
	switch {
	case failure.Raced(result.err):
		return true, status.Verdict{}, result.err
	case len(bound) == 0:
		pass.KeepsMarks = len(own) > 0
		return false, status.Verdict{}, nil
	case !waits, backend.Gone(result.err) && l.env.Scope.Terminating(ctx, pass.Object.GetNamespace()):
		// The record outlasts the object, so a lost Backend need not hold up a namespace.
		return true, synced, pass.setFinalizer(ctx, false)
	case result.err != nil:
		return true, status.Verdict{}, fmt.Errorf("the deletion is waiting, since its grant has mustCleanUp: %w", result.err)
	case result.again.IsZero():
		// The cache has yet to show the sweep that the object is being deleted.
		return true, status.Verdict{}, failure.ErrRaced
	default:
		pass.WakeAt(result.again.Add(time.Second))
		return true, status.Verdict{}, failure.New(corev1alpha1.ReasonDrifted, "what it owns is being deleted")
	}
}

// modeOfDeletion returns the mode that a deleted object's own mode comes to. Suspend holds a deletion
// back, and with it that of the namespace, which no tenant may do under mustCleanUp or once it has been offboarded.
func (l *Loop[O, P]) modeOfDeletion(ctx context.Context, pass *Pass[O]) corev1alpha1.Mode {
	if pass.Mode != corev1alpha1.ModeSuspend || pass.Backend == nil {
		return pass.Mode
	}
	grants := pass.Backend.Grants
	overruled := grants.Empty() && pass.Revocable()
	if grants.MayDemandCleanUp(l.gvk.Kind) {
		l.heldRequest(ctx, pass)
		chosen := pass.request.Chosen
		overruled = chosen.Grant == nil || chosen.MustCleanUp
	}
	if overruled {
		// Nothing that it has suspended is changed for that.
		return corev1alpha1.ModeObserve
	}
	return pass.Mode
}
