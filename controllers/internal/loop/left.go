package loop

import (
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// leftBehind logs and counts a deleted object that leaves something on purpose.
func (l *Loop[O, P]) leftBehind(object client.Object, what, why string) {
	l.env.Metrics.LeftBehind.WithLabelValues(l.gvk.Kind).Inc()
	l.env.Events.Record(object, corev1.EventTypeNormal, "LeftBehind", "left "+what+" in place, because "+why+"; `credkeel audit` lists such things")
}

// vanished is told of an object that has dropped out of the cache. One that retains its Secrets
// needs no finalizer, so no pass sees it go.
func (l *Loop[O, P]) vanished(last client.Object) {
	object := l.storage.View(last)
	if !l.config.LeavesSecretsToKubernetes || l.storage.holds(last) || object.SyncStatus().ObservedGeneration < 1 ||
		object.SyncSpec().DeletionPolicy != corev1alpha1.DeletionPolicyRetain {
		return
	}
	if _, err := l.cached(client.ObjectKeyFromObject(last)); apierrors.IsNotFound(err) {
		l.leftBehind(last, "its Secret and any leases", "its deletionPolicy is Retain")
	}
}
