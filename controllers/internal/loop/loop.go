// Package loop is the one reconcile loop that every kind runs on:
//
//	resolve the Backend -> check the grant -> observe -> plan -> apply -> write status
//
// A kind supplies a Task. The loop owns finalizers, modes, conditions, events, metrics,
// back-off and the refresh. Read loop.go, reconcile.go, pass.go, sync.go, kind.go, plan.go,
// pipeline.go, apply.go and write.go, in that order. For access that ends, read package tenure, and
// then admit.go, sweep.go, end.go and ended.go.
package loop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/auditlog"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/event"
	"github.com/credkeel/credkeel/controllers/internal/metrics"
	"github.com/credkeel/credkeel/controllers/internal/namelock"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
	"github.com/credkeel/credkeel/providers"
)

// Env is what all loops in one process share.
type Env struct {
	// API is not cached. Scope is.
	API      client.Client
	Scope    *scope.Scope
	Backends *backend.Registry
	Secrets  *secret.Tracker
	Tenure   *tenure.Store
	Metrics  *metrics.Metrics
	Events   *event.Recorder
	Log      logr.Logger
	Audit    auditlog.Log
	// Run starts something once this process leads.
	Run func(manager.Runnable) error
	// OnGone is told of each object that has no more passes. It is added to before the loops start.
	OnGone []func(queue.Waiter)

	RefreshInterval time.Duration
	Concurrency     int

	// Locks holds names as <Binding.System>/<name>.
	Locks namelock.Table

	// onMade holds what to call for Pass.Announce.
	onMade []func(Thing)
}

// Config describes one kind to the loop.
type Config[O corev1alpha1.Object] struct {
	// New returns an empty object.
	New func() O
	// ServedAs is the kind under which Backends serve it.
	ServedAs corev1alpha1.Kind
	// Where is where its objects are watched. Zero means scope.Tenants.
	Where scope.Where
	// NeedsNoBackend, if set, reports whether an object can do without a Backend. Its pass then has
	// none, its task is not authorized, and it observes with a nil provider.
	NeedsNoBackend func(O) bool
	// RetainsByDefault takes an unset deletionPolicy for Retain.
	RetainsByDefault bool
	// StaysWithSystem refuses a move to a Backend that leads to another broker or account.
	StaysWithSystem bool
	// ActsOnLiveReads lets no step rest on a read that objects share.
	ActsOnLiveReads bool
	// LeavesSecretsToKubernetes is set for a kind that usually has no finalizer, because
	// Kubernetes collects its Secrets along with it.
	LeavesSecretsToKubernetes bool
	// TearsDownInKubernetes is set for a kind whose deletion heeds the Backend's mode, but neither
	// uses the Backend nor waits for one that is lost.
	TearsDownInKubernetes bool
	// Release, if set, plans to remove what a deleted object has in Kubernetes that is not collected with it. It
	// is applied before Teardown, unless the object retains or only observes, and waits for no Backend.
	Release func(context.Context, *Pass[O]) (Plan, error)
	// Deadlines, if set, reads from status when the object's credentials fall due and expire;
	// zero for never. They are exported after every pass, also one that never reached the backend.
	Deadlines func(O) (due, expiry time.Time)
	// AwaitsRevocation, if set, reports whether revoke-at has yet to end the object's
	// credentials. An object that is not Ready then says so, in its message and a metric.
	AwaitsRevocation func(context.Context, *Pass[O]) bool
	// Principal, if set, points to the spec field that an Ender and its teardown need in order to find an
	// object's things. It is recorded before access is given, and set on the object that stands in for it.
	Principal func(O) *string
	// WaitsFor, if set, reports whether an object needs a thing, and so is woken when that is announced.
	WaitsFor func(O, Thing) bool
}

// Loop reconciles the objects of one kind.
type Loop[O corev1alpha1.Object, P providers.Client] struct {
	env     *Env
	config  Config[O]
	kind    Kind[O, P]
	dropIn  *DropIn[O, P]
	storage Storage[O]
	gvk     schema.GroupVersionKind
	queue   *queue.Queue

	// ender is nil for a kind whose access does not end, and recordedAs is the kind's name in records of access.
	ender      Ender[O, P]
	recordedAs string
	sweeps     *queue.Queue
	// working holds the keys of the objects whose passes may yet give access.
	working sync.Map

	mu            sync.Mutex
	memory        map[queue.Key]memory
	sweepFailures map[queue.Key]int
	sweepAskers   map[queue.Key][]string
}

// memory is what is carried from one reconcile of an object to the next.
type memory struct {
	// written is the resource version of the loop's own last write.
	written  string
	failures int
	// warned holds the warnings that stand, and have been announced.
	warned []string
	// interest is in what the last pass has read.
	interest *providers.Interest
	punctuality
}

// Add sets up the loop for a kind, or for the other operator's kind that dropIn describes unless
// that is nil. It fails if the CRD is not installed, unless the kind is optional.
func Add[O corev1alpha1.Object, P providers.Client](env *Env, config Config[O], kind Kind[O, P], dropIn *DropIn[O, P]) (*Loop[O, P], error) {
	storage := asItself(config.New)
	ender, _ := kind.(Ender[O, P])
	if dropIn != nil {
		storage, kind = dropIn.Storage, dropIn.Wrap(kind)
	}
	gvk, err := env.API.GroupVersionKindFor(storage.New())
	if err != nil {
		return nil, err
	}
	config.Where = cmp.Or(config.Where, scope.Tenants)
	if config.Where&scope.Optional == 0 {
		if _, err := env.API.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version); meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("the CRD for %s is not installed; install it, or switch this reconciler off with --controllers", gvk.GroupKind())
		} else if err != nil {
			return nil, err
		}
	}
	l := &Loop[O, P]{env: env, config: config, kind: kind, dropIn: dropIn, storage: storage, gvk: gvk, memory: map[queue.Key]memory{}, sweepAskers: map[queue.Key][]string{}}
	l.ender, l.recordedAs, l.sweepFailures = ender, gvk.GroupKind().String(), map[queue.Key]int{}
	l.queue, l.sweeps = queue.New(env.Concurrency, l.place), queue.New(env.Concurrency, l.placeSweep)
	env.Metrics.AddKind(gvk.Kind, l.queue.Len)
	env.Backends.Subscribe(l.backendChanged)
	if config.WaitsFor != nil {
		env.onMade = append(env.onMade, l.made)
	}
	env.Scope.OnLabelChange(func(namespace string) { l.wakeAll(namespace, func(O) bool { return true }) })
	env.Scope.OnNamespaceChange(l.wakeSweeps)
	if err := env.Scope.Watch(storage.New(), config.Where, l.objectChanged); err != nil {
		return nil, err
	}
	return l, env.Run(l)
}

// Start reconciles objects until ctx ends.
func (l *Loop[O, P]) Start(ctx context.Context) error {
	select {
	case <-l.env.Scope.StartedFor(l.gvk):
	case <-ctx.Done():
		return nil
	}
	var sweeping sync.WaitGroup
	loaded := make(chan struct{})
	sweeping.Go(func() { l.loadRecords(ctx, sync.OnceFunc(func() { close(loaded) })) })
	<-loaded
	sweeping.Go(func() {
		// A sweep goes by every namespace's Backends.
		select {
		case <-l.env.Scope.Started():
			l.sweeps.Run(ctx, l.sweepAlone)
		case <-ctx.Done():
		}
	})
	l.queue.Run(ctx, l.reconcile)
	sweeping.Wait()
	return nil
}

// Wake reconciles an object soon.
func (l *Loop[O, P]) Wake(key queue.Key) { l.queue.Add(key, queue.Urgent) }

func (l *Loop[O, P]) objectChanged(before, after client.Object) {
	l.env.Audit.Follow(before, after)
	key := client.ObjectKeyFromObject(scope.Either(before, after))
	switch {
	case before == nil && l.settled(after):
		l.queue.Add(key, queue.Routine)
	case before == nil, after == nil, edited(before, after):
		l.Wake(key)
	case l.settled(after) && !l.settled(before):
		l.queue.Demote(key)
	}
	if after == nil {
		l.vanished(before)
	}
	if len(l.holdings(key)) > 0 && (after == nil || l.storage.released(after) || before != nil && before.GetGeneration() != after.GetGeneration()) {
		l.sweeps.Add(key, queue.Urgent)
	}
}

func (l *Loop[O, P]) settled(stored client.Object) bool {
	return status.Settled(stored, &l.storage.View(stored).SyncStatus().Status)
}

// edited is false for the loop's own writes of status, finalizers and the noted pin.
func edited(before, after client.Object) bool {
	annotations := func(object client.Object) map[string]string {
		all := maps.Clone(object.GetAnnotations())
		delete(all, pinAnnotation)
		return all
	}
	return before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() ||
		!maps.Equal(annotations(before), annotations(after)) || !maps.Equal(before.GetLabels(), after.GetLabels())
}

func (l *Loop[O, P]) backendChanged(change backend.Change) {
	l.wakeAll(change.Namespace, func(object O) bool { return change.Concerns(l.request(object)) })
	l.wakeSweeps(change.Namespace)
}

func (l *Loop[O, P]) wakeAll(namespace string, concerned func(O) bool) {
	wake := func(object client.Object) {
		if concerned(l.storage.View(object)) {
			l.queue.Add(client.ObjectKeyFromObject(object), queue.Routine)
		}
	}
	l.env.Scope.Each(l.storage.New(), namespace, wake)
	if namespace == "" && l.config.Where&scope.Operator != 0 {
		l.env.Scope.Each(l.storage.New(), l.env.Scope.OperatorNamespace(), wake)
	}
}

func (l *Loop[O, P]) request(object O) backend.Request {
	return backend.RequestFor(l.config.ServedAs, object)
}

func (l *Loop[O, P]) place(key queue.Key) queue.Place {
	object, err := l.cached(key)
	if err != nil {
		return queue.Place{Pool: "/gone", Lane: key.Namespace}
	}
	request := l.request(object)
	if object.GetDeletionTimestamp() != nil {
		request = request.Pinned()
	}
	return l.env.Backends.Place(request)
}

func (l *Loop[O, P]) recall(key queue.Key) memory {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.memory[key]
}

func (l *Loop[O, P]) remember(key queue.Key, m memory) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m.interest == nil {
		delete(l.memory, key)
	} else {
		l.memory[key] = m
	}
}
