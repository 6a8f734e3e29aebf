package loop

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/text"
)

// The reasons of the events that record steps which name no Cause.
const (
	// CauseApplied is for a change that an edit or the clock called for.
	CauseApplied = "Applied"
	causeDrift   = "DriftRepaired"
)

// The values of Step.Cause that the audit log tells apart.
const (
	CauseRotated = "Rotated"
	CauseRevoked = "Revoked"
	CauseLocked  = "Locked"
)

// A Warning is about something that works as it is written, but hardly as it was meant.
type Warning struct{ Reason, Message string }

// Warn tells of something that leaves the object Ready. It becomes an event, once for each
// generation of the object, and a warning in validate and plan.
func (p *Pass[O]) Warn(reason, message string) {
	if warning, to := (Warning{reason, message}), p.asks(); !slices.Contains(to.warnings, warning) {
		to.warnings = append(to.warnings, warning)
	}
}

// Event records an event on the object, and logs it.
func (p *Pass[O]) Event(eventType, reason, message string) {
	p.env.Events.Record(p.stored, eventType, reason, message)
}

// announceWarnings leaves out those that were announced before. A pass that failed may not have
// got as far as all of them, so it forgets none.
func (p *Pass[O]) announceWarnings(failed bool) {
	var standing []string
	if failed {
		standing = slices.Clone(p.warned)
	}
	for _, warning := range p.warnings {
		id := fmt.Sprint(p.Object.GetUID(), p.Object.GetGeneration(), warning)
		if !slices.Contains(p.warned, id) {
			p.Event(corev1.EventTypeWarning, warning.Reason, warning.Message)
		}
		if !slices.Contains(standing, id) {
			standing = append(standing, id)
		}
	}
	p.warned = standing[max(0, len(standing)-maxWarned):]
}

// maxWarned bounds what is remembered of an object that keeps failing.
const maxWarned = 64

// announceChanges records each step that was applied in one event, that of its cause.
func (l *Loop[O, P]) announceChanges(pass *Pass[O]) {
	usual := CauseApplied
	if pass.settled {
		usual = causeDrift
	}
	var causes []string
	changes := map[string][]string{}
	for _, step := range pass.applied() {
		cause := cmp.Or(step.Cause, usual)
		if changes[cause] == nil {
			causes = append(causes, cause)
		}
		changes[cause] = append(changes[cause], step.Text)
	}
	for _, cause := range causes {
		if cause == causeDrift {
			l.env.Metrics.DriftRepairs.WithLabelValues(l.gvk.Kind).Inc()
		}
		pass.Event(corev1.EventTypeNormal, cause, text.Sample(changes[cause], "; "))
	}
}
