package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/namelock"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// retrySweep is how soon a sweep that failed is repeated.
const retrySweep = 15 * time.Second

// offboarding takes each Backend's blockedUsers out of every group on record in its account.
// It works from the records, so no tenant keeps a user in by suspending an object, or by
// asking for something that is denied.
type offboarding struct {
	*shared
	env   *loop.Env
	queue *queue.Queue

	// evicting holds a group and a Backend for the time of one eviction. It is apart from the
	// loop's locks, so that nobody stays in a group for the length of a long plan.
	evicting namelock.Table

	mu sync.Mutex
	// evicted holds the removals that each Backend's list has caused and has yet to announce.
	evicted map[queue.Key][]string
	// systems holds where each swept Backend last led, or "" if it has never been able to say.
	systems map[queue.Key]string
}

func newOffboarding(env *loop.Env, s *shared) *offboarding {
	o := &offboarding{shared: s, env: env, evicted: map[queue.Key][]string{}, systems: map[queue.Key]string{}}
	o.queue = queue.New(env.Concurrency, func(key queue.Key) queue.Place { return env.Backends.Place(o.request(key)) })
	env.Backends.Subscribe(func(change backend.Change) { o.enqueue(cmp.Or(change.Namespace, env.Scope.OperatorNamespace())) })
	return o
}

// Start sweeps until ctx ends.
func (o *offboarding) Start(ctx context.Context) error {
	select {
	case <-o.env.Scope.Started():
		o.enqueue(o.env.Scope.OperatorNamespace())
		o.enqueue("")
		o.queue.Run(ctx, o.run)
	case <-ctx.Done():
	}
	return nil
}

func (o *offboarding) enqueue(namespace string) {
	o.env.Scope.Each(&corev1alpha1.Backend{}, namespace, func(object client.Object) {
		if object.(*corev1alpha1.Backend).Spec.AWS != nil {
			o.queue.Add(client.ObjectKeyFromObject(object), queue.Urgent)
		}
	})
}

func (o *offboarding) request(key queue.Key) backend.Request {
	ref := &corev1alpha1.BackendRef{Name: key.Name, Scope: corev1alpha1.ScopeLocal}
	if key.Namespace == o.env.Scope.OperatorNamespace() {
		ref.Scope = corev1alpha1.ScopeShared
	}
	return backend.Request{Kind: corev1alpha1.KindGroup, Namespace: key.Namespace, Ref: ref}
}

// blocking returns a Backend, or nil unless it has a list to enforce.
func (o *offboarding) blocking(ctx context.Context, key queue.Key) *backend.Binding {
	binding, err := o.env.Backends.Resolve(ctx, o.request(key))
	if err != nil || len(binding.Spec.AWS.BlockedUsers) == 0 || binding.Mode() != corev1alpha1.ModeEnforce {
		return nil
	}
	return binding
}

func (o *offboarding) run(ctx context.Context, key queue.Key) {
	defer o.announceEvictions(ctx, key)
	binding := o.blocking(ctx, key)
	if binding == nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.systems, key)
		return
	}
	err := o.sweep(ctx, key, binding)
	next := o.env.RefreshInterval
	if err != nil && ctx.Err() == nil {
		o.announce(key, corev1.EventTypeWarning, failure.Reason(err), "blockedUsers may still be in some groups: "+err.Error())
		next = min(next, retrySweep)
	}
	o.queue.AddAfter(key, next)
}

func (o *offboarding) sweep(ctx context.Context, key queue.Key, binding *backend.Binding) (failed error) {
	// The loop's own recovery does not reach here, and the server may be a tenant's.
	defer failure.Contain(o.env.Log, &failed)
	system, err := binding.System(ctx)
	o.mu.Lock()
	// A Backend that cannot name its account binds the one it last did, and holds up no object.
	o.systems[key] = cmp.Or(system, o.systems[key])
	o.mu.Unlock()
	if err != nil {
		return err
	}

	connected, err := binding.Client(ctx)
	if err != nil {
		return err
	}
	records, err := o.records.In(ctx, system)
	if err != nil {
		return err
	}
	t := &task{shared: o.shared, offboarding: o, system: system, blocked: blocklist{}}
	t.blocked.add(key, binding.Spec.AWS.BlockedUsers)
	for _, r := range records {
		err := t.sweepGroup(ctx, connected.(iam.Provider), r, o.env.RefreshInterval)
		if failed = cmp.Or(failed, err); errors.Is(err, providers.ErrUnavailable) {
			break
		}
	}
	return failed
}

// sweepGroup takes the blocked users out of one group. It leaves the record as it is, and so need
// not wait for the name's lock behind a long plan.
func (t *task) sweepGroup(ctx context.Context, provider iam.Provider, r record.Record, maxAge time.Duration) (failed error) {
	state, err := provider.Observe(ctx, iam.Ref{Group: r.Group, MaxAge: maxAge})
	if err != nil {
		return fmt.Errorf("reading group %q: %w", r.Group, err)
	}
	state, _ = t.recent.correct(r.Key(), state)
	changes := evictions(state.Name, state, t.blocked.users())
	switch s := (&site{record: r, state: state}); {
	case len(changes) == 0, !s.owns(r.Owner) && len(held(r, r.Owner.Object)) == 0:
		return nil
	case maxAge > 0:
		return t.sweepGroup(ctx, provider, r, 0)
	}
	for _, change := range changes {
		if err := t.evict(ctx, provider, change.(iam.RemoveMember), state); err != nil {
			failed = cmp.Or(failed, fmt.Errorf("could not %s: %w", change, err))
		}
	}
	t.wakeOwnerOf(r, record.Object{})
	// A claimant on another Backend hears nothing of the edit, and would stay Ready without its member.
	for object, claim := range r.Claims {
		if slices.ContainsFunc(sortedKeys(t.blocked), claim.Has) {
			t.others.wake(object, 0)
		}
	}
	return failed
}

func (o *offboarding) announce(key queue.Key, eventType, reason, message string) {
	var object corev1alpha1.Backend
	if o.env.Scope.Get(key, &object) == nil {
		o.env.Events.Record(&object, eventType, reason, message)
	}
}
