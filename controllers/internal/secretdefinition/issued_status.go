package secretdefinition

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
)

// report tells of the credentials that the Secret holds, not of any that could not be written.
func (p *issuedPlan) report() {
	status, held := &p.pass.Object.Status, p.held
	p.writer.report(status)
	if c, s := p.current, p.writer.result; c != nil && p.pass.Owner.Owns(s) && c.In(s.Data) {
		held = c
	}
	if held != nil {
		due, expiry := held.Deadlines()
		status.RenewAt, status.ExpiresAt = statusTime(due), statusTime(expiry)
	}
	status.LeasedUntil = nil
	for _, lease := range p.record.Leases(p.now) {
		if until := statusTime(lease.Expires); status.LeasedUntil == nil || status.LeasedUntil.Before(until) {
			status.LeasedUntil = until
		}
	}
	// A request is carried out once the stored record says so and the Secret shows it.
	if annotations := p.pass.Object.Annotations; held != nil && held.Fate == "" && !p.record.Changed() {
		if value := annotations[rotateAt]; value != "" && p.asked.Rotate == p.record.Taken.Rotate {
			status.Rotation = &secretsv1alpha1.Answered{Request: value}
		}
		if value := annotations[revokeAt]; value != "" && p.asked.Revoke == p.record.Taken.Revoke && !slices.ContainsFunc(p.revoking(), ledger.Entry.Revocable) {
			status.Revocation = &secretsv1alpha1.Answered{Request: value}
		}
	}
	p.timeNextPass()
}

// statusTime is at as the API server returns it, so that an unchanged status is not written.
func statusTime(at time.Time) *metav1.Time { return &metav1.Time{Time: at.Truncate(time.Second)} }

// timeNextPass depends on the lifetime that the store granted, so it cannot go through Plan.WakeAt.
func (p *issuedPlan) timeNextPass() {
	if allowed := p.record.AllowedAt(); !allowed.Before(p.now) {
		p.pass.WakeAt(allowed)
	}
	if p.current == nil {
		return
	}
	switch due, expiry := p.current.Deadlines(); {
	case due.After(p.now):
		p.pass.WakeAt(due)
	case p.renewal != nil && p.renewal.Done() && !p.current.RenewAt().After(p.now):
		// The lease has reached its maximum.
		p.pass.WakeAt(p.now)
	case expiry.After(p.now):
		p.pass.WakeAt(p.now.Add(max(expiry.Sub(p.now)/4, time.Second)))
	}
	if p.current.Login.ID != "" {
		// An idle client is closed, and its token with the lease would run out.
		p.pass.WakeAt(p.now.Add(backend.TenantIdleTime / 2))
	}
}

// warnOfRequests names what the annotations ask for and will not be so.
func (p *issuedPlan) warnOfRequests() {
	ignored := func(annotation string, asked, taken ledger.Request) {
		if taken.Ignored && asked.Digest == taken.Digest {
			p.Warn(reasonAnnotationIgnored, fmt.Sprintf(
				"%s was set under a release that did not act on it, so it has had no effect; give it a new value to have it carried out, or remove it", annotation))
		}
	}
	ignored(rotateAt, p.asked.Rotate, p.record.Taken.Rotate)
	ignored(revokeAt, p.asked.Revoke, p.record.Taken.Revoke)

	for _, e := range p.revoking() {
		if !e.Revocable() {
			p.Warn(reasonNotRevoked, whyNotRevoked(e))
		}
	}
	if p.unrecorded {
		p.Warn(reasonNotRevoked, fmt.Sprintf(
			"%s finds no record of what the Secret holds, so that is replaced but not revoked; revoke it in Vault", revokeAt))
	}
}

const reasonNotRevoked = "NotRevoked"

// whyNotRevoked is for an entry that is not Revocable.
func whyNotRevoked(e ledger.Entry) string {
	end := e.Expires.UTC().Format(time.RFC3339)
	if slices.Contains(e.Seals.Fields, corev1.TLSCertKey) {
		return fmt.Sprintf("the certificate that expires at %s cannot be revoked, because its serial number is not on record; revoke it in Vault", end)
	}
	return fmt.Sprintf("a token cannot be revoked, so the earlier one works until %s; to end it sooner, take away the rights of the identity behind it", end)
}

func (p *issuedPlan) warnOfShortTTL(warn func(reason, message string)) {
	// The leeway is for clocks that differ.
	if want, c := p.spec.Order.Certificate, p.current; want != nil && c != nil && c.TTL < want.TTL-time.Minute {
		warn("TTLShortened", fmt.Sprintf(
			"certificate.ttl is %s, but Vault issued for %s; lower it, or raise what caps it: the role's max_ttl or not_after, the mount's max_lease_ttl, or the issuer's own end",
			want.TTL, c.TTL.Round(time.Minute)))
	}
}
