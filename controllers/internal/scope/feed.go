package scope

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers/internal/failure"
)

const (
	syncTimeout = 2 * time.Minute
	// A watch that lasted this long was sound, and is opened again without a pause.
	soundWatch = 10 * time.Second
)

// feed keeps a store equal to the API server's objects of one kind in one zone. It does the work
// of an informer in one goroutine, where that takes ten, as 1,000 namespaces have 10,000 of them.
type feed struct {
	source
	store *store
	// watches are told of each change, once the feed follows.
	watches []watch
	// version is what the store is up to, or "" if it must be listed.
	version string
	changes io.ReadCloser

	stop context.CancelFunc
	// run tells the watches of each change until stop is called. Nothing else changes the store.
	run func()
}

// openFeed returns a feed whose store is filled. Its watches, all of one kind, have been told nothing.
func (s *Scope) openFeed(ctx context.Context, watches []watch, namespace string) (*feed, error) {
	source, err := s.sourceOf(watches[0], namespace)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	f := &feed{source: source, store: newStore(watches), stop: stop}
	f.run = func() { f.follow(ctx) }
	timeout := time.AfterFunc(syncTimeout, stop)
	if err = f.connect(ctx); !timeout.Stop() {
		err = fmt.Errorf("the cache of %s did not fill within %s", f.resource.Resource, syncTimeout)
	}
	if err != nil {
		stop()
		return nil, err
	}
	f.watches = watches
	return f, nil
}

// connect opens the watch, after a list if there is no version to go on from.
func (f *feed) connect(ctx context.Context) (err error) {
	if f.version == "" {
		if err := f.refill(ctx); err != nil {
			return err
		}
	}
	f.changes, err = f.watch(ctx, f.version)
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused && !apierrors.IsTooManyRequests(err) {
		f.version = ""
	}
	return err
}

// refill removes objects only once the list is known to be whole.
func (f *feed) refill(ctx context.Context) (err error) {
	unseen := sets.New(f.store.all()...)
	f.version, err = f.list(ctx, func(object client.Object) {
		key := client.ObjectKeyFromObject(object)
		held := f.store.get(key)
		if unseen.Delete(held); held == nil || held.GetResourceVersion() != object.GetResourceVersion() {
			f.set(key, trim(object))
		}
	})
	if err != nil {
		return err
	}
	for gone := range unseen {
		f.set(client.ObjectKeyFromObject(objectOf(gone)), nil)
	}
	return nil
}

func (f *feed) set(key client.ObjectKey, after cached) {
	before := f.store.set(key, after)
	if before == nil && after == nil {
		return
	}
	for _, w := range f.watches {
		w.handler(objectOf(before), objectOf(after))
	}
}

func (f *feed) follow(ctx context.Context) {
	for failures := 0; ; failures++ {
		opened := time.Now()
		err := f.drain()
		if err == nil && time.Since(opened) > soundWatch {
			failures = 0
		}
		for ; ctx.Err() == nil; failures++ {
			if err != nil {
				f.scope.log.Error(err, "Watching failed, and is tried again", "resource", f.resource.Resource, "namespace", f.namespace)
			}
			if err = f.reconnect(ctx, failures); err == nil {
				break
			}
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// reconnect takes its turn, since a restart of the API server ends every watch at once.
func (f *feed) reconnect(ctx context.Context, failures int) error {
	if failures > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(failure.Backoff(failures)):
		}
	}
	if err := f.scope.reconnecting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.scope.reconnecting.Release(1)
	return f.connect(ctx)
}

// drain applies the changes of the open watch until it ends. That is no error, however it ends.
func (f *feed) drain() error {
	defer f.changes.Close()
	next := f.decodeWatch(f.changes)
	for {
		change, err := next()
		switch {
		case change.Type == "":
			return nil
		case change.Type == apiwatch.Error: // As a rule, the version is too old.
			f.version = ""
			return nil
		case err != nil: // To go on from the last version would bring the same object again.
			f.version = ""
			return err
		}
		f.version = change.Object.GetResourceVersion()
		switch key := client.ObjectKeyFromObject(change.Object); change.Type {
		case apiwatch.Added, apiwatch.Modified:
			f.set(key, trim(change.Object))
		case apiwatch.Deleted:
			f.set(key, nil)
		}
	}
}
