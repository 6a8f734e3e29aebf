package secretdefinition

import (
	"context"
	"errors"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// sourcesAreGone reports whether whenMissing: Delete applies, given how readSources ended. It never does
// where keysMap generates a value, of which the Secret would hold the last copy.
func (o observation) sourcesAreGone(ctx context.Context, provider store.Provider, maxAge time.Duration, readErr error) (bool, error) {
	sources := o.spec.Sources()
	switch {
	case o.pass.Object.Spec.WhenMissing != secretsv1alpha1.WhenMissingDelete, len(sources) == 0, o.spec.Lists(), len(o.spec.Generators.Stored) > 0:
		return false, nil
	case len(o.found.Secrets) > 0, readErr != nil && !errors.Is(readErr, providers.ErrNotFound):
		return false, nil
	case len(o.owned) > 0:
		maxAge = 0
	}
	for _, ref := range sources {
		ref.MaxAge = maxAge
		switch _, err := provider.Observe(ctx, ref); {
		case err == nil && readErr == nil:
			// The Secret must not be emptied on an answer that is known to be out of date.
			return false, failure.ErrRaced
		case !errors.Is(err, providers.ErrNotFound):
			return false, err
		}
	}
	return true, nil
}

// goneObservation is that of a definition with whenMissing: Delete, none of whose sources exists.
type goneObservation struct{ observation }

// Plan removes the Secret. Generated values stay where they are kept, for when a source comes back.
func (o goneObservation) Plan(time.Time) (plan loop.Plan, _ error) {
	var removed *loop.Step
	for _, s := range o.owned {
		switch {
		case s.DeletionTimestamp != nil:
		case s.Name == o.spec.Secret.Name:
			removed = plan.Add(removal(o.pass, s, o.remove(s)))
		case !secret.Retained(s, o.spec.Secret.Policy):
			plan.Add(removal(o.pass, s, o.remove(s)))
		case o.leave(s) != nil:
			plan.Add(loop.SecretStep(o.pass.Secrets, o.leave(s))).Cause = loop.CauseApplied
		}
	}
	plan.Unmet = failure.New(corev1alpha1.ReasonNotFound,
		"%q and every other source is missing from the store, so whenMissing: Delete leaves nothing of this definition in Secret %q; put them back, or correct the paths",
		o.spec.Sources()[0].Path, o.spec.Secret.Name)
	plan.Report = func() {
		if removed.Done() {
			o.pass.Object.Status.KeyCount = 0
		}
	}
	return plan, nil
}
