package backend

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// With Config.ConsentSuffices, a reference into another namespace borrows that namespace's
// in-memory Backend unless a shared one leads to the broker. The name of a borrowed Backend
// is <prefix><namespace>/<name>, so that a pin leads back to it.

// borrowed returns the reference that a borrowed Backend's name stands for, or nil for any other.
func (r *Registry) borrowed(ref *corev1alpha1.BackendRef) *brokerv1alpha1.RabbitmqClusterReference {
	if !r.config.ConsentSuffices || ref == nil || ref.Scope != corev1alpha1.ScopeLocal || !implicit(ref.Name) {
		return nil
	}
	_, target, _ := strings.Cut(ref.Name, ":")
	namespace, name, ok := strings.Cut(target, "/")
	switch {
	case !ok:
		return nil
	case strings.HasPrefix(ref.Name, secretPrefix):
		return &brokerv1alpha1.RabbitmqClusterReference{Namespace: namespace, ConnectionSecret: &corev1alpha1.SecretRef{Name: name}}
	default:
		return &brokerv1alpha1.RabbitmqClusterReference{Namespace: namespace, Name: name}
	}
}

// lender returns the key of the in-memory Backend that a reference names in its own namespace.
func lender(reference *brokerv1alpha1.RabbitmqClusterReference) client.ObjectKey {
	if secret := reference.ConnectionSecret; secret != nil {
		return client.ObjectKey{Namespace: reference.Namespace, Name: secretPrefix + secret.Name}
	}
	return client.ObjectKey{Namespace: reference.Namespace, Name: clusterPrefix + reference.Name}
}

// borrow turns a foreign reference into one to a borrowed Backend, if its target consents.
// A target that is missing looks like one that does not.
func (r *Registry) borrow(ctx context.Context, request Request) (Request, error) {
	key := lender(request.foreign)
	kind, name, _ := strings.Cut(key.Name, ":")
	target := client.ObjectKey{Namespace: key.Namespace, Name: name}
	annotations, err := r.annotationsOf(ctx, target, request.foreign.ConnectionSecret != nil)
	if failure.Interrupted(err) {
		return request, err
	}
	if err := consent(kind, target, annotations, request.Namespace); err != nil {
		return request, err
	}
	request.foreign, request.Ref = nil, &corev1alpha1.BackendRef{Name: kind + ":" + target.String(), Scope: corev1alpha1.ScopeLocal}
	return request, nil
}

func (r *Registry) annotationsOf(ctx context.Context, key client.ObjectKey, secret bool) (map[string]string, error) {
	if secret {
		var found corev1.Secret
		err := r.config.API.Get(ctx, key, &found)
		return found.Annotations, err
	}
	cluster, err := r.readCluster(ctx, key)
	if err != nil {
		return nil, err
	}
	return cluster.Metadata.Annotations, nil
}
