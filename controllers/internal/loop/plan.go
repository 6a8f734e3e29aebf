package loop

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/secret"
)

// Plan is what it takes to make a backend equal to an object.
type Plan struct {
	// Steps are applied in order.
	Steps []*Step
	// Unmet is the part of the object that the steps cannot bring about. It is reported
	// after they have been applied.
	Unmet error
	// UnmetInKubernetes says that no answer of the backend would change Unmet, which then does not
	// call for a live read, nor puts off the next drift check.
	UnmetInKubernetes bool
	// Warnings leave the object Ready.
	Warnings []Warning
	// WakeAt, if set, is when the object needs its next pass at the latest.
	WakeAt time.Time
	// Leaves names what a teardown leaves in the backend on purpose, such as `broker user "shop.orders"`.
	Leaves []string
	// Report, if set, fills in the kind's own status fields from the observation and from how the
	// steps went. The loop calls it once, last, even if a step failed or the mode forbade them all.
	Report func()
}

// Step is one write.
type Step struct {
	// Text, such as `add member "alice"`, appears in plans, events and status. It never holds a secret value.
	Text string
	Do   func(ctx context.Context) error

	// Needs leaves the step out unless each of these earlier steps is Done.
	Needs []*Step
	// If, if set, leaves the step out when it returns false. It looks only at how earlier steps went.
	If func() bool
	// SkipAfterFailure leaves the step out if any earlier step has failed.
	SkipAfterFailure bool
	// Independent lets the plan go on if this step fails, unless the failure is an outage.
	Independent bool
	// Concurrent lets the step run beside its Concurrent neighbours, whose order then does not hold. Its
	// Do must be safe for that, which a Pass is not. Any other step starts once all before it have ended.
	Concurrent bool

	// Quiet marks bookkeeping, which is applied but never counted or named as a change.
	Quiet bool
	// Audited puts a Quiet step in the audit log, because it does write to the backend.
	Audited bool
	// Rotates marks a step in the renewal or replacement of credentials whose Cause does not say so.
	Rotates bool
	// Cause is the reason of the event that records the change, such as "Revoked". Without one it
	// is CauseApplied after an edit, and otherwise a repair of drift.
	Cause string
	// Removes names what the step deletes or takes the access of, such as `broker user "shop.orders"`, if that
	// is because an object is deleted or revoked or its source is gone. A Backend's removalLimit counts each name once.
	// While it holds one, a teardown or an ending does nothing, and a sync leaves out these steps and those that need them.
	Removes string
	// RecordedElsewhere marks a change that a plan names, but that another object's event records. The
	// step writes its own line in the audit log.
	RecordedElsewhere bool
	// Secret is the Secret as the step leaves it, if that is known beforehand. `credkeel plan`
	// shows it to the objects that it plans afterwards.
	Secret *corev1.Secret

	tried bool
	err   error
}

// SecretStep returns the step that makes a write to one of the namespace's Secrets.
func SecretStep(secrets *secret.Session, write *secret.Write) Step {
	return Step{Text: write.String(), Secret: write.Result(), Do: func(ctx context.Context) error { return secrets.Apply(ctx, write) }}
}

// ErrUnchanged is returned by a step that finds nothing left to do, which only its own request
// could tell. The step is Done, but is not recorded as a change.
var ErrUnchanged = errors.New("nothing had to be changed")

// Done reports whether the step has succeeded. So has a nil step, which stands for one that was not needed.
func (s *Step) Done() bool { return s == nil || s.tried && s.Err() == nil }

// Err returns why the step failed, or nil if it did not fail or has not been tried.
func (s *Step) Err() error {
	if s == nil || errors.Is(s.err, ErrUnchanged) {
		return nil
	}
	return s.err
}

// Echo returns a step that does nothing, and is named and recorded as this one is, which has been applied as part of another.
func (s *Step) Echo() Step {
	return Step{
		Text: s.Text, Quiet: s.Quiet, Audited: s.Audited, Rotates: s.Rotates, Cause: s.Cause, Secret: s.Secret,
		Do: func(context.Context) error {
			if !s.tried || s.err != nil {
				return ErrUnchanged
			}
			return nil
		},
	}
}

// Add appends a step and returns it, for later steps and the report to refer to.
func (p *Plan) Add(step Step) *Step {
	p.Steps = append(p.Steps, &step)
	return &step
}

// Warn adds a warning.
func (p *Plan) Warn(reason, message string) {
	p.Warnings = append(p.Warnings, Warning{reason, message})
}

// WakeBy brings WakeAt forward to at.
func (p *Plan) WakeBy(at time.Time) { p.WakeAt = earlier(p.WakeAt, at) }

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Changes returns the texts of the steps that are not Quiet.
func (p Plan) Changes() (texts []string) {
	for _, step := range p.Steps {
		if !step.Quiet {
			texts = append(texts, step.Text)
		}
	}
	return texts
}
