package scope

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Terminating reports whether the namespace is being deleted.
func (s *Scope) Terminating(ctx context.Context, namespace string) bool {
	return apierrors.HasStatusCause(s.admits(ctx, namespace), corev1.NamespaceTerminatingCause)
}

// admits learns a namespace's state without any right on namespaces, from how the API server
// answers the dry run of a create in it.
func (s *Scope) admits(ctx context.Context, namespace string) error {
	event := &eventsv1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "credkeel-probe"}}
	return s.api.Create(ctx, event, client.DryRunAll)
}
