package scope

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// How often an unreadable namespace is tried again, and a readable one is checked. An
	// open watch outlives the RoleBinding that allowed it, so only asking shows the loss.
	retryInterval   = 5 * time.Second
	recheckInterval = 30 * time.Second
	// Past this many namespaces, a check asks about one kind, and the next about the next.
	manyZones = 100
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
	// following counts the feeds that run.
	following sync.WaitGroup
	// tried closes after the first attempt to open a zone of --watch-namespaces. Others have none.
	tried chan struct{}
}

// zoneCache does not change. It is replaced when an optional kind is added.
type zoneCache struct {
	stops  []context.CancelFunc
	stores map[schema.GroupVersionKind]*store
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
	for round := 0; ; round++ {
		err := z.tend(ctx, round)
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
func (z *zone) tend(ctx context.Context, round int) error {
	kinds := byKind(z.required())
	if z.current() == nil {
		// A zone that was refused one kind is not to download the others each time.
		if round > 0 {
			if err := z.probe(ctx, kinds...); err != nil {
				return err
			}
		}
		if err := z.open(ctx); err != nil {
			return err
		}
	} else {
		if len(z.scope.watched) > manyZones {
			kinds = kinds[round%len(kinds):][:1]
		}
		if err := z.probe(ctx, kinds...); apierrors.IsForbidden(err) {
			z.close()
			return err
		}
	}
	// With cluster-wide rights a missing namespace can be watched, and merely looks empty.
	if z.empty() && apierrors.IsNotFound(z.scope.admits(ctx, z.namespace)) {
		return errors.New("the namespace does not exist")
	}
	return nil
}

// probe asks whether each kind may be listed.
func (z *zone) probe(ctx context.Context, kinds ...[]watch) error {
	for _, watches := range kinds {
		if err := z.scope.mayList(ctx, watches[0].kind, z.namespace); err != nil {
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
	// Authorization is all that is asked about, so select nothing, from the API server's cache.
	return s.api.List(ctx, list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}},
		client.InNamespace(namespace), client.MatchingFields{"metadata.name": "-"})
}

// open fills the cache, and only then tells the handlers, which may read any required kind from it.
func (z *zone) open(ctx context.Context) error {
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
func (z *zone) add(ctx context.Context, watches []watch) error {
	kinds := byKind(watches)
	feeds, errs := make([]*feed, len(kinds)), make([]error, len(kinds))
	var opening sync.WaitGroup
	for i, kind := range kinds {
		opening.Go(func() { feeds[i], errs[i] = z.scope.openFeed(ctx, kind, z.namespace) })
	}
	opening.Wait()
	if err := cmp.Or(errs...); err != nil {
		for _, f := range feeds {
			if f != nil {
				f.stop()
			}
		}
		return err
	}

	c := &zoneCache{stores: map[schema.GroupVersionKind]*store{}}
	if before := z.current(); before != nil {
		c.stops = slices.Clone(before.stops)
		maps.Copy(c.stores, before.stores)
	}
	for i, f := range feeds {
		c.stops, c.stores[kinds[i][0].kind] = append(c.stops, f.stop), f.store
	}
	z.running.Store(c)
	z.introduce(watches)
	for _, f := range feeds {
		z.following.Go(f.run)
	}
	return nil
}

// introduce tells some watches of every object, as new.
func (z *zone) introduce(watches []watch) {
	for _, w := range watches {
		z.each(w.kind, (*store).all, func(object client.Object) { w.handler(nil, object) })
	}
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
	z.following.Wait()
	for _, w := range z.watches() {
		if c.stores[w.kind] == nil {
			continue
		}
		for _, object := range c.stores[w.kind].all() {
			w.handler(objectOf(object), nil)
		}
	}
}

func (z *zone) empty() bool {
	for _, store := range z.current().stores {
		if !store.empty() {
			return false
		}
	}
	return true
}

// each visits the objects that choose takes from the store of a kind.
func (z *zone) each(kind schema.GroupVersionKind, choose func(*store) []cached, visit func(client.Object)) {
	c := z.current()
	if c == nil || c.stores[kind] == nil {
		return
	}
	for _, object := range choose(c.stores[kind]) {
		visit(objectOf(object))
	}
}
