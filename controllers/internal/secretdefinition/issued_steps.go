package secretdefinition

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/auditlog"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// issue waits for the answer only until the Backend's timeout. The request goes on without the pass,
// leaves its answer in memory, and wakes the definition.
func (p *issuedPlan) issue(ctx context.Context, scheduled bool) error {
	var (
		k, key        = p.kind, p.record.Key()
		done, overdue = make(chan struct{}), make(chan struct{})
		fresh         *answer
		err           error
	)
	// The loop logs only a step that succeeds, and the store may issue for one that does not.
	cause := p.auditCause(scheduled)
	auditAnswer := func(outcome string) {
		if <-done; fresh == nil {
			return
		}
		p.pass.Audit(fmt.Sprintf("issue %s (%s)", describeOrder(p.spec.Order), outcome), cause)
		if fresh.Fate == ledger.Revoked {
			p.pass.Audit(revokeText(fresh.Entry), cause)
		}
	}
	k.answers.await(key)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), issueTimeout)
		defer cancel()
		fresh, err = k.obtain(providers.OnOverdue(ctx, sync.OnceFunc(func() { close(overdue) })), p.source, p.spec.Order, scheduled)
		k.answers.arrive(key, fresh)
		close(done)
		select {
		case <-overdue:
			k.wake(key)
		default:
		}
	}()
	select {
	case <-done:
	case <-overdue:
		go auditAnswer("it took longer than the timeout")
		return errAwaited
	case <-ctx.Done():
		go auditAnswer("it took longer than the timeout")
		return errAwaited
	}

	if fresh == nil {
		return err
	}
	fresh.addTo(p.record, p.now)
	if err != nil {
		auditAnswer("the answer was of no use")
		return errors.Join(err, p.save(ctx))
	}
	p.answer, p.current = fresh, new(fresh.credentials)
	p.warnOfShortTTL(p.pass.Warn)
	return nil
}

func (p *issuedPlan) auditCause(scheduled bool) auditlog.Cause {
	switch definition := p.pass.Object; {
	case p.record.Owed == ledger.Revocation:
		return auditlog.Revocation
	case p.record.Owed == ledger.Rotation, scheduled:
		return auditlog.Rotation
	case status.Settled(definition, &definition.Status.Status):
		return auditlog.Drift
	default:
		return auditlog.Edit
	}
}

// writeIssued saves the record first, and also for credentials that cannot be rendered: a lease
// must be on record to be revoked, and a Secret's content to be recognised.
func (p *issuedPlan) writeIssued(ctx context.Context) error {
	writes, err := p.secretSteps(p.pass.Warn)
	if err := errors.Join(p.save(ctx), err); err != nil {
		return err
	}
	for _, write := range writes {
		if err := write.Do(ctx); err != nil {
			return err
		}
	}
	return p.dropAnswer(ctx)
}

func (p *issuedPlan) save(ctx context.Context) error { return p.kind.ledger.Save(ctx, p.record) }

func (p *issuedPlan) dropAnswer(context.Context) error {
	p.kind.answers.drop(p.record.Key(), p.answer)
	return nil
}

func (p *issuedPlan) renew(ctx context.Context) error {
	at := time.Now()
	granted, err := p.issuer.Renew(ctx, p.current.LeaseID, p.current.TTL)
	if err != nil {
		return err
	}
	p.current.Renewed(at, granted)
	p.record.Put(p.current.Entry)
	if err := p.save(ctx); err != nil || granted > 0 {
		return err
	}
	return loop.ErrUnchanged
}

// revoke carries out revoke-at for one entry.
func (p *issuedPlan) revoke(ctx context.Context, e ledger.Entry) error {
	var certificate []byte
	if e.Serial != "" && e.Salt == p.heldSalt() {
		certificate = p.held.certificate()
	}
	if err := p.kind.revoke(ctx, p.pass, e, certificate); err != nil {
		return err
	}
	p.record.Put(e.RevokedAt(p.now))
	return nil
}

func revokeText(e ledger.Entry) string { return "revoke " + describeIssued(e) }

func describeIssued(e ledger.Entry) string {
	switch {
	case e.LeaseID != "":
		return fmt.Sprintf("a lease of %q", path.Dir(e.LeaseID))
	case e.Serial != "":
		return fmt.Sprintf("certificate %s of %q", e.Serial, e.Path)
	default:
		return "credentials that expire at " + e.Expires.UTC().Format(time.RFC3339)
	}
}

// issuedName stands for all that was issued to an object, which a removalLimit counts as one.
func issuedName(p *pass) string { return fmt.Sprintf("the credentials of %q", recordKey(p)) }

// revoke ends a lease or a certificate through the Backend that issued it, whatever spec and status name by now.
// Another must never see its id: a tenant's own server can answer with the id of anybody's lease.
// certificate is the PEM, if it is known.
func (k *kind) revoke(ctx context.Context, p *pass, issued ledger.Entry, certificate []byte) (err error) {
	binding := p.Backend
	if binding == nil || issued.Backend != issuedBy(binding) {
		pin := &corev1alpha1.BackendPin{Name: issued.Backend.Name, Scope: issued.Backend.Scope}
		request := backend.Request{Kind: corev1alpha1.KindSecretDefinition, Namespace: p.Object.Namespace, Pin: pin}
		through := "it was issued through another Backend"
		if binding == nil {
			through = "the Backend that issued it cannot be used"
		}
		// The shared default that has replaced the operator's flags answers for them.
		if binding, err = k.env.Backends.Resolve(ctx, request.Pinned()); err != nil {
			return fmt.Errorf("%s: %w", through, err)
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
	if certificate == nil {
		certificate = []byte(issued.PEM)
	}
	return revoker.RevokeCertificate(ctx, store.IssuedCertificate{Path: issued.Path, Serial: issued.Serial, PEM: certificate})
}
