package secretdefinition

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
)

const sweepInterval = time.Hour

// sweep clears up after the definitions that went without a finalizer, until ctx ends.
func (k *kind) sweep(ctx context.Context) error {
	select {
	case <-k.env.Scope.Started():
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		if err := k.sweepOnce(ctx); err != nil && ctx.Err() == nil {
			k.env.Log.Error(err, "Clearing up the records of issued credentials failed")
		}
		select {
		case <-time.After(sweepInterval):
		case <-ctx.Done():
		}
	}
	return nil
}

func (k *kind) sweepOnce(ctx context.Context) error {
	for _, key := range k.outbox.keys() {
		if waiting, _ := k.outbox.get(key); k.standingOf(key) != mayIssue {
			k.outbox.remove(key, waiting)
		}
	}
	return k.ledger.Each(ctx, func(record *ledger.Record) error {
		if err := k.inherit(ctx, record); err != nil && !failure.Raced(err) {
			return err
		}
		record.Prune("", time.Now())
		expired := len(record.Entries) == 0 && !k.env.Scope.Readable(record.Namespace)
		if !expired && needed(record, k.standingOf(record.Key()), time.Now()) {
			return nil
		}
		if err := k.ledger.Delete(ctx, record); !failure.Raced(err) {
			return err
		}
		return nil
	})
}

// inherit notes in an earlier release's record which requests it ignored. A pass does that too, but
// only if it gets as far as the store.
func (k *kind) inherit(ctx context.Context, record *ledger.Record) error {
	var definition secretsv1alpha1.SecretDefinition
	if known := k.env.Scope.Get(record.Key(), &definition) == nil; !known || !issues(&definition) {
		return nil
	}
	record.Inherit(k.firstSeen.of(&definition))
	return k.ledger.Save(ctx, record)
}

// standing is what has become of a definition. It is mayIssue unless it is known not to be.
type standing int

const (
	mayIssue standing = iota
	issuesNothing
	gone
)

func (k *kind) standingOf(key client.ObjectKey) standing {
	if !k.env.Scope.Readable(key.Namespace) {
		return mayIssue
	}
	var definition secretsv1alpha1.SecretDefinition
	switch err := k.env.Scope.Get(key, &definition); {
	case apierrors.IsNotFound(err):
		return gone
	case err == nil && !issues(&definition):
		return issuesNothing
	default:
		return mayIssue
	}
}

// needed reports whether a record is to be kept. Leases from a local Backend do not keep it beyond
// its definition: a tenant's own server can grant them for years, and no quota counts records.
func needed(record *ledger.Record, definition standing, now time.Time) bool {
	return definition == mayIssue || slices.ContainsFunc(record.Leases(now), func(lease ledger.Entry) bool {
		return definition != gone || lease.Backend.Scope != corev1alpha1.ScopeLocal
	})
}
