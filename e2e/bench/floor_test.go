package bench

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// againstFloor reports how long work took. A shared machine's speed drifts by a third within
// minutes, so the floor is the mean of one just before and one just after.
func (r *rig) againstFloor(work func() time.Duration) {
	before := r.floor()
	took := work()
	floor := (before + r.floor()) / 2
	r.b.ReportMetric(took.Seconds(), "s")
	r.b.ReportMetric(floor.Seconds(), "s-floor")
	r.b.ReportMetric(took.Seconds()/floor.Seconds(), "floors")
}

// floor times a plain client that creates 1,000 Secrets and patches 1,000 objects.
func (r *rig) floor() time.Duration {
	const n = 1000
	namespace := r.Namespace()
	r.each(n, func(i int) error { return r.Client.Create(r.Context(), definition(namespace, i)) })
	write := func(i int) error {
		object := definition(namespace, i)
		if err := r.Client.Create(r.Context(), &corev1.Secret{ObjectMeta: object.ObjectMeta, StringData: map[string]string{"a": "b"}}); err != nil {
			return err
		}
		patch := client.MergeFrom(object.DeepCopy())
		object.Annotations = map[string]string{"example.com/touched": "true"}
		return r.Client.Patch(r.Context(), object, patch)
	}
	return r.timed(func() { r.each(n, write) })
}
