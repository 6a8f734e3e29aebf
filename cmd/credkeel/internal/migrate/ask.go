package migrate

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

var errSilent = errors.New("the operator did not answer; check that it runs this kind's reconciler and watches this namespace, or raise --timeout")

// ask sets the new object's mode, and all that it declares if from is given, and returns the
// operator's verdict on a fresh look at the backend. A busy backend or cluster gets more than one chance.
func (h *handover) ask(ctx context.Context, from corev1alpha1.Object, mode corev1alpha1.Mode) (verdict metav1.Condition, err error) {
	for range 3 {
		if verdict, err = h.askOnce(ctx, from, mode); err != nil || !passing(verdict.Reason) {
			break
		}
	}
	return verdict, err
}

// passing reports whether a failure with this reason may be over by the next look.
func passing(reason string) bool {
	return reason == corev1alpha1.ReasonBackendUnavailable || reason == corev1alpha1.ReasonKubernetesUnavailable || reason == corev1alpha1.ReasonWriteConflict
}

func (h *handover) askOnce(ctx context.Context, from corev1alpha1.Object, mode corev1alpha1.Mode) (verdict metav1.Condition, err error) {
	request := "migrate-" + rand.Text()[:10]
	err = retry.RetryOnConflict(patience(), func() error {
		have, err := h.current(ctx)
		switch {
		case err != nil:
			return err
		case have == nil && from == nil:
			return errors.New("its successor was deleted meanwhile; run the command again")
		case have == nil:
			annotate(from, corev1alpha1.ReconcileAtAnnotation, request)
			return h.api.Create(ctx, from)
		case from != nil && !onTrial(have):
			return errors.New("its successor was changed meanwhile; run the command again")
		case from != nil:
			specOf(have).Set(specOf(from))
			have.SetLabels(from.GetLabels())
			have.SetAnnotations(from.GetAnnotations())
		}
		have.SyncSpec().Mode = mode
		annotate(have, corev1alpha1.ReconcileAtAnnotation, request)
		return h.api.Update(ctx, have)
	})
	if err != nil {
		return verdict, err
	}

	waiting, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	backoff := wait.Backoff{Duration: 25 * time.Millisecond, Factor: 1.5, Steps: 10, Cap: time.Second}
	err = backoff.DelayFunc().Until(waiting, true, false, func(ctx context.Context) (bool, error) {
		have, err := h.current(ctx)
		if err != nil || have == nil {
			return false, err
		}
		status := have.SyncStatus()
		ready := meta.FindStatusCondition(status.Conditions, corev1alpha1.ConditionReady)
		if ready == nil || status.LastHandledReconcileAt != request || status.ObservedGeneration != have.GetGeneration() {
			return false, nil
		}
		verdict = *ready
		return true, nil
	})
	if err != nil && waiting.Err() != nil {
		h.silent.Store(true)
		return verdict, errSilent
	}
	return verdict, err
}
