package loop

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/providers"
)

// Kind is what the loop needs to know about objects of type O, synced through providers of type P.
type Kind[O corev1alpha1.Object, P providers.Client] interface {
	// Sync works out what the object asks for, from Kubernetes alone, and returns the task
	// that brings it about.
	Sync(ctx context.Context, pass *Pass[O]) (Task[P], error)

	// Teardown returns the task that deletes or retains what a deleted object owns, or nil
	// if the backend has nothing to do. Grants are not checked: ownership is all it needs.
	Teardown(ctx context.Context, pass *Pass[O]) (Task[P], error)

	// Abandon runs in place of Teardown when a deleted object leaves the backend as it is: it
	// is only observing, or the backend is out of reach and cannot be waited for. It keeps
	// the object's Secrets from being collected. pass.Backend may be nil.
	Abandon(ctx context.Context, pass *Pass[O]) error

	// NeedsFinalizer reports whether deleting the object would call for Teardown or Abandon.
	// pass.Backend may be nil.
	NeedsFinalizer(pass *Pass[O]) bool
}

// Task is one attempt to make a backend equal to one object. The loop calls its methods in
// order. It repeats Observe and Diff with live reads when it cannot act on older ones.
type Task[P providers.Client] interface {
	// Authorize checks everything that the task will read or write against the grants.
	Authorize(grants grant.Set) error

	// Observe reads what is there now and changes nothing. It may use answers up to maxAge old;
	// zero asks for live ones. It returns when the oldest of them was read, from which the
	// next drift check is timed.
	Observe(ctx context.Context, provider P, maxAge time.Duration) (asOf time.Time, err error)

	// Diff compares the two, with no I/O. An error means that nothing may be done.
	Diff() (Plan, error)

	// Apply makes one of the plan's changes.
	Apply(ctx context.Context, provider P, change Change) error

	// Report writes the kind's own status fields from what was observed and applied. It is
	// called whenever Diff succeeded, even if some change then failed or the mode forbade it.
	Report()
}

// ErrSkipped is returned by Task.Apply for a step that turned out to be needless or, after an
// earlier failure, unsafe. It is reported neither as a change nor as a failure.
var ErrSkipped = errors.New("step skipped")

// Change is one write. Its text, such as `add member "alice"`, appears in events and status,
// and never holds a secret value.
type Change = fmt.Stringer

// Plan is what it takes to make a backend equal to an object.
type Plan struct {
	// Steps are applied in order.
	Steps []Step
	// Unmet is the part of the object that the steps cannot bring about. It is reported
	// after they have been applied.
	Unmet error
}

// Step is a change and its place in a plan.
type Step struct {
	Change Change
	// Independent lets the plan go on if this step fails, unless the backend is unavailable.
	Independent bool
	// Last holds the step back unless every step before it succeeded.
	Last bool
	// Quiet marks bookkeeping, which is applied but never counted or named as a change.
	Quiet bool
	// Scheduled marks a change that the clock calls for. A pass that makes one is no drift repair.
	Scheduled bool
	// Cause, if set, is the reason of the event that records the change, such as "Revoked".
	// Such a change is no drift repair.
	Cause string
}

// Add appends changes whose failure stops the plan.
func (p *Plan) Add(changes ...Change) {
	for _, change := range changes {
		p.Steps = append(p.Steps, Step{Change: change})
	}
}

// AddIndependent appends changes whose failure holds up no other.
func (p *Plan) AddIndependent(changes ...Change) {
	for _, change := range changes {
		p.Steps = append(p.Steps, Step{Change: change, Independent: true})
	}
}
