// Package backend resolves objects to Backends, keeps one live client for each, and reports
// their health.
//
// Read registry.go for how Backends are watched, and resolve.go for which one an object gets, as
// a Binding (binding.go). A liveBackend (live.go) reads its settings (settings.go) and makes a
// connection from them (connection.go), which health.go checks. removals.go has its removalLimit.
// The other files are special cases.
package backend

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/egress"
	"github.com/credkeel/credkeel/controllers/internal/event"
	"github.com/credkeel/credkeel/controllers/internal/metrics"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/rabbitref"
	"github.com/credkeel/credkeel/controllers/internal/removal"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// +kubebuilder:rbac:groups=credkeel.io,resources=backends,verbs=get;list;watch
// +kubebuilder:rbac:groups=credkeel.io,resources=backends/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups=credkeel.io,resources=backends,verbs=get;list;watch,namespace=credkeel-system
// +kubebuilder:rbac:groups=credkeel.io,resources=backends/status,verbs=update,namespace=credkeel-system
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch,namespace=credkeel-system

// Opener makes the client through which one kind uses a backend.
type Opener func(providers.Connection) (providers.Client, error)

// Flags is a backend given on the command line.
type Flags struct {
	Spec        corev1alpha1.BackendSpec
	Credentials map[string]string
}

// Config is what a Registry is made from.
type Config struct {
	// API must not be cached.
	API     client.Client
	REST    *rest.Config
	Scope   *scope.Scope
	Secrets *secret.Tracker
	Metrics *metrics.Metrics
	Events  *event.Recorder
	Log     logr.Logger

	Open  map[corev1alpha1.Kind]Opener
	Flags map[corev1alpha1.Kind]Flags
	// TenantBackends allows local Backends, at AllowedHosts.
	TenantBackends bool
	AllowedHosts   egress.Hosts
	// DirectReferences lets a reference into another namespace log in with its target's credentials,
	// and with no grant, if no shared Backend leads to that broker.
	DirectReferences bool
	// TokenFile holds the operator's own ServiceAccount token.
	TokenFile string
	// AwaitLease, if set, holds back every request to a backend while this replica may not be the leader.
	AwaitLease func(context.Context) error

	CheckInterval time.Duration
	Concurrency   int
}

// Registry knows every Backend.
type Registry struct {
	config      Config
	queue       *queue.Queue
	flags       map[corev1alpha1.Kind]*liveBackend
	subscribers []func(Change)
	targets     *rabbitref.Reader
	brake       *removal.Brake

	mu       sync.RWMutex
	backends map[client.ObjectKey]*liveBackend
	defaults map[corev1alpha1.Kind][]string // names of shared Backends, sorted
	deleted  map[string][]*liveBackend      // in their grace period, by namespace, oldest first
}

// NewRegistry returns a registry of the backends given by flags. Watch adds the Backend objects.
func NewRegistry(config Config) *Registry {
	r := &Registry{
		config:   config,
		targets:  rabbitref.NewReader(config.API),
		flags:    map[corev1alpha1.Kind]*liveBackend{},
		backends: map[client.ObjectKey]*liveBackend{},
		defaults: map[corev1alpha1.Kind][]string{},
		deleted:  map[string][]*liveBackend{},
	}
	r.queue = queue.New(config.Concurrency, func(key queue.Key) queue.Place { return r.placeOf(key, "") })
	r.brake = removal.New(config.API, config.Scope.OperatorNamespace(), func(key client.ObjectKey) { r.queue.Add(key, queue.Routine) })
	for kind, flags := range config.Flags {
		backend := &corev1alpha1.Backend{Spec: flags.Spec}
		backend.Name = backendtype.Of(&flags.Spec).Name
		r.flags[kind] = r.newLiveBackend(backend)
		r.flags[kind].flagCredentials = flags.Credentials
	}
	return r
}

// Watch follows Backend objects.
func (r *Registry) Watch() error {
	return r.config.Scope.Watch(&corev1alpha1.Backend{}, scope.Tenants|scope.Operator, r.handle)
}

// Subscribe registers a function to call when a Backend, its credentials or its health change.
// It is called before Start.
func (r *Registry) Subscribe(changed func(Change)) { r.subscribers = append(r.subscribers, changed) }

// Start checks the Backends' health until ctx ends, and then closes every client.
func (r *Registry) Start(ctx context.Context) error {
	select {
	case <-r.config.Scope.Started():
		r.queue.Run(ctx, r.check)
	case <-ctx.Done():
	}
	r.Close()
	return nil
}

// Close closes every client. Start does so itself when it ends.
func (r *Registry) Close() {
	for _, b := range r.all() {
		b.disconnect()
	}
}

// all returns every Backend, with those given by flags.
func (r *Registry) all() []*liveBackend {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.AppendSeq(slices.Collect(maps.Values(r.backends)), maps.Values(r.flags))
}

// Change says which Backend changed.
type Change struct {
	// Namespace is the only one that a local Backend serves, and "" for a shared one.
	Namespace string
	Name      string

	defaultFor []corev1alpha1.Kind
}

// Concerns reports whether the change may alter what the request resolves to, or what it may do there.
func (c Change) Concerns(request Request) bool {
	if request.Pin != nil && request.Pin.Name == c.Name {
		return true
	}
	if request.crossNamespace != nil {
		return c.Namespace == ""
	}
	if request.Ref != nil {
		return request.Ref.Name == c.Name
	}
	return slices.Contains(c.defaultFor, request.Kind)
}

// notify tells subscribers of a change to a Backend, which is or was the default for some kinds.
func (r *Registry) notify(key client.ObjectKey, defaultFor []corev1alpha1.Kind) {
	change := Change{Name: key.Name, defaultFor: defaultFor}
	if !r.isShared(key.Namespace) {
		change.Namespace = key.Namespace
	}
	for _, changed := range r.subscribers {
		changed(change)
	}
}

// isShared reports whether the Backends of a namespace are shared ones.
func (r *Registry) isShared(namespace string) bool {
	return namespace == r.config.Scope.OperatorNamespace()
}

func (r *Registry) handle(before, after client.Object) {
	old, _ := before.(*corev1alpha1.Backend)
	current, _ := after.(*corev1alpha1.Backend)
	key := client.ObjectKeyFromObject(scope.Either(before, after))
	r.store(key, current)

	// Only status or metadata changed.
	if old != nil && current != nil && old.UID == current.UID && old.Generation == current.Generation {
		const releaseAt = corev1alpha1.ReleaseAtAnnotation
		if status.Forced(current, &current.Status.Status) || old.Annotations[releaseAt] != current.Annotations[releaseAt] {
			r.queue.Add(key, queue.Urgent)
		}
		return
	}
	r.queue.Add(key, queue.Urgent)
	var defaultFor []corev1alpha1.Kind
	for _, state := range []*corev1alpha1.Backend{old, current} {
		if state != nil {
			defaultFor = append(defaultFor, state.Spec.DefaultFor...)
		}
	}
	r.notify(key, defaultFor)
	// Others that claim the same default report the clash in their status, so they are checked too.
	for _, kind := range defaultFor {
		for _, name := range r.defaultsFor(kind) {
			if r.isShared(key.Namespace) && name != key.Name {
				r.queue.Add(client.ObjectKey{Namespace: key.Namespace, Name: name}, queue.Routine)
			}
		}
	}
}

// store records a Backend's latest state, or with nil that it is gone.
func (r *Registry) store(key client.ObjectKey, backend *corev1alpha1.Backend) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch b := r.backends[key]; {
	case backend != nil && b != nil:
		b.object.Store(backend)
	case backend != nil:
		r.backends[key] = r.newLiveBackend(backend)
	case b != nil:
		delete(r.backends, key)
		r.keepDeleted(b)
	}
	if !r.isShared(key.Namespace) {
		return
	}
	for kind, names := range r.defaults {
		r.defaults[kind] = slices.DeleteFunc(names, func(name string) bool { return name == key.Name })
	}
	if backend == nil {
		return
	}
	for _, kind := range backend.Spec.DefaultFor {
		r.defaults[kind] = append(r.defaults[kind], key.Name)
		slices.Sort(r.defaults[kind])
	}
}

func (r *Registry) lookup(key client.ObjectKey) *liveBackend {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.backends[key]
}

func (r *Registry) defaultsFor(kind corev1alpha1.Kind) []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Clone(r.defaults[kind])
}
