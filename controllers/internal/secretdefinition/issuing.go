package secretdefinition

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// issuingTask is one sync of a definition with dynamic or certificate.
type issuingTask struct {
	*task
	kind *kind

	state   issuance
	unread  error
	renewed bool
	// unrevoked is the first failure to carry out revoke-at.
	unrevoked error
}

func (t *issuingTask) key() client.ObjectKey { return client.ObjectKeyFromObject(t.pass.Object) }

func (t *issuingTask) Observe(ctx context.Context, provider store.Provider, maxAge time.Duration) (asOf time.Time, err error) {
	issuer, err := issuerOf(provider)
	if err != nil {
		return asOf, err
	}
	if err := t.observeSecrets(ctx); err != nil {
		return asOf, err
	}
	if err := issuer.CheckOrder(ctx, *t.request.order); err != nil {
		return asOf, err
	}
	asOf, t.unread = t.observeStore(ctx, provider, maxAge)

	t.state = issuance{request: t.request, backend: issuedBy(t.pass.Backend), now: time.Now(), asked: requestsOf(t.pass.Object)}
	waiting, awaited := t.kind.outbox.get(t.key())
	if t.state.record, err = t.kind.ledger.Get(ctx, t.key()); err != nil {
		return asOf, err
	}
	t.state.record.Inherit(t.kind.firstSeen.of(t.pass.Object))
	t.state.awaited = awaited
	t.state.locate(t.pass.Owner, t.seen, waiting)
	current := t.state.current
	if current != nil && current.LeaseID != "" {
		if t.state.ended, err = issuer.Ended(ctx, current.LeaseID); err != nil {
			return asOf, err
		}
	}
	if current != nil && current.Login.ID != "" {
		t.state.login, err = issuer.Login(ctx)
	}
	return asOf, err
}

func (t *issuingTask) Diff() (loop.OldPlan, error) {
	plan := t.state.plan(t.pass.Owner, t.seen, t.unread)
	t.restarter.PlanOld(&plan, t.seen.target)
	if len(t.state.revocations()) > 0 {
		plan.Steps = append(plan.Steps, loop.OldStep{Change: finishRevocation{}, Quiet: true})
	}
	t.warn()
	return plan, nil
}

func (t *issuingTask) warn() {
	for _, w := range t.state.warnings() {
		t.pass.Warn(w.reason, w.message)
	}
}

func (t *issuingTask) Apply(ctx context.Context, provider store.Provider, change loop.Change) error {
	issuer, err := issuerOf(provider)
	if err != nil {
		return err
	}
	switch step := change.(type) {
	case issue:
		return t.issue(ctx, issuer, step)
	case deliver:
		return t.deliver(ctx, step)
	case renew:
		return t.renew(ctx, issuer)
	case revoke:
		if err := t.kind.revoke(ctx, t.pass, step.Entry, nil); err != nil {
			return err
		}
		t.state.record.Remove(step.Salt)
		return nil
	case revokeOnRequest:
		return t.revokeOnRequest(ctx, step)
	case finishRevocation:
		return t.unrevoked
	case settle:
		t.state.record.Owed = ""
		return t.kind.ledger.Save(ctx, t.state.record)
	case save:
		return t.kind.ledger.Save(ctx, t.state.record)
	default:
		return t.task.Apply(ctx, provider, change)
	}
}

// deliver writes the record first, and also for credentials that cannot be rendered: a lease
// must be on record to be revoked, and a Secret's content to be recognised.
func (t *issuingTask) deliver(ctx context.Context, step deliver) error {
	plan, err := t.state.writes(t.pass.Owner, t.seen, step.inputs)
	if err := errors.Join(t.kind.ledger.Save(ctx, t.state.record), err); err != nil {
		return err
	}
	for _, write := range plan.Steps {
		if err := t.write(ctx, write.Change.(*secret.Write)); err != nil {
			return err
		}
	}
	return nil
}

func (t *issuingTask) renew(ctx context.Context, issuer store.Issuer) error {
	current, at := t.state.current, time.Now()
	granted, err := issuer.Renew(ctx, current.LeaseID, current.TTL)
	if err != nil {
		return err
	}
	current.Renewed(at, granted)
	t.state.record.Put(current.Entry)
	if err := t.kind.ledger.Save(ctx, t.state.record); err != nil {
		return err
	}
	if t.renewed = true; granted == 0 {
		return loop.ErrSkipped
	}
	return nil
}

// Report tells of the credentials that the Secret holds, not of any that could not be written.
func (t *issuingTask) Report() {
	t.reportSecret()
	s, status := &t.state, &t.pass.Object.Status
	if c, target := s.current, t.seen.target; c != nil && t.pass.Owner.Owns(target) && c.In(target.Data) {
		s.held = c
	}
	if (s.waiting != s.current || s.waiting == s.held) && !s.record.Changed() {
		t.kind.outbox.remove(t.key(), s.waiting)
	}
	t.reportRequests()
	t.warn()
	if s.held != nil {
		due, expiry := s.held.Deadlines()
		status.RenewAt, status.ExpiresAt = statusTime(due), statusTime(expiry)
	}
	status.LeasedUntil = nil
	for _, lease := range s.record.Leases(s.now) {
		if until := statusTime(lease.Expires); status.LeasedUntil == nil || status.LeasedUntil.Before(until) {
			status.LeasedUntil = until
		}
	}

	for _, at := range []time.Time{s.nextLook(t.renewed), s.record.AllowedAt()} {
		if !at.Before(s.now) {
			t.pass.WakeAt(at)
		}
	}
	if s.current != nil && s.current.Login.ID != "" {
		// An idle client is closed, and its token with the lease would run out.
		t.pass.WakeAt(s.now.Add(backend.TenantIdleTime / 2))
	}
}

// statusTime is at as the API server returns it, so that an unchanged status is not written.
func statusTime(at time.Time) *metav1.Time { return &metav1.Time{Time: at.Truncate(time.Second)} }

func issuedBy(binding *backend.Binding) ledger.Backend {
	return ledger.Backend{Name: binding.Pin.Name, Scope: binding.Pin.Scope}
}

func issuerOf(live providers.Client) (store.Issuer, error) {
	issuer, ok := live.(store.Issuer)
	if !ok {
		return nil, invalid("the Backend issues no credentials; name one of type vault")
	}
	return issuer, nil
}
