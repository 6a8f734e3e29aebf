package secretpush

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/store"
)

// Teardown needs no source. Unlike other kinds it does need the grant, because it takes away data and not access.
func (k *kind) Teardown(_ context.Context, p *pass) (loop.Observer[store.Provider], error) {
	target, err := k.target(p)
	// A local Backend allows everything, also after it has gone ahead of the push.
	if err == nil && p.Backend.Pin.Scope != corev1alpha1.ScopeLocal {
		err = p.Backend.Grants.AllowSecrets(grant.Secrets{WritePaths: []string{target.path}})
	}
	if err != nil {
		p.Event(corev1.EventTypeWarning, "Abandoned", "the store is left as it is: "+err.Error())
		return nil, nil
	}
	return teardown{target: target}, nil
}

// teardown is the secret of a deleted push.
type teardown struct {
	target
	writer store.Writer
	stored store.Stored
}

func (t teardown) Observe(ctx context.Context, provider store.Provider, _ loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	asOf = time.Now()
	t.writer, t.stored, err = t.inspect(ctx, provider)
	return t, asOf, err
}

// Plan rests on the mark alone. A secret that still has a predecessor's, or that of a retained
// namesake, was never this push's.
func (t teardown) Plan(time.Time) (plan loop.Plan, err error) {
	if t.stored.Mark != t.claimant.own.String() {
		return plan, nil
	}
	add := func(format string, do func(context.Context) error) *loop.Step {
		return plan.Add(loop.Step{Text: fmt.Sprintf(format, t.target), Do: func(ctx context.Context) error { return retryIfChanged(do(ctx)) }})
	}
	remove := func(ctx context.Context) error { return t.writer.Delete(ctx, t.stored) }
	retained := t.claimant.own
	retained.retained = true

	switch {
	case t.stored.Presence == store.Deleted:
		// The mark stays, so that only this push can recover it.
	case t.stored.Presence == store.Absent:
		add("give up %s, which was never written", func(ctx context.Context) error { return t.writer.Mark(ctx, t.stored, "") })
	case t.pass.Object.Spec.DeletionPolicy != corev1alpha1.DeletionPolicyDelete:
		add("retain %s", func(ctx context.Context) error { return t.writer.Mark(ctx, t.stored, retained.String()) })
		plan.Leaves = []string{t.String()}
	case t.stored.Abilities.Recoverable:
		add("delete %s", remove).Removes = t.String()
	default:
		add("delete %s for good", remove).Removes = t.String()
	}
	return plan, nil
}
