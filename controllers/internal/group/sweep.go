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

// sweeper takes each Backend's blockedUsers out of every group on record in its account.
// It works from the records, so no tenant keeps a user in by suspending an object, or by
// asking for something that is denied.
type sweeper struct {
	*shared
	env   *loop.Env
	queue *queue.Queue

	// evicting locks a group and a Backend for one removal of a blocked user. With the loop's own
	// locks, that user would stay in the group until a long plan had ended.
	evicting namelock.Table

	mu sync.Mutex
	// evicted holds the removals that each Backend's list has caused and has yet to announce.
	evicted map[queue.Key][]string
	// systems holds where each swept Backend last led, or "" if it has never been able to say.
	systems map[queue.Key]string
}

func newSweeper(env *loop.Env, shared *shared) *sweeper {
	s := &sweeper{shared: shared, env: env, evicted: map[queue.Key][]string{}, systems: map[queue.Key]string{}}
	s.queue = queue.New(env.Concurrency, func(key queue.Key) queue.Place { return env.Backends.Place(s.request(key)) })
	env.Backends.Subscribe(func(change backend.Change) { s.enqueue(cmp.Or(change.Namespace, env.Scope.OperatorNamespace())) })
	return s
}

// Start sweeps until ctx ends.
func (s *sweeper) Start(ctx context.Context) error {
	select {
	case <-s.env.Scope.Started():
		s.enqueue(s.env.Scope.OperatorNamespace())
		s.enqueue("")
		s.queue.Run(ctx, s.run)
	case <-ctx.Done():
	}
	return nil
}

func (s *sweeper) enqueue(namespace string) {
	s.env.Scope.Each(&corev1alpha1.Backend{}, namespace, func(object client.Object) {
		if object.(*corev1alpha1.Backend).Spec.AWS != nil {
			s.queue.Add(client.ObjectKeyFromObject(object), queue.Urgent)
		}
	})
}

func (s *sweeper) request(key queue.Key) backend.Request {
	ref := &corev1alpha1.BackendRef{Name: key.Name, Scope: corev1alpha1.ScopeLocal}
	if key.Namespace == s.env.Scope.OperatorNamespace() {
		ref.Scope = corev1alpha1.ScopeShared
	}
	return backend.Request{Kind: corev1alpha1.KindGroup, Namespace: key.Namespace, Ref: ref}
}

// blocking returns a Backend, or nil unless it has a list to enforce.
func (s *sweeper) blocking(ctx context.Context, key queue.Key) *backend.Binding {
	binding, err := s.env.Backends.Resolve(ctx, s.request(key))
	if err != nil || len(binding.Spec.AWS.BlockedUsers) == 0 || binding.Mode() != corev1alpha1.ModeEnforce {
		return nil
	}
	return binding
}

func (s *sweeper) run(ctx context.Context, key queue.Key) {
	defer s.announceEvictions(ctx, key)
	binding := s.blocking(ctx, key)
	if binding == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.systems, key)
		return
	}
	err := s.sweep(ctx, key, binding)
	next := s.env.RefreshInterval
	if err != nil && ctx.Err() == nil {
		s.announce(key, corev1.EventTypeWarning, failure.Reason(err), "blockedUsers may still be in some groups: "+err.Error())
		next = min(next, retrySweep)
	}
	s.queue.AddAfter(key, next)
}

func (s *sweeper) sweep(ctx context.Context, key queue.Key, binding *backend.Binding) (failed error) {
	// The loop's own recovery does not reach here, and the server may be a tenant's.
	defer failure.Contain(s.env.Log, &failed)
	system, err := binding.System(ctx)
	s.mu.Lock()
	// While a Backend cannot name its account, its list holds for the one that it last named.
	s.systems[key] = cmp.Or(system, s.systems[key])
	s.mu.Unlock()
	if err != nil {
		return err
	}

	connected, err := binding.Client(ctx)
	if err != nil {
		return err
	}
	records, err := s.records.In(ctx, system)
	if err != nil {
		return err
	}
	w := &writer{shared: s.shared, provider: connected.(iam.Provider), system: system}
	blocked := blocklist{}
	blocked.add(key, binding.Spec.AWS.BlockedUsers)
	for _, r := range records {
		err := s.sweepGroup(ctx, w, r, blocked, s.env.RefreshInterval)
		if failed = cmp.Or(failed, err); errors.Is(err, providers.ErrUnavailable) {
			break
		}
	}
	return failed
}

// sweepGroup takes the blocked users out of one group. It leaves the record as it is, and so need
// not wait for the name's lock behind a long plan.
func (s *sweeper) sweepGroup(ctx context.Context, w *writer, r record.Record, blocked blocklist, maxAge time.Duration) (failed error) {
	state, err := w.provider.Observe(ctx, iam.Ref{Group: r.Group, MaxAge: maxAge})
	if err != nil {
		return fmt.Errorf("reading group %q: %w", r.Group, err)
	}
	state, _ = s.recent.correct(r.Key(), state)
	g := &observedGroup{name: state.Name, record: r, state: state}
	changes := evictions(g, blocked)
	if len(changes) == 0 || !g.isOwnedBy(r.Owner) && len(claimedUsers(r, r.Owner.Object)) == 0 {
		return nil
	}
	if maxAge > 0 {
		// A removal rests on a live read.
		return s.sweepGroup(ctx, w, r, blocked, 0)
	}
	for _, c := range changes {
		if err := s.evict(ctx, w, c, state); err != nil {
			failed = cmp.Or(failed, fmt.Errorf("could not %s: %w", c, err))
		}
	}
	s.wakeOwnerOf(r, record.Object{})
	// A claimant on another Backend hears nothing of the edit, and would stay Ready without its member.
	for object, claim := range r.Claims {
		if slices.ContainsFunc(sortedKeys(blocked), claim.Has) {
			s.others.wake(object, 0)
		}
	}
	return failed
}

func (s *sweeper) announce(key queue.Key, eventType, reason, message string) {
	var object corev1alpha1.Backend
	if s.env.Scope.Get(key, &object) == nil {
		s.env.Events.Record(&object, eventType, reason, message)
	}
}
