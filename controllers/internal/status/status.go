// Package status writes conditions the way kstatus reads them.
package status

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

const maxMessageBytes = 2048

// Verdict is how a reconcile ended.
type Verdict struct {
	Reason, Message string
	// Reconciling is set while the operator expects to get further by itself.
	Reconciling bool
}

// Failed returns the verdict for an error.
func Failed(err error) Verdict {
	reason := failure.Reason(err)
	return Verdict{Reason: reason, Message: failure.Message(err), Reconciling: !failure.Stalls(reason)}
}

// Ready reports whether all is as declared.
func (v Verdict) Ready() bool { return v.Reason == corev1alpha1.ReasonSynced }

// EventType returns the type of the event that announces the verdict.
func (v Verdict) EventType() string {
	if v.Ready() || v.Reason == corev1alpha1.ReasonSuspended {
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}

// Record writes the verdict on object into its status, and reports whether it is a new one.
func (v Verdict) Record(object metav1.Object, status *corev1alpha1.Status) (news bool) {
	ready := metav1.Condition{
		Type:               corev1alpha1.ConditionReady,
		Status:             metav1.ConditionFalse,
		Reason:             v.Reason,
		Message:            text.Line(v.Message, maxMessageBytes),
		ObservedGeneration: object.GetGeneration(),
	}
	switch v.Reason {
	case corev1alpha1.ReasonSynced:
		ready.Status = metav1.ConditionTrue
	case corev1alpha1.ReasonSuspended:
		ready.Status = metav1.ConditionUnknown
	}
	old := meta.FindStatusCondition(status.Conditions, ready.Type)
	news = old == nil || old.Reason != ready.Reason || old.Message != ready.Message

	status.ObservedGeneration = object.GetGeneration()
	status.LastHandledReconcileAt = request(object)
	meta.SetStatusCondition(&status.Conditions, ready)
	setWhile(status, corev1alpha1.ConditionReconciling, v.Reconciling, ready)
	setWhile(status, corev1alpha1.ConditionStalled, failure.Stalls(v.Reason), ready)
	return news
}

// SetLate adds or removes a Backend's Late condition, after Record has put the message into Ready.
func SetLate(status *corev1alpha1.Status, late bool) {
	ready := *meta.FindStatusCondition(status.Conditions, corev1alpha1.ConditionReady)
	ready.Reason, ready.LastTransitionTime = corev1alpha1.ReasonIntervalsMissed, metav1.Time{}
	setWhile(status, corev1alpha1.ConditionLate, late, ready)
}

// SetHeld gives a Backend the Held condition with this message, or with "" removes it. It reports whether the condition is new.
func SetHeld(status *corev1alpha1.Status, message string) (news bool) {
	news = message != "" && meta.FindStatusCondition(status.Conditions, corev1alpha1.ConditionHeld) == nil
	setWhile(status, corev1alpha1.ConditionHeld, message != "", metav1.Condition{Reason: corev1alpha1.ReasonHeld, Message: message, ObservedGeneration: status.ObservedGeneration})
	return news
}

func setWhile(status *corev1alpha1.Status, conditionType string, holds bool, like metav1.Condition) {
	if !holds {
		meta.RemoveStatusCondition(&status.Conditions, conditionType)
		return
	}
	like.Type, like.Status = conditionType, metav1.ConditionTrue
	meta.SetStatusCondition(&status.Conditions, like)
}

// Forced reports whether the object carries a reconcile-at annotation that has not been acted on.
func Forced(object metav1.Object, status *corev1alpha1.Status) bool {
	return request(object) != "" && request(object) != status.LastHandledReconcileAt
}

// Settled reports whether the object was Ready as it is now written, so that all that is
// left to look for is drift.
func Settled(object metav1.Object, status *corev1alpha1.Status) bool {
	return status.ObservedGeneration == object.GetGeneration() && !Forced(object, status) &&
		meta.IsStatusConditionTrue(status.Conditions, corev1alpha1.ConditionReady)
}

func request(object metav1.Object) string {
	return object.GetAnnotations()[corev1alpha1.ReconcileAtAnnotation]
}
