package templatefrom

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// maxWatched is how many ConfigMaps of one namespace are watched.
	maxWatched = 64
	// reopenInterval is the least time from one attempt to watch a ConfigMap to the next.
	reopenInterval = 5 * time.Second
)

// user is an object that uses ConfigMaps. It is comparable.
type user interface{ Wake() }

// watches holds a watch on each ConfigMap for as long as some object uses it.
type watches struct {
	open     func(context.Context, client.ObjectKey) (watch.Interface, error)
	lifetime context.Context
	stop     context.CancelFunc

	mu sync.Mutex
	// watched is by namespace and name.
	watched map[string]map[string]*watched
	uses    map[user][]*watched
}

// watched is one ConfigMap. Its users and refused are guarded by the mutex.
type watched struct {
	key   client.ObjectKey
	stop  context.CancelFunc
	users map[user]bool
	// refused is set while the operator lacks the right to watch it.
	refused bool
}

func newWatches(open func(context.Context, client.ObjectKey) (watch.Interface, error)) *watches {
	w := &watches{open: open, watched: map[string]map[string]*watched{}, uses: map[user][]*watched{}}
	w.lifetime, w.stop = context.WithCancel(context.Background())
	return w
}

// stopWith ends every watch when ctx ends.
func (w *watches) stopWith(ctx context.Context) error {
	<-ctx.Done()
	w.stop()
	return nil
}

// use has a change to these ConfigMaps, and to no others, wake u. It says by name why any of them is not watched.
func (w *watches) use(u user, namespace string, names []string) (unwatched map[string]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.uses[u] {
		if !slices.Contains(names, c.key.Name) {
			w.leave(u, c)
		}
	}
	delete(w.uses, u)

	unwatched = map[string]string{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		c := w.watched[namespace][name]
		switch {
		case c == nil && len(w.watched[namespace]) == maxWatched:
			unwatched[name] = fmt.Sprintf("%d others of the namespace are watched, which is the limit; keep templates in fewer ConfigMaps", maxWatched)
			continue
		case c == nil:
			c = w.start(client.ObjectKey{Namespace: namespace, Name: name})
		case c.refused:
			unwatched[name] = rightsAdvice
		}
		c.users[u], w.uses[u] = true, append(w.uses[u], c)
	}
	return unwatched
}

func (w *watches) leave(u user, c *watched) {
	if delete(c.users, u); len(c.users) > 0 {
		return
	}
	c.stop()
	if delete(w.watched[c.key.Namespace], c.key.Name); len(w.watched[c.key.Namespace]) == 0 {
		delete(w.watched, c.key.Namespace)
	}
}

func (w *watches) start(key client.ObjectKey) *watched {
	ctx, stop := context.WithCancel(w.lifetime)
	c := &watched{key: key, stop: stop, users: map[user]bool{}}
	if w.watched[key.Namespace] == nil {
		w.watched[key.Namespace] = map[string]*watched{}
	}
	w.watched[key.Namespace][key.Name] = c
	go wait.JitterUntilWithContext(ctx, func(ctx context.Context) { w.follow(ctx, c) }, reopenInterval, 0.1, false)
	return c
}

// follow returns when the watch ends. Its opening wakes the users too: the ConfigMap may have
// gone since they read it, or they may have been waiting for the right.
func (w *watches) follow(ctx context.Context, c *watched) {
	stream, err := w.open(ctx, c.key)
	if apierrors.IsForbidden(err) {
		w.tell(c, true)
	}
	if err != nil {
		return
	}
	defer stream.Stop()
	w.tell(c, false)
	for {
		select {
		case <-ctx.Done():
			return
		case event, open := <-stream.ResultChan():
			if !open || event.Type == watch.Error {
				return
			}
			w.tell(c, false)
		}
	}
}

// tell wakes the users, but only once for a refusal that lasts.
func (w *watches) tell(c *watched, refused bool) {
	w.mu.Lock()
	users, known := slices.Collect(maps.Keys(c.users)), refused && c.refused
	c.refused = refused
	w.mu.Unlock()
	if known {
		return
	}
	for _, u := range users {
		u.Wake()
	}
}
