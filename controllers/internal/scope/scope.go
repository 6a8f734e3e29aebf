// Package scope watches the namespaces that the operator serves, and nothing else.
//
// Each listed namespace has a cache of its own, a zone, that starts when the namespace can be
// read and stops when it cannot. controller-runtime's multi-namespace cache waits for all of
// its namespaces, so that one missing RoleBinding would stop every tenant.
package scope

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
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
	config            *rest.Config
	options           cache.Options
	api               client.Client
	readable          *prometheus.GaugeVec
	log               logr.Logger

	watches  []watch
	leftOut  []schema.GroupVersionKind
	operator *zone
	tenants  map[string]*zone // by namespace; "" in a cluster-wide install
	labels   labelWatch
	started  chan struct{}
}

// New returns a scope that watches nothing yet. api must not be cached.
func New(c cluster.Cluster, api client.Client, namespaces Namespaces, operatorNamespace string, readable *prometheus.GaugeVec, log logr.Logger) *Scope {
	s := newScope(api, namespaces, operatorNamespace)
	s.config, s.readable, s.log = c.GetConfig(), readable, log
	s.options = cache.Options{
		HTTPClient:                  c.GetHTTPClient(),
		Scheme:                      c.GetScheme(),
		Mapper:                      c.GetRESTMapper(),
		DefaultTransform:            trim,
		ReaderFailOnMissingInformer: true,
	}
	return s
}

func newScope(api client.Client, namespaces Namespaces, operatorNamespace string) *Scope {
	s := &Scope{Namespaces: namespaces, operatorNamespace: operatorNamespace, api: api, tenants: map[string]*zone{}, started: make(chan struct{})}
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
func (s *Scope) Start(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.labels.lifetime = ctx

	if err := s.operator.open(ctx); err != nil {
		return unlessStopped(ctx, fmt.Errorf("reading the operator's namespace %s: %w", s.operatorNamespace, err))
	}
	var tried sync.WaitGroup
	for namespace, z := range s.tenants {
		if namespace != "" {
			tried.Add(1)
			go z.supervise(ctx, sync.OnceFunc(tried.Done))
		} else if err := z.open(ctx); err != nil {
			return unlessStopped(ctx, fmt.Errorf("reading all namespaces (with only Roles, set --watch-namespaces): %w", err))
		}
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
	cached, ok, err := c.stores[kind].GetByKey(key.String())
	if err != nil {
		return err
	}
	if !ok {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(objectOf(cached)).Elem())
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
		s.zoneFor(kind, namespace).each(kind, toolscache.NamespaceIndex, namespace, visit)
		return
	}
	for _, z := range s.tenants {
		z.each(kind, "", "", visit)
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

// newCache returns a cache of one namespace, or with "" of all but the excluded, which the
// API server filters out.
func (s *Scope) newCache(namespace string, onInformer func(toolscache.SharedIndexInformer)) (cache.Cache, error) {
	options := s.options
	options.NewInformer = func(source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		// Secrets are only ever looked up by name.
		if _, metadata := object.(*metav1.PartialObjectMetadata); metadata {
			indexers = toolscache.Indexers{}
		}
		informer := toolscache.NewSharedIndexInformer(source, object, resync, indexers)
		onInformer(informer)
		return informer
	}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	} else if len(s.excluded) > 0 {
		var terms []fields.Selector
		for _, name := range s.excluded {
			terms = append(terms, fields.OneTermNotEqualSelector("metadata.namespace", name))
		}
		options.DefaultFieldSelector = fields.AndSelectors(terms...)
	}
	return cache.New(s.config, options)
}
