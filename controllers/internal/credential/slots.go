package credential

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

// The reasons of the events that record changes of credentials.
const (
	CauseRotated = loop.CauseRotated
	CauseRevoked = loop.CauseRevoked
	CauseLocked  = loop.CauseLocked
)

// Rollouts are not watched. They are looked at again after a quarter of the time that they have
// been waited for, and no sooner than this.
const minRolloutPoll = time.Second

// Slots are the two places where a backend holds an object's credentials, such as two users or
// two access keys of one user. After a kill, any method may be called again.
type Slots interface {
	// Prepare puts a new credential in the slot that is not in service, and returns it once it
	// works. It replaces a credential that an earlier call left there and that reached no Secret.
	Prepare(ctx context.Context) (Credential, error)
	// Retire ends a credential for good and frees its slot. It may be gone already.
	Retire(ctx context.Context, id string) error
	// Lock stops a credential from working, and leaves its slot in place.
	Lock(ctx context.Context, id string) error
}

// Secrets is what a Rotator needs of a secret.Session.
type Secrets interface {
	Get(ctx context.Context, name string) (*corev1.Secret, error)
	Apply(ctx context.Context, write *secret.Write) error
}

// Workloads is what a Rotator needs of a restart.Restarter.
type Workloads interface {
	Write(ctx context.Context, write *secret.Write, before *corev1.Secret, lost bool) error
	Unfinished(ctx context.Context, current *corev1.Secret) (string, error)
}

// Rotator makes the steps that carry out a Decision, for one plan. RetireStep and RotateStep
// need the Secret to hold InService by the time they run.
type Rotator struct {
	Secret    Secret
	Schedule  Schedule
	Slots     Slots
	Secrets   Secrets
	Workloads Workloads
	WakeAt    func(time.Time)

	// The rest is all that the steps change. Status is computed from it afterwards.
	InService Credential
	Rotation  Rotation
	// WaitingFor names the restart or rollout that keeps the previous credential beyond its overlap.
	WaitingFor string
}

// RetireStep ends the previous credential, unless a pod may still use it. what names that
// credential, and observed is the Secret as the plan saw it.
func (r *Rotator) RetireStep(what string, observed *corev1.Secret) loop.Step {
	retire := func(ctx context.Context) (err error) {
		if r.WaitingFor, err = r.Workloads.Unfinished(ctx, observed); err != nil {
			return err
		}
		if r.WaitingFor != "" {
			r.WakeAt(time.Now().Add(max(time.Since(r.Rotation.OverlapEnds)/4, minRolloutPoll)))
			return loop.ErrUnchanged
		}
		if err := r.Slots.Retire(ctx, r.Rotation.Previous); err != nil {
			return err
		}
		// The record goes last, so that a kill brings the next pass back here.
		found, err := r.reread(ctx)
		if err != nil {
			return err
		}
		done := r.Rotation
		done.Previous, done.OverlapEnds = "", time.Time{}
		if err := r.Secrets.Apply(ctx, secret.Note(found, done.annotations())); err != nil {
			return err
		}
		r.Rotation = done
		return nil
	}
	return loop.Step{Text: "retire " + what, Do: retire, Independent: true, Cause: loop.CauseApplied, Rotates: true}
}

// RotateStep prepares the next credential, which what names, and switches the Secret to it. Until
// that last write nothing counts, and the next pass starts over. It is left out while the other slot is in use.
func (r *Rotator) RotateStep(what string) loop.Step {
	rotate := func(ctx context.Context) error {
		next, err := r.Slots.Prepare(ctx)
		if err != nil {
			return err
		}
		before, err := r.reread(ctx)
		if err != nil {
			return err
		}
		if immutable(before) {
			return failure.ErrRaced
		}
		// The interval starts anew, so rotations that were missed are not made up for.
		now := time.Now()
		switched := r.Schedule.Adjust(Rotation{Last: now, Previous: r.InService.ID, Request: r.Rotation.Request}, nil, now)
		return r.publish(ctx, next, switched, before, false)
	}
	slotIsFree := func() bool { return r.Rotation.Previous == "" }
	return loop.Step{Text: "rotate to " + what, Do: rotate, If: slotIsFree, Independent: true, Cause: CauseRotated}
}

// IssueStep is RotateStep for a backend that draws the credential, when the Secret is missing or
// holds none that works. lost says whether the workloads have had one. Rotation.Previous, if set,
// is that one: it stays until they have been restarted, and for the overlap if one is declared.
func (r *Rotator) IssueStep(what string, lost bool) loop.Step {
	issue := func(ctx context.Context) error {
		next, err := r.Slots.Prepare(ctx)
		if err != nil {
			return err
		}
		before, err := r.Secrets.Get(ctx, r.Secret.Want.Name)
		if err != nil {
			return err
		}
		now := time.Now()
		issued := Rotation{Previous: r.Rotation.Previous, OverlapEnds: now, Request: r.Rotation.Request}
		if lost {
			issued.Last = now
		}
		issued = r.Schedule.Adjust(issued, nil, now)
		r.WakeAt(r.Schedule.Next(issued))
		return r.publish(ctx, next, issued, before, lost)
	}
	return loop.Step{Text: "issue " + what, Do: issue, Independent: true}
}

// publish switches the Secret to a credential.
func (r *Rotator) publish(ctx context.Context, next Credential, rotation Rotation, before *corev1.Secret, lost bool) error {
	write, err := r.Secret.Diff(before, next, rotation)
	if err != nil {
		return err
	}
	if err := r.Workloads.Write(ctx, write, before, lost); err != nil {
		return err
	}
	r.InService, r.Rotation = next, rotation
	r.WakeAt(rotation.OverlapEnds)
	return nil
}

// reread returns the Secret as earlier steps have left it, unless someone has changed the
// credential in it since it was observed.
func (r *Rotator) reread(ctx context.Context) (*corev1.Secret, error) {
	s := r.Secret
	found, err := r.Secrets.Get(ctx, s.Want.Name)
	if err != nil {
		return nil, err
	}
	if !s.Owner.Owns(found) || string(found.Data[s.IDKey]) != r.InService.ID || string(found.Data[s.ValueKey]) != r.InService.Value {
		return nil, failure.ErrRaced
	}
	return found, nil
}

// LockStep stops a credential from working while its revocation cannot be carried out.
func LockStep(slots Slots, id, what string) loop.Step {
	return loop.Step{Text: "lock " + what, Cause: CauseLocked, Do: func(ctx context.Context) error { return slots.Lock(ctx, id) }}
}
