package readonly

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Discarding is a Client on which a write to a Secret or a ConfigMap seems to succeed, and goes
// nowhere. Working out a deletion or a revocation involves such bookkeeping.
type Discarding struct{ *Client }

func discards(object client.Object) bool {
	switch object.(type) {
	case *corev1.Secret, *corev1.ConfigMap:
		return true
	default:
		return false
	}
}

// Create implements client.Writer.
func (d Discarding) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if !discards(object) {
		return d.Client.Create(ctx, object, options...)
	}
	object.SetResourceVersion(cmp.Or(object.GetResourceVersion(), "1"))
	return nil
}

// Update implements client.Writer.
func (d Discarding) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	if !discards(object) {
		return d.Client.Update(ctx, object, options...)
	}
	return nil
}

// Delete implements client.Writer.
func (d Discarding) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	if !discards(object) {
		return d.Client.Delete(ctx, object, options...)
	}
	return nil
}
