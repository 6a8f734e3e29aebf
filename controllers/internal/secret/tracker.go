// Package secret reads, watches and writes the Secrets that objects use.
//
// Only Secrets' names and versions are watched. A Secret's content is fetched when an object
// asks for it, and kept only while some object still does.
package secret

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/scope"
)

// Larger Secrets are fetched each time, so that tenants cannot fill the operator's memory.
const maxKeptBytes = 16 << 10

// Tracker knows who uses which Secret, and wakes them when it changes.
type Tracker struct {
	api   client.Client
	scope *scope.Scope

	mu      sync.Mutex
	entries map[client.ObjectKey]*entry
	uses    map[queue.Waiter][]client.ObjectKey
	owned   map[ownerKey]map[string]struct{}
}

type ownerKey struct{ namespace, owner string }

// entry is a Secret that is in use. Its fields are guarded by the Tracker's mutex.
type entry struct {
	// seen holds the resource version that each user last read or wrote; "" for a missing Secret.
	seen map[queue.Waiter]string
	// version is that of the last read or write, and kept is its content unless that is large.
	version string
	kept    *corev1.Secret
	// While a request is under way, an event may only echo what it returns, so it is held back.
	requests int
	held     *string
}

// NewTracker watches Secrets' metadata. api must not be cached.
func NewTracker(api client.Client, s *scope.Scope, where scope.Where) (*Tracker, error) {
	t := &Tracker{
		api:     api,
		scope:   s,
		entries: map[client.ObjectKey]*entry{},
		uses:    map[queue.Waiter][]client.ObjectKey{},
		owned:   map[ownerKey]map[string]struct{}{},
	}
	return t, s.Watch(metadata(), where, t.handle)
}

func metadata() *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	return object
}

// Forget stops waking waiter.
func (t *Tracker) Forget(waiter queue.Waiter) { t.setUses(waiter, nil) }

func (t *Tracker) handle(before, after client.Object) {
	version := ""
	t.mu.Lock()
	if before != nil {
		t.index(before, false)
	}
	if after != nil {
		t.index(after, true)
		version = after.GetResourceVersion()
	}
	var behind []queue.Waiter
	if e, ok := t.entries[client.ObjectKeyFromObject(scope.Either(before, after))]; ok {
		behind = e.notice(version)
	}
	t.mu.Unlock()
	wake(behind)
}

// notice returns the users that have not seen this version.
func (e *entry) notice(version string) (behind []queue.Waiter) {
	if e.requests > 0 {
		e.held = &version
		return nil
	}
	for waiter, seen := range e.seen {
		if seen != version {
			behind = append(behind, waiter)
		}
	}
	return behind
}

func wake(waiters []queue.Waiter) {
	for _, waiter := range waiters {
		waiter.Wake()
	}
}

func (t *Tracker) index(object client.Object, present bool) {
	owner, ok := object.GetAnnotations()[corev1alpha1.OwnerAnnotation]
	if !ok {
		return
	}
	key := ownerKey{object.GetNamespace(), owner}
	if present {
		if t.owned[key] == nil {
			t.owned[key] = map[string]struct{}{}
		}
		t.owned[key][object.GetName()] = struct{}{}
		return
	}
	if delete(t.owned[key], object.GetName()); len(t.owned[key]) == 0 {
		delete(t.owned, key)
	}
}

func (t *Tracker) ownedBy(key ownerKey) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.owned[key]))
}

// use registers waiter before anything is read, so that no change can fall between the two.
func (t *Tracker) use(waiter queue.Waiter, key client.ObjectKey) *entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	e, ok := t.entries[key]
	if !ok {
		e = &entry{seen: map[queue.Waiter]string{}}
		t.entries[key] = e
	}
	if _, ok := e.seen[waiter]; !ok {
		e.seen[waiter] = ""
		t.uses[waiter] = append(t.uses[waiter], key)
	}
	return e
}

// setUses drops every Secret that waiter used but keep does not name.
func (t *Tracker) setUses(waiter queue.Waiter, keep []client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.uses[waiter] = slices.DeleteFunc(t.uses[waiter], func(key client.ObjectKey) bool {
		if slices.Contains(keep, key) {
			return false
		}
		if delete(t.entries[key].seen, waiter); len(t.entries[key].seen) == 0 {
			delete(t.entries, key)
		}
		return true
	})
	if len(t.uses[waiter]) == 0 {
		delete(t.uses, waiter)
	}
}

// get returns a Secret, or nil. It asks the API server unless the watch agrees with what is kept.
func (t *Tracker) get(ctx context.Context, waiter queue.Waiter, key client.ObjectKey, live bool) (*corev1.Secret, error) {
	e := t.use(waiter, key)
	if !live {
		if secret, ok := t.recall(ctx, waiter, key, e); ok {
			return secret, nil
		}
	}
	secret := &corev1.Secret{}
	err := t.track(waiter, e, func() (*corev1.Secret, error) {
		err := t.api.Get(ctx, key, secret)
		if apierrors.IsNotFound(err) {
			secret, err = nil, nil
		}
		return secret, err
	})
	return secret, err
}

func (t *Tracker) recall(ctx context.Context, waiter queue.Waiter, key client.ObjectKey, e *entry) (*corev1.Secret, bool) {
	// The cache is read under the mutex so that the event for any later change finds seen set.
	t.mu.Lock()
	defer t.mu.Unlock()
	watched := metadata()
	if err := t.scope.Get(ctx, key, watched); client.IgnoreNotFound(err) != nil {
		return nil, false
	}
	if watched.ResourceVersion != e.version || e.version != "" && e.kept == nil {
		return nil, false
	}
	e.seen[waiter] = e.version
	return e.kept.DeepCopy(), true
}

// track runs a request that yields the Secret's present state, and records that waiter has seen it.
func (t *Tracker) track(waiter queue.Waiter, e *entry, request func() (*corev1.Secret, error)) error {
	t.mu.Lock()
	e.requests++
	t.mu.Unlock()

	secret, err := request()

	t.mu.Lock()
	e.version, e.kept = "", nil
	switch {
	case err != nil:
		e.version = "unknown"
	case secret != nil:
		secret.ManagedFields = nil
		e.version = secret.ResourceVersion
		if secret.Size() <= maxKeptBytes {
			e.kept = secret.DeepCopy()
		}
	}
	if _, using := e.seen[waiter]; using && err == nil {
		e.seen[waiter] = e.version
	}
	var behind []queue.Waiter
	if e.requests--; e.requests == 0 && e.held != nil {
		version := *e.held
		e.held = nil
		behind = e.notice(version)
	}
	t.mu.Unlock()
	wake(behind)
	return err
}
