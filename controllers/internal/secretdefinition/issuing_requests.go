package secretdefinition

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
)

// revoking returns the entries that revoke-at is yet to end. Removing the annotation withdraws that.
func (i *issuance) revoking() []ledger.Entry {
	if i.asked.Revoke.Digest == "" {
		return nil
	}
	return i.record.Revoking(i.now)
}

// revocations come first in a plan, since they must wait for nothing that issuing needs.
func (i *issuance) revocations() (steps []loop.OldStep) {
	for _, e := range i.revoking() {
		if !e.Revocable() {
			continue
		}
		step := revokeOnRequest{revoke: revoke{e}}
		if i.held != nil && i.held.Salt == e.Salt && e.Serial != "" {
			step.certificate = i.held.certificate()
		}
		steps = append(steps, loop.OldStep{Change: step, Cause: string(ledger.Revocation)})
	}
	return steps
}

// revokeOnRequest keeps its failure for the end of the plan. Whatever the store's trouble with the old
// credentials, the new ones must be issued and renewed.
func (t *issuingTask) revokeOnRequest(ctx context.Context, step revokeOnRequest) error {
	if err := t.kind.revoke(ctx, t.pass, step.Entry, step.certificate); err != nil {
		t.unrevoked = cmp.Or(t.unrevoked, fmt.Errorf("could not %s: %w", step, err))
		return loop.ErrSkipped
	}
	step.Fate, step.Expires = ledger.Revoked, t.state.now
	t.state.record.Put(step.Entry)
	return t.kind.ledger.Save(ctx, t.state.record)
}

// reportRequests names the requests that the record says are carried out, once the Secret shows it.
func (t *issuingTask) reportRequests() {
	s, definition := &t.state, t.pass.Object
	if s.held == nil || s.held.Fate != "" || s.record.Changed() {
		return
	}
	if value := definition.Annotations[rotateAt]; value != "" && s.asked.Rotate == s.record.Taken.Rotate {
		definition.Status.Rotation = &secretsv1alpha1.Answered{Request: value}
	}
	if value := definition.Annotations[revokeAt]; value != "" && s.asked.Revoke == s.record.Taken.Revoke && !slices.ContainsFunc(s.revoking(), ledger.Entry.Revocable) {
		definition.Status.Revocation = &secretsv1alpha1.Answered{Request: value}
	}
}

// warning leaves the definition Ready.
type warning struct{ reason, message string }

// warnings names what was asked for and will not be so.
func (i *issuance) warnings() (warnings []warning) {
	ignored := func(annotation string, asked, taken ledger.Request) {
		if taken.Ignored && asked.Digest == taken.Digest {
			warnings = append(warnings, warning{reasonAnnotationIgnored, fmt.Sprintf(
				"%s was set under a release that did not act on it, so it has had no effect; give it a new value to have it carried out, or remove it", annotation)})
		}
	}
	ignored(rotateAt, i.asked.Rotate, i.record.Taken.Rotate)
	ignored(revokeAt, i.asked.Revoke, i.record.Taken.Revoke)

	for _, e := range i.revoking() {
		if !e.Revocable() {
			warnings = append(warnings, warning{"NotRevoked", fmt.Sprintf(
				"the certificate that expires at %s cannot be revoked, because its serial number is not on record; revoke it in Vault", e.Expires.UTC().Format(time.RFC3339))})
		}
	}
	if i.unrecorded {
		warnings = append(warnings, warning{"NotRevoked", fmt.Sprintf(
			"%s finds no record of what the Secret holds, so that is replaced but not revoked; revoke it in Vault", revokeAt)})
	}
	// The leeway is for clocks that differ.
	if want, c := i.request.order.Certificate, i.current; want != nil && c != nil && c.TTL < want.TTL-time.Minute {
		warnings = append(warnings, warning{"TTLShortened", fmt.Sprintf(
			"certificate.ttl is %s, but Vault issued for %s; lower it, or raise what caps it: the role's max_ttl or not_after, the mount's max_lease_ttl, or the issuer's own end",
			want.TTL, c.TTL.Round(time.Minute))})
	}
	return warnings
}
