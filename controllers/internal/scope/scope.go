// Package scope watches the namespaces that the operator serves, and nothing else.
//
// Each listed namespace has a cache of its own, a zone, that starts when the namespace can be
// read and stops when it cannot. controller-runtime's multi-namespace cache waits for all of
// its namespaces, so that one missing RoleBinding would stop every tenant.
//
// A zone (zone.go) has a feed for each kind (feed.go), which fills a store (store.go) from a
// source (source.go).
package scope

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
)

// ErrUnreadable means that a namespace is not watched just now, so nothing is known of its objects.
var ErrUnreadable = errors.New("the namespace is not being watched")

// Where says in which namespaces a kind is watched.
type Where int

const (
	// Tenants are the namespaces whose objects are reconciled.
	Tenants Where = 1 << iota
	// Operator is the operator's own namespace, whether or not it is also a tenant.
	Operator
	// Optional is added to those for a kind that an install may lack the CRD of or the rights on.
	// Its watch starts when they arrive, and holds up no other.
	Optional
)

// Scope is the operator's cached view of the cluster.
type Scope struct {
	Namespaces

	operatorNamespace string
	cluster           cluster.Cluster
	streams           *rest.RESTClient // set by Start
	api               client.Client
	readable          *prometheus.GaugeVec
	log               logr.Logger

	watches  []watch
	leftOut  []schema.GroupVersionKind
	operator *zone
	tenants  map[string]*zone // by namespace; "" in a cluster-wide install
	labels   labelWatch
	// reconnecting limits how many feeds open a watch again at once.
	reconnecting *semaphore.Weighted

	early []schema.GroupVersionKind
	// opened closes before the zones of --watch-namespaces are tried, and started after.
	opened, started chan struct{}
}

// New returns a scope that watches nothing yet. api must not be cached.
func New(c cluster.Cluster, api client.Client, namespaces Namespaces, operatorNamespace string, readable *prometheus.GaugeVec, log logr.Logger) *Scope {
	s := newScope(api, namespaces, operatorNamespace)
	s.cluster, s.readable, s.log = c, readable, log
	s.reconnecting = semaphore.NewWeighted(parallelZones)
	for _, namespace := range s.watched {
		s.tenants[namespace].tried = make(chan struct{})
	}
	return s
}

func newScope(api client.Client, namespaces Namespaces, operatorNamespace string) *Scope {
	s := &Scope{Namespaces: namespaces, operatorNamespace: operatorNamespace, api: api, tenants: map[string]*zone{}}
	s.opened, s.started = make(chan struct{}), make(chan struct{})
	s.operator = &zone{scope: s, namespace: operatorNamespace, where: Operator}
	for _, namespace := range s.watched {
		s.tenants[namespace] = &zone{scope: s, namespace: namespace, where: Tenants}
	}
	if s.ClusterWide() {
		s.tenants[""] = &zone{scope: s, where: Tenants}
	}
	return s
}

// OperatorNamespace returns the operator's own namespace.
func (s *Scope) OperatorNamespace() string { return s.operatorNamespace }

// Watch caches the kind of object and tells handler of every change. It is called before Start.
func (s *Scope) Watch(object client.Object, where Where, handler Handler) error {
	kind, err := s.api.GroupVersionKindFor(object)
	if err != nil || slices.Contains(s.leftOut, kind) {
		return err
	}
	if slices.ContainsFunc(s.watches, func(w watch) bool { return w.kind == kind && w.optional() != (where&Optional != 0) }) {
		return fmt.Errorf("%s is watched both as an optional kind and as a required one", kind.Kind)
	}
	s.watches = append(s.watches, watch{object: object, kind: kind, where: where, handler: handler})
	return nil
}

// Start runs the caches until ctx ends. It fails if the operator's own namespace, or in a
// cluster-wide install the cluster, cannot be read.
func (s *Scope) Start(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.labels.lifetime = ctx
	if s.streams, err = newStreamClient(s.cluster); err != nil {
		return err
	}

	if err := s.operator.open(ctx); err != nil {
		return unlessStopped(ctx, fmt.Errorf("reading the operator's namespace %s: %w", s.operatorNamespace, err))
	}
	if s.ClusterWide() {
		if err := s.tenants[""].open(ctx); err != nil {
			return unlessStopped(ctx, fmt.Errorf("reading all namespaces (with only Roles, set --watch-namespaces): %w", err))
		}
	}
	close(s.opened)

	var tried sync.WaitGroup
	turns := make(chan struct{}, parallelZones)
	for _, namespace := range s.watched {
		z := s.tenants[namespace]
		turns <- struct{}{}
		tried.Add(1)
		go z.supervise(ctx, sync.OnceFunc(func() {
			close(z.tried)
			<-turns
			tried.Done()
		}))
	}
	tried.Wait()
	for _, kind := range s.optionalKinds() {
		tried.Add(1)
		go s.superviseOptional(ctx, kind, sync.OnceFunc(tried.Done))
	}
	tried.Wait()
	close(s.started)
	<-ctx.Done()
	return nil
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// NeedLeaderElection is false so that a standby keeps warm caches.
func (*Scope) NeedLeaderElection() bool { return false }

// Started closes once every namespace is either cached or known to be unreadable.
func (s *Scope) Started() <-chan struct{} { return s.started }

// StartEarly says that the objects of a kind read no other namespace without Await, and no optional
// kind. They need not wait until a great many namespaces have all been read. It is called before Start.
func (s *Scope) StartEarly(kind schema.GroupVersionKind) { s.early = append(s.early, kind) }

// StartedFor closes once the objects of a kind may be reconciled, in each namespace that is readable.
func (s *Scope) StartedFor(kind schema.GroupVersionKind) <-chan struct{} {
	if slices.Contains(s.early, kind) {
		return s.opened
	}
	return s.started
}

// Await returns once a namespace is either cached or known to be unreadable. It is not for a Handler.
func (s *Scope) Await(ctx context.Context, namespace string) {
	if z := s.tenantZone(namespace); z != nil && z.tried != nil {
		select {
		case <-z.tried:
		case <-ctx.Done():
		}
	}
}

// Readable reports whether the handlers have been told of every object in a tenant namespace.
func (s *Scope) Readable(namespace string) bool {
	z := s.tenantZone(namespace)
	return z != nil && z.readable.Load()
}

// ReadableFor is Readable for the objects of one kind, which may be watched in the operator's
// namespace although that is no tenant.
func (s *Scope) ReadableFor(kind schema.GroupVersionKind, namespace string) bool {
	z := s.zoneFor(kind, namespace)
	return z != nil && z.readable.Load()
}

// Get reads one object, which shares its maps and slices with the cache and must not be changed.
func (s *Scope) Get(key client.ObjectKey, into client.Object) error {
	kind, err := s.api.GroupVersionKindFor(into)
	if err != nil {
		return err
	}
	c := s.zoneFor(kind, key.Namespace).current()
	if _, metadata := into.(*metav1.PartialObjectMetadata); c == nil || c.stores[kind] == nil || metadata && c.partial {
		return ErrUnreadable
	}
	held := c.stores[kind].get(key)
	if held == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(objectOf(held)).Elem())
	into.GetObjectKind().SetGroupVersionKind(kind)
	return nil
}

// Each visits the cached objects of example's kind in one namespace, or with "" in every
// readable tenant namespace. They are shared with the cache and must not be changed.
func (s *Scope) Each(example client.Object, namespace string, visit func(client.Object)) {
	kind, err := s.api.GroupVersionKindFor(example)
	if err != nil {
		return
	}
	if namespace != "" {
		s.zoneFor(kind, namespace).each(kind, func(s *store) []cached { return s.in(namespace) }, visit)
		return
	}
	for _, z := range s.tenants {
		z.each(kind, (*store).all, visit)
	}
}

func (s *Scope) zoneFor(kind schema.GroupVersionKind, namespace string) *zone {
	if namespace == s.operatorNamespace && slices.ContainsFunc(s.watches, func(w watch) bool { return w.kind == kind && w.where&Operator != 0 }) {
		return s.operator
	}
	return s.tenantZone(namespace)
}

func (s *Scope) tenantZone(namespace string) *zone {
	if s.ClusterWide() && s.Contains(namespace) {
		return s.tenants[""]
	}
	return s.tenants[namespace]
}
