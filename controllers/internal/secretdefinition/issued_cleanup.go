package secretdefinition

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
	"github.com/credkeel/credkeel/providers/store"
)

// recordKey names the record of the pass's object. A SecretFanout's must not be that of a definition of its name.
func recordKey(p *pass) client.ObjectKey {
	key := client.ObjectKeyFromObject(p.Object)
	if p.Owner.Kind.Kind != string(corev1alpha1.KindSecretDefinition) {
		key.Name = p.Owner.String()
	}
	return key
}

// deletion revokes a deleted definition's leases, the earlier ones too. It is the task and, once
// Observe has filled in a copy, the observation.
type deletion struct {
	kind *kind
	pass *pass

	record  *ledger.Record
	answer  *answer
	awaited bool
}

func (d deletion) Observe(ctx context.Context, _ store.Provider, _ loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	key := recordKey(d.pass)
	if d.record, err = d.kind.ledger.Get(ctx, key); err != nil {
		return nil, asOf, err
	}
	d.answer, d.awaited = d.kind.answers.get(key)
	d.answer.addTo(d.record, time.Now())
	return d, time.Now(), nil
}

func (d deletion) Plan(now time.Time) (plan loop.Plan, _ error) {
	// The newest first: an earlier Backend that is gone must not keep it alive.
	for _, issued := range slices.Backward(d.record.Working(now)) {
		if issued.LeaseID == "" {
			plan.Leaves = append(plan.Leaves, describeIssued(issued))
			continue
		}
		plan.Add(loop.Step{
			Text: revokeText(issued), Removes: issuedName(d.pass), Independent: true,
			Do: func(ctx context.Context) error { return d.kind.revoke(ctx, d.pass, issued, nil) },
		})
	}
	if d.awaited {
		plan.Unmet = errAwaited
		return plan, nil
	}
	if len(plan.Leaves) > 0 && d.pass.KeepsMarks {
		return plan, nil
	}
	plan.Add(loop.Step{Text: "delete the record of what was issued", SkipAfterFailure: true, Quiet: true, Do: func(ctx context.Context) error {
		d.kind.answers.drop(d.record.Key(), d.answer)
		return d.kind.ledger.Delete(ctx, d.record)
	}})
	return plan, nil
}

const sweepInterval = time.Hour

// sweep clears up after the definitions that went without a finalizer, until ctx ends.
func (k *kind) sweep(ctx context.Context) error {
	select {
	case <-k.env.Scope.Started():
	case <-ctx.Done():
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := k.sweepOnce(ctx); err != nil && ctx.Err() == nil {
			k.env.Log.Error(err, "Clearing up the records of issued credentials failed")
		}
	}, sweepInterval)
	return nil
}

func (k *kind) sweepOnce(ctx context.Context) error {
	if err := k.env.Tenure.Load(ctx); err != nil {
		return err
	}
	k.answers.dropIf(func(key client.ObjectKey) bool {
		definition := k.definitionOf(key)
		return !definition.mayIssue() && !definition.ends
	})
	return k.ledger.Each(ctx, func(record *ledger.Record) error {
		// A pass also notes which requests an earlier release ignored, but only if it gets as far as the store.
		definition := k.definitionOf(record.Key())
		if definition.found != nil && definition.mayIssue() {
			record.Inherit(k.firstSeen.of(definition.found))
			if err := k.ledger.Save(ctx, record); err != nil && !failure.Raced(err) {
				return err
			}
		}
		record.Prune("", time.Now())
		expired := len(record.Entries) == 0 && !k.env.Scope.Readable(record.Namespace)
		if !expired && needed(record, definition, time.Now()) {
			return nil
		}
		if err := k.ledger.Delete(ctx, record); !failure.Raced(err) {
			return err
		}
		return nil
	})
}

// lookup is what is known of a record's definition.
type lookup struct {
	// Neither found nor gone is set if the cache cannot tell.
	found *secretsv1alpha1.SecretDefinition
	gone  bool
	// ends is set while its access is on record as one that has to end.
	ends bool
}

func (k *kind) definitionOf(key client.ObjectKey) lookup {
	kind := secretsv1alpha1.GroupVersion.WithKind(string(corev1alpha1.KindSecretDefinition)).GroupKind()
	ends := len(k.env.Tenure.Of(tenure.Object{Kind: kind.String(), Namespace: key.Namespace, Name: key.Name})) > 0
	var definition secretsv1alpha1.SecretDefinition
	if err := k.env.Scope.Get(key, &definition); err != nil {
		return lookup{gone: apierrors.IsNotFound(err) && k.env.Scope.Readable(key.Namespace), ends: ends}
	}
	return lookup{found: &definition, ends: ends}
}

func (l lookup) mayIssue() bool { return !l.gone && (l.found == nil || issues(l.found)) }

// needed reports whether a record is to be kept. Unless they have to be ended, leases from a local Backend
// do not keep it beyond its definition: a tenant's own server can grant them for years, and no quota counts records.
func needed(record *ledger.Record, definition lookup, now time.Time) bool {
	if strings.Contains(record.Name, "/") {
		// A SecretFanout's holds only tokens, and is of use for as long as they are.
		return slices.ContainsFunc(record.Entries, func(token ledger.Entry) bool { return now.Before(token.Expires) })
	}
	if definition.ends && slices.ContainsFunc(record.Working(now), ledger.Entry.Revocable) {
		return true
	}
	return definition.mayIssue() || slices.ContainsFunc(record.Leases(now), func(lease ledger.Entry) bool {
		return !definition.gone || lease.Backend.Scope != corev1alpha1.ScopeLocal
	})
}
