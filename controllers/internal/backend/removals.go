package backend

import (
	"cmp"
	"context"
	"fmt"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/removal"
)

// Brake returns what enforces every Backend's removalLimit.
func (r *Registry) Brake() *removal.Brake { return r.brake }

// AskToRemove returns those of the removals that the Backend's removalLimit holds.
func (b *Binding) AskToRemove(ctx context.Context, asker removal.Asker, removals []string) (held []string, _ error) {
	return b.live.registry.brake.Ask(ctx, b.live.object.Load, asker, removals)
}

// HowToRelease tells a user how to let held removals go ahead.
func (b *Binding) HowToRelease() string { return b.live.howToRelease() }

func (b *liveBackend) howToRelease() string {
	command := fmt.Sprintf(`kubectl annotate ckbackend %s -n %s --overwrite %s="$(date +%%s)"`, b.key.Name, b.key.Namespace, corev1alpha1.ReleaseAtAnnotation)
	if b.removed.Load() {
		return "restore the Backend, which was deleted, and run " + command
	}
	return "run " + command
}

// reviewRemovals acts on release-at, and notes what is held for the metric and for status.
func (r *Registry) reviewRemovals(ctx context.Context, b *liveBackend, backend *corev1alpha1.Backend) error {
	enforces := cmp.Or(backend.Spec.Mode, corev1alpha1.ModeEnforce) == corev1alpha1.ModeEnforce
	held, err := r.brake.Review(ctx, backend, enforces && !b.health.down)
	if err != nil && !failure.Raced(err) {
		r.config.Log.Error(err, "Keeping the count of removals failed", "backend", b.label)
	}
	if backend.Spec.RemovalLimit == nil {
		r.config.Metrics.HeldRemovals.DeleteLabelValues(b.label)
	} else {
		r.config.Metrics.HeldRemovals.WithLabelValues(b.label).Set(float64(held))
	}
	if b.health.held = ""; held > 0 {
		b.health.held = fmt.Sprintf("removals that wait for a release: %d; `credkeel status` lists their objects as Held; if all are meant, %s", held, b.howToRelease())
	}
	return err
}

// dropRemovals deletes the count of a deleted Backend, unless that has been created again.
func (r *Registry) dropRemovals(b *liveBackend) {
	if r.lookup(b.key) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	if err := r.brake.Drop(ctx, b.key); err != nil {
		r.config.Log.Error(err, "Deleting the count of removals failed", "backend", b.label)
	}
}
