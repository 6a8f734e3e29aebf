package secretdefinition

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// dueSlack is by how much two reads may differ on the time of one rotation, which Vault gives in whole seconds from now.
	dueSlack = 3 * time.Second
	// rotationGrace is how long a rotation is waited for once Vault counts down to the one after it.
	// For a role with a rotation_schedule, some versions do so before they have rotated.
	rotationGrace = time.Minute
	// A rotation that is due is looked for every minPoll, and less often the later it is.
	minPoll, maxPoll = time.Second, 30 * time.Second
)

// staticObservation is the observation of a definition whose dynamic path is a static role. Its
// password can be read again at any time, so it is a plain value with a timetable and needs no record.
type staticObservation struct {
	observation
	// rotated and due are those of store.StaticRole.
	rotated, due time.Time
	// announced is the rotation that status names. It only times the reads.
	announced time.Time
}

func observeStatic(ctx context.Context, plain observation, reader store.UnleasedIssuer) (loop.Observation, error) {
	role, err := reader.ReadStaticRole(ctx, plain.spec.Order.Path)
	if err != nil {
		return nil, err
	}
	o := staticObservation{observation: plain, rotated: role.Rotated, due: role.Due}
	if at := plain.pass.Object.Status.RenewAt; at != nil {
		o.announced = at.Time
	}
	o.issued, err = textOf(role.Fields)
	return o, err
}

// Plan is that of a plain definition, with a pass at each of Vault's rotations.
func (o staticObservation) Plan(now time.Time) (loop.Plan, error) {
	plan, err := o.observation.Plan(now)
	if err != nil {
		return plan, err
	}
	for _, annotation := range idleRequests(o.pass.Object) {
		plan.Warn(reasonAnnotationIgnored, fmt.Sprintf(
			"%s has no effect on a static role, whose password others may share; have Vault rotate it at <mount>/rotate-role/<role>, and remove the annotation", annotation))
	}
	if o.passed(now) {
		for _, step := range plan.Steps {
			// What happens on schedule is no repair of drift.
			step.Cause, step.Rotates = cmp.Or(step.Cause, loop.CauseApplied), true
		}
	}
	if o.due.IsZero() {
		return plan, nil
	}

	next := o.nextRotation(now)
	if wait := min(next.Sub(now), o.due.Sub(now)); wait > 0 {
		plan.WakeBy(now.Add(max(wait, minPoll)))
	} else {
		plan.WakeBy(now.Add(min(max(now.Sub(next)/10, minPoll), maxPoll)))
	}
	report := plan.Report
	plan.Report = func() {
		report()
		o.pass.Object.Status.RenewAt = statusTime(next)
	}
	return plan, nil
}

// passed reports whether the time of the announced rotation has come.
func (o staticObservation) passed(now time.Time) bool {
	return !o.announced.IsZero() && o.announced.Sub(now) <= dueSlack
}

// nextRotation returns the rotation to wait for, which lies in the past while Vault is late with it.
// It keeps to the announced time where it can, so that status is not written for nothing.
func (o staticObservation) nextRotation(now time.Time) time.Time {
	unrotated := !o.rotated.IsZero() && o.rotated.Before(o.announced.Add(-dueSlack))
	late := !o.due.After(now) || unrotated && now.Sub(o.announced) < rotationGrace
	if o.passed(now) && late || o.due.Sub(o.announced).Abs() <= dueSlack {
		return o.announced
	}
	return o.due
}
