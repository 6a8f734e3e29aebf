package loop

import (
	"context"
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

	// Teardown returns what plans to delete or retain the things that a deleted object owns, or nil
	// if the backend has nothing to do. That only takes away, so the loop asks for no grant.
	Teardown(ctx context.Context, pass *Pass[O]) (Observer[P], error)

	// Abandon runs in place of Teardown when a deleted object leaves the backend as it is: it
	// is only observing, or the backend is out of reach and cannot be waited for. It keeps
	// the object's Secrets from being collected. pass.Backend may be nil.
	Abandon(ctx context.Context, pass *Pass[O]) error

	// NeedsFinalizer reports whether deleting the object would call for Teardown or Abandon.
	// pass.Backend may be nil.
	NeedsFinalizer(pass *Pass[O]) bool
}

// Ender is a Kind whose access can expire or be revoked.
//
// The tenant controls its object, its Secrets and its namespace, and may have deleted them all. So End
// is given an object that stands in, with nothing but the namespace, the name, Config.Principal and,
// if the real one is there, the UID. Under mustCleanUp so is Teardown, with deletionPolicy Delete. Both
// find their things by marks and records, do what they can in the backend even if pass.Secrets fails,
// and lock their names, since a pass over the real object may be under way.
type Ender[O corev1alpha1.Object, P providers.Client] interface {
	Kind[O, P]

	// End returns what plans to end the access of all that the object owns. The plan destroys nothing that
	// the next sync could not give back, and that sync takes away what the spec has dropped before
	// it lets anyone in again. It has no changes if nothing is owned, or the access has ended.
	// The loop plans it again at each drift check, for as long as the object is there. If a plan
	// with changes has a WakeAt, the end is not complete until it has been planned again then.
	//
	// For a kind that LeavesSecretsToKubernetes, pass.Backend and the provider are nil if the Backend
	// cannot be used. The plan then does its part in Kubernetes, and says in Unmet if there is more.
	End(ctx context.Context, pass *Pass[O]) (Observer[P], error)

	// Ended clears the kind's own status fields that say that an object has access.
	Ended(object O)
}

// Task is one attempt to make a backend equal to one object.
type Task[P providers.Client] interface {
	// Authorize checks everything that the task will read or write against the grants, with no I/O.
	Authorize(grants grant.Set) error
	Observer[P]
}

// Observer reads a backend for one object.
type Observer[P providers.Client] interface {
	// Observe reads what is there now and changes nothing. It also returns when the oldest of
	// its answers was read, from which the next drift check is timed. The loop calls it again,
	// for live answers, when it cannot act on older ones.
	Observe(ctx context.Context, provider P, read Read) (seen Observation, asOf time.Time, err error)
}

// Offline is an Observer that asks nothing of the backend. It is given a nil provider, and so works during an outage.
type Offline interface{ Offline() }

// InKubernetes is an Offline observer for a plan that Kubernetes alone has settled.
type InKubernetes[P providers.Client] Plan

// Offline implements Offline.
func (InKubernetes[P]) Offline() {}

// Observe implements Observer.
func (k InKubernetes[P]) Observe(context.Context, P, Read) (Observation, time.Time, error) {
	return k, time.Time{}, nil
}

// Plan implements Observation.
func (k InKubernetes[P]) Plan(time.Time) (Plan, error) { return Plan(k), nil }

// Read says how a task is to observe.
type Read struct {
	// MaxAge is how old an answer may be.
	MaxAge time.Duration
	// Lock has the task first lock the names that it may write to, with Pass.Lock.
	Lock bool
	// Coming is set for `credkeel plan`. It reports whether another object in the same input
	// claims a thing, which then counts as there.
	Coming func(thing string) bool
}

// Observation is all that a plan is made from. It does not change once Observe has returned it,
// but for the status of the object that it refers to, which the steps and the report write.
type Observation interface {
	// Plan is pure: it does no I/O, reads no clock, draws nothing at random and changes nothing.
	// An error means that nothing may be done.
	Plan(now time.Time) (Plan, error)
}
