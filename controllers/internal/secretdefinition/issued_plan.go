package secretdefinition

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
)

// issuedPlan is a plan for issued credentials. It has its own copy of the observation, whose record
// and current credentials it changes: while it is drawn up, and then as its steps run.
type issuedPlan struct {
	issuedObservation
	loop.Plan
	now time.Time
	// inputs is nil if dataFrom or keysMap cannot be worked out.
	inputs  *content.Inputs
	writer  secretWriter
	renewal *loop.Step
}

// Plan keeps the credentials alive even while the rest of the Secret cannot be worked out,
// since what it holds is in use.
func (o issuedObservation) Plan(now time.Time) (loop.Plan, error) {
	p := newIssuedPlan(o, now)
	if p.Unmet = o.readErr; p.Unmet == nil {
		p.inputs, p.Unmet = o.spec.Inputs(o.found)
	}
	why, scheduled := p.whyReplace()
	if why != "" && p.Unmet == nil {
		p.Unmet = p.mayIssue(why, scheduled)
	}
	replacing := why != "" && p.Unmet == nil
	revocable := slices.DeleteFunc(p.revoking(), func(e ledger.Entry) bool { return !e.Revocable() })

	// A request or an answer must be on record before anything is done about it, or a kill would lose it.
	if o.recordHasNews && (replacing || len(revocable) > 0) {
		p.addSave()
	}
	// Revocations wait for nothing that issuing needs, and their failure must not stop it or a renewal.
	var revocations []*loop.Step
	for _, e := range revocable {
		revoke := func(ctx context.Context) error { return p.revoke(ctx, e) }
		revocations = append(revocations, p.Add(loop.Step{Text: revokeText(e), Cause: string(ledger.Revocation), Do: revoke}))
		p.addSave()
	}
	if replacing {
		p.replace(why, scheduled)
	} else {
		p.keep()
	}
	if p.record.Owed != "" && p.Unmet == nil {
		p.Add(loop.Step{Text: "record that the request is carried out", Quiet: true, Do: func(ctx context.Context) error {
			p.record.Owed = ""
			return p.save(ctx)
		}})
	}
	o.restarter.Plan(&p.Plan, o.target, now)
	if len(revocations) > 0 {
		p.Add(loop.Step{Text: "finish the revocation", Quiet: true, Do: loop.DeferFailure(revocations)})
	}
	p.warnOfRequests()
	p.warnOfShortTTL(p.Warn)
	p.Report = p.report
	return p.Plan, nil
}

func newIssuedPlan(o issuedObservation, now time.Time) *issuedPlan {
	p := &issuedPlan{issuedObservation: o, now: now, writer: secretWriter{observation: o.observation, result: o.target}}
	p.record = o.record.Clone()
	p.record.Prune(p.heldSalt(), now)
	if o.current != nil {
		p.current = new(*o.current)
	}
	if o.held == o.current {
		p.held = p.current
	}
	return p
}

// whyReplace says why new credentials are needed, if they are. Only the newest, in their
// Secret, fall due by schedule: an old copy of the Secret would be due each time it is put back.
func (p *issuedPlan) whyReplace() (why string, scheduled bool) {
	c := p.current
	switch outOfService := c == nil || c.Fate != ""; {
	case outOfService && p.record.Owed == ledger.Revocation:
		return "revoke-at asks for it", false
	case outOfService && p.record.Owed == ledger.Rotation:
		return "rotate-at asks for it", false
	case outOfService && c != nil:
		return "the Secret holds earlier ones, which were retired", false
	case c == nil && p.held != nil:
		return "the request or the Backend changed", false
	case c == nil && slices.ContainsFunc(p.record.Entries, func(e ledger.Entry) bool { return e.Fate == "" }):
		return "the Secret no longer holds what was issued", false
	case c == nil:
		return "there are none yet", false
	}
	onTime := c == p.held && p.record.Newest(c.Salt) && p.record.Wasted == ""
	switch {
	case !p.now.Before(c.Expires), !c.Renewable && !p.now.Before(c.RenewAt()):
		return "the last are due", onTime
	case c.Orphaned(p.login, p.now):
		return "the last end with a token that is no longer renewed", onTime
	case p.leaseEnded:
		return "the last were revoked", false
	case p.inputs != nil && c.values == nil && !p.inputs.HasRecipe(func(recipe []map[string][]byte) bool { return c.Yields(c.secretData, recipe...) }):
		return "the Secret must be rendered anew, and does not hold the issued values", false
	default:
		return "", false
	}
}

// mayIssue returns an error if the new credentials have to wait.
func (p *issuedPlan) mayIssue(why string, scheduled bool) error {
	if p.awaited {
		return errAwaited
	}
	allowedAt := p.record.AllowedAt()
	if scheduled || !p.now.Before(allowedAt) {
		return nil
	}
	advice := "Stop whatever keeps changing the Secret or the definition"
	if p.record.Wasted != "" {
		advice = "The last answer was of no use: " + p.record.Wasted
	}
	return failure.New(corev1alpha1.ReasonQuotaExceeded,
		"new credentials are needed (%s), but were issued too often: %d times in a row, then once in %.0f minutes; the next are issued at %s. %s",
		why, ledger.Burst, ledger.Pace.Minutes(), allowedAt.UTC().Format(time.RFC3339), advice)
}

// replace adds the steps that put new credentials in the Secret.
func (p *issuedPlan) replace(why string, scheduled bool) {
	// Retired credentials are kept alive for as long as the Secret has no others.
	if p.current != nil && p.current.Fate == ledger.Retired {
		p.renewIfDue()
	}
	cause := p.eventReason(scheduled)
	// A full record makes room by its oldest entry. A certificate or a token is only forgotten, unless revoke-at asks for more.
	switch oldest, full := p.record.Surplus(p.heldSalt()); {
	case !full:
	case oldest.LeaseID != "", oldest.Revocable() && slices.ContainsFunc(p.revoking(), func(e ledger.Entry) bool { return e.Salt == oldest.Salt }):
		p.Add(loop.Step{Text: revokeText(oldest), Cause: cause, Rotates: true, Do: func(ctx context.Context) error {
			if err := p.kind.revoke(ctx, p.pass, oldest, nil); err != nil {
				return err
			}
			p.record.Remove(oldest.Salt)
			return nil
		}})
	default:
		p.record.Remove(oldest.Salt)
	}
	p.Add(loop.Step{
		Text: fmt.Sprintf("issue %s (%s)", describeOrder(p.spec.Order), why), Cause: cause, Rotates: scheduled,
		Do: func(ctx context.Context) error { return p.issue(ctx, scheduled) },
	})
	p.Add(loop.Step{Text: fmt.Sprintf("write Secret %q", p.spec.Secret.Name), Cause: cause, Rotates: scheduled, Do: p.writeIssued})
}

// keep adds the steps that keep the current credentials alive and, unless something is unmet, in their Secret.
func (p *issuedPlan) keep() {
	var writes []*loop.Step
	if p.Unmet == nil {
		writes, p.Unmet = p.secretSteps(p.Warn)
	}
	if c := p.current; c != nil {
		c.Follow(p.login, p.now)
		p.record.Put(c.Entry)
	}
	p.renewIfDue()
	if p.record.Changed() {
		p.addSave()
	}
	for _, write := range writes {
		write.Cause = p.eventReason(false)
	}
	p.Steps = append(p.Steps, writes...)
	// By here the answer is on record, and either in the Secret or not wanted there.
	if p.answer != nil && (p.Unmet == nil || p.current == nil || p.current.Salt != p.answer.Salt) {
		p.Add(loop.Step{Text: "drop the answer from memory", Quiet: true, Do: p.dropAnswer})
	}
}

// secretSteps renders the current credentials, and seals the result in the record.
func (p *issuedPlan) secretSteps(warn func(reason, message string)) ([]*loop.Step, error) {
	c := p.current
	if c.values == nil {
		return p.writer.steps(p.inputs, c.secretData, warn)
	}
	data, err := p.inputs.Render(c.values, p.target)
	if err != nil {
		return nil, err
	}
	c.SealContent(data, p.inputs.Recipe()...)
	p.record.Put(c.Entry)
	return p.writer.steps(p.inputs, data, warn)
}

func (p *issuedPlan) renewIfDue() {
	if c := p.current; c != nil && c.Renewable && c.Fate != ledger.Revoking && !p.leaseEnded && !p.now.Before(c.RenewAt()) && p.now.Before(c.Expires) {
		p.renewal = p.Add(loop.Step{Text: "renew the lease", Cause: loop.CauseApplied, Rotates: true, Do: p.renew})
	}
}

func (p *issuedPlan) addSave() {
	p.Add(loop.Step{Text: "record what was issued", Quiet: true, Do: p.save})
}

// eventReason is the Cause of the steps that issue and write. What happens on schedule is no repair of drift.
func (p *issuedPlan) eventReason(scheduled bool) string {
	if p.record.Owed == "" && (scheduled || p.renewal != nil) {
		return loop.CauseApplied
	}
	return string(p.record.Owed)
}

// revoking returns the entries that revoke-at is yet to end. Removing the annotation withdraws that.
func (p *issuedPlan) revoking() []ledger.Entry {
	if p.asked.Revoke.Digest == "" {
		return nil
	}
	return p.record.Revoking(p.now)
}

func (p *issuedPlan) heldSalt() string {
	if p.held == nil {
		return ""
	}
	return p.held.Salt
}
