package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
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
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

// offboarding takes each Backend's blockedUsers out of every group on record in its account.
// It works from the records, so no tenant keeps a user in by suspending an object, or by
// asking for something that is denied.
type offboarding struct {
	*shared
	env   *loop.Env
	queue *queue.Queue

	mu     sync.Mutex
	blocks map[queue.Key]block
}

// block is one Backend's list. It also binds objects that reach the account through another
// Backend, or they would put back whoever is taken out.
type block struct {
	system string
	pin    corev1alpha1.BackendPin
	users  record.Names
}

func newOffboarding(env *loop.Env, s *shared) *offboarding {
	o := &offboarding{shared: s, env: env, blocks: map[queue.Key]block{}}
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

// blocked returns the users that an object may not have in a system's groups.
func (o *offboarding) blocked(ctx context.Context, system string, binding *backend.Binding, namespace string) record.Names {
	users := record.NamesOf(binding.Spec.AWS.BlockedUsers...)
	if binding.Pin.Scope != corev1alpha1.ScopeLocal {
		namespace = o.env.Scope.OperatorNamespace()
	}
	// After a start, an object that got ahead of the first sweep would put a blocked user back.
	for _, key := range o.unswept(namespace) {
		if other := o.blocking(ctx, key); other != nil {
			if theirs, _ := other.System(ctx); theirs == system {
				maps.Copy(users, record.NamesOf(other.Spec.AWS.BlockedUsers...))
			}
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, b := range o.blocks {
		// The object's own Backend is known more recently than its last sweep.
		if b.system == system && (b.pin.Name != binding.Pin.Name || b.pin.Scope != binding.Pin.Scope) {
			maps.Copy(users, b.users)
		}
	}
	return users
}

// unswept returns a namespace's Backends that have a list, and have yet to be asked for their account.
func (o *offboarding) unswept(namespace string) (keys []queue.Key) {
	o.env.Scope.Each(&corev1alpha1.Backend{}, namespace, func(object client.Object) {
		if aws := object.(*corev1alpha1.Backend).Spec.AWS; aws != nil && len(aws.BlockedUsers) > 0 {
			keys = append(keys, client.ObjectKeyFromObject(object))
		}
	})
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(keys, func(key queue.Key) bool { return o.blocks[key].users != nil })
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
	binding := o.blocking(ctx, key)
	if binding == nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.blocks, key)
		return
	}
	removed, err := o.sweep(ctx, key, binding)
	if len(removed) > 0 {
		o.announce(ctx, key, corev1.EventTypeNormal, "Offboarded", text.Sample(removed, "; "))
	}
	next := o.env.RefreshInterval
	if err != nil && ctx.Err() == nil {
		o.announce(ctx, key, corev1.EventTypeWarning, failure.Reason(err), "blockedUsers may still be in some groups: "+err.Error())
		next = min(next, retrySweep)
	}
	o.queue.AddAfter(key, next)
}

const retrySweep = 15 * time.Second

func (o *offboarding) sweep(ctx context.Context, key queue.Key, binding *backend.Binding) (removed []string, failed error) {
	// The loop's own recovery does not reach here, and the server may be a tenant's.
	defer func() {
		if cause := recover(); cause != nil {
			failed = errors.New("the operator hit an internal error; its log has the details")
			o.env.Log.Error(fmt.Errorf("%v", cause), "Offboarding panicked", "stack", string(debug.Stack()))
		}
	}()
	system, err := binding.System(ctx)
	users := record.NamesOf(binding.Spec.AWS.BlockedUsers...)
	o.mu.Lock()
	// A Backend that cannot name its account binds the one it last did, and holds up no object.
	o.blocks[key] = block{system: cmp.Or(system, o.blocks[key].system), pin: binding.Pin, users: users}
	o.mu.Unlock()
	if err != nil {
		return nil, err
	}

	connected, err := binding.Client(ctx)
	if err != nil {
		return nil, err
	}
	records, err := o.records.In(ctx, system)
	if err != nil {
		return nil, err
	}
	t := &task{shared: o.shared, system: system, blocked: users}
	for _, r := range records {
		err := t.evict(ctx, connected.(iam.Provider), r, o.env.RefreshInterval)
		if failed = cmp.Or(failed, err); errors.Is(err, providers.ErrUnavailable) {
			break
		}
	}
	for _, change := range t.made {
		removed = append(removed, change.String())
	}
	return removed, failed
}

// evict takes the blocked users out of one group. It leaves the record as it is, and so need
// not wait for the name's lock behind a long plan.
func (t *task) evict(ctx context.Context, provider iam.Provider, r record.Record, maxAge time.Duration) (failed error) {
	state, err := provider.Observe(ctx, iam.Ref{Group: r.Group, MaxAge: maxAge})
	if err != nil {
		return fmt.Errorf("reading group %q: %w", r.Group, err)
	}
	state, _ = t.recent.correct(r.Key(), state, t.now())
	changes := evictions(state.Name, state, t.blocked)
	switch s := (&site{record: r, state: state}); {
	case len(changes) == 0, !s.owns(r.Owner) && len(held(r, r.Owner.Object)) == 0:
		return nil
	case maxAge > 0:
		return t.evict(ctx, provider, r, 0)
	}
	for _, change := range changes {
		if err := t.write(ctx, provider, change, state); err != nil {
			failed = cmp.Or(failed, fmt.Errorf("could not %s: %w", change, err))
		}
	}
	t.wakeOwnerOf(r, record.Object{})
	return failed
}

func (o *offboarding) announce(ctx context.Context, key queue.Key, eventType, reason, message string) {
	message = text.Note(message)
	o.env.Log.Info(reason, "kind", "Backend", "namespace", key.Namespace, "name", key.Name, "message", message)
	var object corev1alpha1.Backend
	if o.env.Scope.Get(ctx, key, &object) == nil {
		o.env.Events.Eventf(&object, nil, eventType, reason, "Offboard", "%s", message)
	}
}
