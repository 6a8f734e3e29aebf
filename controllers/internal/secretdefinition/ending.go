package secretdefinition

import (
	"cmp"
	"context"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers/store"
)

var _ loop.Ender[*secretsv1alpha1.SecretDefinition, store.Provider] = (*kind)(nil)

// maxKeptCertificate bounds what a tenant's own server can have put on record.
const maxKeptCertificate = 16 << 10

// End locks nothing: each write fails if what it changes has changed since it was read, and
// whatever a sync under way still issues or writes is found by the next plan.
func (k *kind) End(_ context.Context, p *pass) (loop.Observer[store.Provider], error) {
	return ending{kind: k, pass: p}, nil
}

// Ended keeps the Secret's name, by which its return restarts the workloads.
func (*kind) Ended(definition *secretsv1alpha1.SecretDefinition) {
	status := &definition.Status
	status.KeyCount, status.RenewAt, status.ExpiresAt, status.LeasedUntil = 0, nil, nil, nil
}

// mayEnd reports whether the definition's access has a date, or would be revoked without its grant.
func mayEnd(p *pass) bool { return p.Object.Spec.ExpiresAt != nil || p.Revocable() }

// ending takes away all that a definition has been given, but for its generated values. It is the
// task and, once Observe has filled in a copy, the observation.
type ending struct {
	kind *kind
	pass *pass

	// owned and shared hold the Secrets under any name that the definition has had.
	owned, shared []*corev1.Secret
	// record has the answer added, and is empty if it could not be read.
	record  *ledger.Record
	answer  *answer
	awaited bool
	// unread is why a part is unknown. The rest is ended all the same.
	unread error
}

func (e ending) Observe(ctx context.Context, _ store.Provider, _ loop.Read) (loop.Observation, time.Time, error) {
	var ownedErr, sharedErr, recordErr error
	if e.pass.Superseded == nil {
		e.owned, ownedErr = e.pass.Secrets.Owned(ctx, e.pass.Owner)
		e.shared, sharedErr = e.pass.Secrets.Shared(ctx, e.pass.Owner)
	}

	key := recordKey(e.pass)
	if e.record, recordErr = e.kind.ledger.Get(ctx, key); recordErr != nil {
		e.record = &ledger.Record{}
	} else {
		e.answer, e.awaited = e.kind.answers.get(key)
		e.answer.addTo(e.record, time.Now())
	}
	e.unread = cmp.Or(e.checkWatched(ctx), ownedErr, sharedErr, recordErr)
	return e, time.Now(), nil
}

// checkWatched fails if the namespace may have Secrets that the watch, by which they are found, does not show.
func (e ending) checkWatched(ctx context.Context) error {
	scope, namespace := e.kind.env.Scope, e.pass.Object.Namespace
	if e.pass.Preview || scope.Readable(namespace) || scope.Missing(ctx, namespace) || scope.Terminating(ctx, namespace) {
		return nil
	}
	return failure.New(corev1alpha1.ReasonKubernetesUnavailable, "the Secrets of namespace %s cannot be read, so none is deleted; check the operator's rights there", namespace)
}

// Plan does the part in Kubernetes first, so that it waits for no store, and lets it fail last.
func (e ending) Plan(now time.Time) (plan loop.Plan, _ error) {
	record := e.record.Clone()
	save := func(ctx context.Context) error { return e.kind.ledger.Save(ctx, record) }
	if e.noteCertificates(record, now) || e.answer != nil {
		plan.Add(loop.Step{Text: "record what was issued", Quiet: true, Do: func(ctx context.Context) error {
			if err := save(ctx); err != nil {
				return err
			}
			e.kind.answers.drop(record.Key(), e.answer)
			return nil
		}})
	}
	stuck := e.removeSecrets(&plan)
	inKubernetes := slices.Clone(plan.Steps)

	// The newest first: an earlier Backend that is gone must not keep it alive.
	for _, issued := range slices.Backward(record.Working(now)) {
		if only := e.pass.Superseded; only != nil && (issued.Backend.Name != only.Name || issued.Backend.Scope != only.Scope) {
			continue
		}
		if !issued.Revocable() {
			plan.Warn(reasonNotRevoked, whyNotRevoked(issued))
			plan.Leaves = append(plan.Leaves, describeIssued(issued))
			continue
		}
		plan.Add(loop.Step{Text: revokeText(issued), Cause: e.pass.Ends, Removes: issuedName(e.pass), Independent: true, Do: func(ctx context.Context) error {
			if err := e.kind.revoke(ctx, e.pass, issued, nil); err != nil {
				return err
			}
			record.Put(issued.RevokedAt(now))
			return save(ctx)
		}})
	}
	if len(inKubernetes) > 0 {
		plan.Add(loop.Step{Text: "finish in Kubernetes", Quiet: true, Do: loop.DeferFailure(inKubernetes)})
	}
	if plan.Unmet = cmp.Or(e.unread, stuck); plan.Unmet == nil && e.awaited {
		plan.Unmet = errAwaited
	}
	return plan, nil
}

// removeSecrets returns an error for the keys that it cannot remove.
func (e ending) removeSecrets(plan *loop.Plan) (stuck error) {
	for _, s := range e.owned {
		if s.Annotations[unreadAnnotation] != "" {
			plan.Leaves = append(plan.Leaves, secretName(s))
			plan.Warn(reasonNotRevoked, fmt.Sprintf("Secret %q is left, since it was adopted with its content and holds nothing from the store; delete it yourself", s.Name))
			continue
		}
		plan.Add(loop.Step{
			Text: secret.Delete(s).String(), Cause: e.pass.Ends, Removes: secretName(s),
			Do: func(ctx context.Context) error { return e.pass.Secrets.Purge(ctx, s) },
		})
	}
	for _, s := range e.shared {
		if ptr.Deref(s.Immutable, false) && len(e.pass.Owner.Share(s).Data) > 0 {
			stuck = failure.New(corev1alpha1.ReasonConflict, "Secret %q is shared and immutable, so this definition's keys cannot be removed from it; delete it, or make it anew without them", s.Name)
			continue
		}
		plan.Add(removal(e.pass, s, e.pass.Owner.Withdraw(s))).Cause = e.pass.Ends
	}
	return stuck
}

// noteCertificates puts the certificates in the Secrets on record, and reports whether one was not.
// A role with no_store revokes only what it is shown, and Vault may be down until the Secret is gone.
func (e ending) noteCertificates(record *ledger.Record, now time.Time) (news bool) {
	for _, issued := range record.Working(now) {
		for _, s := range slices.Concat(e.owned, e.shared) {
			data := e.pass.Owner.Share(s).Data
			if issued.LeaseID != "" || issued.Serial == "" || issued.PEM != "" || !issued.In(data) {
				continue
			}
			held := credentials{Entry: issued, values: issued.Recover(data), secretData: data}
			if leaf, _ := pem.Decode(held.certificate()); leaf != nil && leaf.Type == "CERTIFICATE" && len(leaf.Bytes) <= maxKeptCertificate {
				issued.PEM, news = string(pem.EncodeToMemory(leaf)), true
				record.Put(issued)
			}
		}
	}
	return news
}
