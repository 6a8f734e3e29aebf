package secretdefinition

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers/store"
)

// teardown revokes a deleted definition's leases, the earlier ones too.
type teardown struct {
	kind   *kind
	pass   *pass
	record *ledger.Record
	// What the outbox has for the definition.
	waiting *credentials
	awaited bool
}

func (*teardown) Authorize(grant.Set) error { return nil }

func (t *teardown) Observe(ctx context.Context, _ store.Provider, _ time.Duration) (asOf time.Time, err error) {
	key := client.ObjectKeyFromObject(t.pass.Object)
	if t.record, err = t.kind.ledger.Get(ctx, key); err != nil {
		return asOf, err
	}
	t.waiting, t.awaited = t.kind.outbox.get(key)
	(&issuance{record: t.record, now: time.Now()}).note(t.waiting)
	return time.Now(), nil
}

func (t *teardown) Diff() (plan loop.OldPlan, _ error) {
	// The newest first: an earlier Backend that is gone must not keep it alive.
	for _, lease := range slices.Backward(t.record.Leases(time.Now())) {
		plan.AddIndependent(revoke{lease})
	}
	if t.awaited {
		plan.Unmet = errAwaited
		return plan, nil
	}
	plan.Steps = append(plan.Steps, loop.OldStep{Change: forget{}, Last: true, Quiet: true})
	return plan, nil
}

func (t *teardown) Apply(ctx context.Context, _ store.Provider, change loop.Change) error {
	if step, ok := change.(revoke); ok {
		return t.kind.revoke(ctx, t.pass, step.Entry, nil)
	}
	t.kind.outbox.remove(t.record.Key(), t.waiting)
	return t.kind.ledger.Delete(ctx, t.record)
}

func (*teardown) Report() {}

// revoke ends a lease or a certificate through the Backend that issued it, whatever spec and status name by now.
// Another must never see its id: a tenant's own server can answer with the id of anybody's lease.
func (k *kind) revoke(ctx context.Context, p *pass, issued ledger.Entry, certificate []byte) (err error) {
	binding := p.Backend
	if issued.Backend != issuedBy(binding) {
		pin := &corev1alpha1.BackendPin{Name: issued.Backend.Name, Scope: issued.Backend.Scope}
		request := backend.Request{Kind: corev1alpha1.KindSecretDefinition, Namespace: p.Object.Namespace, Pin: pin}
		// The shared default that has replaced the operator's flags answers for them.
		if binding, err = k.env.Backends.Resolve(ctx, request.Pinned()); err != nil {
			return fmt.Errorf("it was issued through another Backend: %w", err)
		}
		if binding.Mode() != corev1alpha1.ModeEnforce {
			return failure.New(corev1alpha1.ReasonSuspended, "%s, which issued it, has mode %s; set it to Enforce", binding, binding.Mode())
		}
	}
	live, err := binding.Client(ctx)
	if err != nil {
		return err
	}
	issuer, err := issuerOf(live)
	if err != nil {
		return err
	}
	return revokeWith(ctx, issuer, issued, certificate)
}

func revokeWith(ctx context.Context, issuer store.Issuer, issued ledger.Entry, certificate []byte) error {
	if issued.LeaseID != "" {
		return issuer.Revoke(ctx, issued.LeaseID)
	}
	revoker, ok := issuer.(store.CertificateRevoker)
	if !ok {
		return invalid("the Backend revokes no certificates; name one of type vault")
	}
	return revoker.RevokeCertificate(ctx, store.IssuedCertificate{Path: issued.Path, Serial: issued.Serial, PEM: certificate})
}
