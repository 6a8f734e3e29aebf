package scope

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// How often an unreadable namespace is tried again, and a readable one is checked. An
	// open watch outlives the RoleBinding that allowed it, so only asking shows the loss.
	retryInterval   = 5 * time.Second
	recheckInterval = 30 * time.Second

	syncTimeout = 2 * time.Minute
)

// zone is the cache of one namespace, or with "" of the whole cluster.
type zone struct {
	scope     *Scope
	namespace string
	where     Where

	// changing is held while kinds are added to the zone, and while it is being closed.
	changing sync.Mutex
	running  atomic.Pointer[zoneCache]
	readable atomic.Bool
}

// zoneCache does not change. It is replaced when an optional kind is added.
type zoneCache struct {
	stops  []context.CancelFunc
	stores map[schema.GroupVersionKind]toolscache.Indexer
	// partial is set where Secrets were listed only in part, which cannot tell that one is missing.
	partial bool
}

func (z *zone) current() *zoneCache {
	if z == nil {
		return nil
	}
	return z.running.Load()
}

// watches returns the watches that this zone serves. Where the operator's namespace is also
// a tenant, a kind that is watched for both is left to the operator's zone.
func (z *zone) watches() []watch {
	var served []watch
	for _, w := range z.scope.watches {
		if w.where&z.where == 0 {
			continue
		}
		if z.where == Tenants && w.where&Operator != 0 {
			w.handler = w.handler.outside(z.scope.operatorNamespace)
		}
		served = append(served, w)
	}
	return served
}

// required returns the watches without which the zone cannot open.
func (z *zone) required() []watch { return slices.DeleteFunc(z.watches(), watch.optional) }

// supervise keeps the zone open whenever its namespace can be read. It calls tried after each attempt.
func (z *zone) supervise(ctx context.Context, tried func()) {
	defer tried()
	log := z.scope.log.WithValues("namespace", z.namespace)
	gauge := z.scope.readable.WithLabelValues(z.namespace)
	reported := ""
	for {
		err := z.tend(ctx)
		if ctx.Err() != nil {
			return
		}
		pause := recheckInterval
		if err == nil {
			gauge.Set(1)
			if reported != "" {
				log.Info("Namespace can be read now and is being watched")
			}
			reported = ""
		} else {
			gauge.Set(0)
			pause = retryInterval
			if reported != err.Error() {
				log.Error(err, "Cannot watch namespace; create it and its RoleBinding. Other namespaces carry on")
			}
			reported = err.Error()
		}
		tried()
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 0.1)):
		}
	}
}

// tend opens a closed zone, or closes an open one that may no longer be read.
func (z *zone) tend(ctx context.Context) error {
	if z.current() == nil {
		if err := z.open(ctx); err != nil {
			return err
		}
	} else if err := z.probe(ctx); apierrors.IsForbidden(err) {
		z.close()
		return err
	}
	// With cluster-wide rights a missing namespace can be watched, and merely looks empty.
	if z.empty() && apierrors.IsNotFound(z.scope.admits(ctx, z.namespace)) {
		return errors.New("the namespace does not exist")
	}
	return nil
}

// probe lists each kind once. An informer would retry a refusal for ever and tell nobody.
func (z *zone) probe(ctx context.Context) error {
	for _, w := range z.required() {
		if err := z.scope.mayList(ctx, w.kind, z.namespace); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scope) mayList(ctx context.Context, kind schema.GroupVersionKind, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, recheckInterval)
	defer cancel()
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	// Authorization is all that is asked about, so select nothing.
	return s.api.List(ctx, list, client.InNamespace(namespace), client.MatchingFields{"metadata.name": "-"})
}

// open fills the cache, and only then tells the handlers, which may read any required kind from it.
func (z *zone) open(ctx context.Context) error {
	if err := z.probe(ctx); err != nil {
		return err
	}
	z.changing.Lock()
	defer z.changing.Unlock()
	if err := z.add(ctx, z.required()); err != nil {
		return err
	}
	z.readable.Store(true)
	z.scope.labels.announce(z.namespace)
	return nil
}

// add puts the kinds of some watches beside those that the zone has, and tells their handlers.
// It needs z.changing held.
func (z *zone) add(ctx context.Context, watches []watch) (err error) {
	// The cache of a named namespace wraps its informers, so their stores are noted as they are made.
	var made toolscache.SharedIndexInformer
	fresh, err := z.scope.newCache(z.namespace, func(informer toolscache.SharedIndexInformer) { made = informer })
	if err != nil {
		return err
	}
	before := z.current()
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		if err != nil {
			z.running.Store(before)
			stop()
		}
	}()
	syncing, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()

	c := &zoneCache{stops: []context.CancelFunc{stop}, stores: map[schema.GroupVersionKind]toolscache.Indexer{}}
	if before != nil {
		c.stops = append(c.stops, before.stops...)
		maps.Copy(c.stores, before.stores)
	}
	informers := make([]cache.Informer, len(watches))
	for i, w := range watches {
		if informers[i], err = fresh.GetInformer(ctx, w.object); err != nil {
			return err
		}
		if c.stores[w.kind] == nil {
			c.stores[w.kind] = made.GetIndexer()
		}
		if err := c.stores[w.kind].AddIndexers(w.indexers); err != nil {
			return err
		}
	}
	go func() {
		if err := fresh.Start(ctx); err != nil {
			z.scope.log.Error(err, "Cache stopped", "namespace", z.namespace)
		}
	}()
	if awaitSync(syncing, informers) != nil {
		return fmt.Errorf("the cache did not fill within %s", syncTimeout)
	}
	z.running.Store(c)

	told := make([]toolscache.ResourceEventHandlerRegistration, len(watches))
	for i, w := range watches {
		if told[i], err = informers[i].AddEventHandler(w.handler.forInformer()); err != nil {
			return err
		}
	}
	return awaitSync(ctx, told)
}

// awaitSync looks ten times as often as client-go's wait, four of which would add up at each start.
func awaitSync[T interface{ HasSynced() bool }](ctx context.Context, all []T) error {
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(all, func(one T) bool { return !one.HasSynced() }), nil
	})
}

// close stops the cache and tells the handlers that its objects are out of sight.
func (z *zone) close() {
	z.changing.Lock()
	defer z.changing.Unlock()
	z.readable.Store(false)
	z.scope.labels.announce(z.namespace)
	c := z.running.Swap(nil)
	for _, stop := range c.stops {
		stop()
	}
	for _, w := range z.watches() {
		if c.stores[w.kind] == nil {
			continue
		}
		for _, object := range c.stores[w.kind].List() {
			w.handler(objectOf(object), nil)
		}
	}
}

func (z *zone) empty() bool {
	for _, store := range z.current().stores {
		if len(store.ListKeys()) > 0 {
			return false
		}
	}
	return true
}

// each visits the objects that an index has under a key, or with no index all of them.
func (z *zone) each(kind schema.GroupVersionKind, index, key string, visit func(client.Object)) {
	c := z.current()
	if c == nil || c.stores[kind] == nil {
		return
	}
	var objects []any
	if index == "" {
		objects = c.stores[kind].List()
	} else {
		// A kind without that index has nothing under any key.
		objects, _ = c.stores[kind].ByIndex(index, key)
	}
	for _, object := range objects {
		visit(objectOf(object))
	}
}
