// Package secret reads, watches and writes the Secrets that objects use.
//
// Only Secrets' names and versions are watched. A Secret's content is fetched when an object
// asks for it, and kept only while some object still does.
package secret

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	uses    map[queue.Waiter][]*use
	owned   map[ownerKey][]string // sorted
	copies  map[queue.Waiter]*Copies
	// followers wait for offers. A key without a name stands for a whole namespace.
	followers relation[client.ObjectKey]

	flows flows
}

type ownerKey struct{ namespace, owner string }

// entry is a Secret that is in use. Its fields are guarded by the Tracker's mutex.
type entry struct {
	key  client.ObjectKey
	uses []*use
	// version and owners are those of the last read or write. kept is its content unless that is
	// large, encoded, which takes a third of the memory.
	version string
	owners  []string
	kept    []byte
	// While a request is under way, an event may only echo what it returns, so it is held back.
	requests int
	held     *string
}

// use is one waiter's interest in one Secret.
type use struct {
	*entry
	waiter queue.Waiter
	// seen is the resource version that the waiter last read or wrote; "" for a missing Secret.
	seen string
}

// NewTracker watches Secrets' metadata. api must not be cached.
func NewTracker(api client.Client, s *scope.Scope, where scope.Where) (*Tracker, error) {
	t := &Tracker{
		api:     api,
		scope:   s,
		entries: map[client.ObjectKey]*entry{},
		uses:    map[queue.Waiter][]*use{},
		owned:   map[ownerKey][]string{},
		copies:  map[queue.Waiter]*Copies{},
		flows:   flows{caught: map[queue.Waiter]bool{}},
	}
	return t, s.Watch(metadata(), where, t.handle)
}

func metadata() *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	return object
}

// Forget stops waking waiter.
func (t *Tracker) Forget(waiter queue.Waiter) {
	t.Begin(waiter, "", false).End()
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.copies, waiter)
}

func (t *Tracker) handle(before, after client.Object) {
	// A void offer is an empty one.
	offered, _ := OfferOf(before)
	offers, _ := OfferOf(after)
	version := ""
	t.mu.Lock()
	if before != nil {
		t.index(before, false)
	}
	if after != nil {
		t.index(after, true)
		version = after.GetResourceVersion()
	}
	behind := slices.Concat(t.copyKeepers(before), t.copyKeepers(after), t.offeredTo(before, offered), t.offeredTo(after, offers))
	if e, ok := t.entries[client.ObjectKeyFromObject(scope.Either(before, after))]; ok {
		behind = append(behind, e.notice(version)...)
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
	for _, u := range e.uses {
		if u.seen != version {
			behind = append(behind, u.waiter)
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
	for _, owner := range indexedAs(object.GetAnnotations()) {
		key := ownerKey{object.GetNamespace(), owner}
		names := t.owned[key]
		switch i, found := slices.BinarySearch(names, object.GetName()); {
		case present && !found:
			names = slices.Insert(names, i, object.GetName())
		case found && !present:
			names = slices.Delete(names, i, i+1)
		}
		if t.owned[key] = names; len(names) == 0 {
			delete(t.owned, key)
		}
	}
}

// ownedBy adds to what the watch has reported the Secrets that waiter has just written.
func (t *Tracker) ownedBy(waiter queue.Waiter, key ownerKey) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	names := slices.Clone(t.owned[key])
	for _, u := range t.uses[waiter] {
		if key.namespace == u.key.Namespace && slices.Contains(u.owners, key.owner) {
			names = append(names, u.key.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// use registers waiter before anything is read, so that no change can fall between the two.
func (t *Tracker) use(waiter queue.Waiter, key client.ObjectKey) *use {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, u := range t.uses[waiter] {
		if u.key == key {
			return u
		}
	}
	e, ok := t.entries[key]
	if !ok {
		e = &entry{key: key}
		t.entries[key] = e
	}
	u := &use{entry: e, waiter: waiter}
	e.uses, t.uses[waiter] = append(e.uses, u), append(t.uses[waiter], u)
	return u
}

// setUses drops every Secret that waiter used but keep does not name.
func (t *Tracker) setUses(waiter queue.Waiter, keep []client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.uses[waiter] = slices.DeleteFunc(t.uses[waiter], func(u *use) bool {
		if slices.Contains(keep, u.key) {
			return false
		}
		if u.uses = slices.DeleteFunc(u.uses, func(other *use) bool { return other == u }); len(u.uses) == 0 {
			delete(t.entries, u.key)
		}
		return true
	})
	if len(t.uses[waiter]) == 0 {
		delete(t.uses, waiter)
	}
}

// get returns a Secret, or nil. It asks the API server unless the watch agrees with what is kept.
func (t *Tracker) get(ctx context.Context, waiter queue.Waiter, key client.ObjectKey, live bool) (*corev1.Secret, error) {
	u, secret := t.use(waiter, key), &corev1.Secret{}
	if !live {
		if kept, ok := t.recall(u); ok && kept == nil {
			return nil, nil
		} else if ok {
			return secret, secret.Unmarshal(kept)
		}
	}
	err := t.track(u, func() (*corev1.Secret, error) {
		err := t.api.Get(ctx, key, secret)
		if apierrors.IsNotFound(err) {
			secret, err = nil, nil
		}
		return secret, err
	})
	return secret, err
}

// recall returns what is kept of a Secret, nil if it is known to be missing.
func (t *Tracker) recall(u *use) (kept []byte, ok bool) {
	// The cache is read under the mutex so that the event for any later change finds seen set.
	t.mu.Lock()
	defer t.mu.Unlock()
	watched := metadata()
	if err := t.scope.Get(u.key, watched); client.IgnoreNotFound(err) != nil {
		return nil, false
	}
	if watched.ResourceVersion != u.version || u.version != "" && u.kept == nil {
		return nil, false
	}
	u.seen = u.version
	return u.kept, true
}

// track runs a request that yields the Secret's present state, and records that its waiter has seen it.
func (t *Tracker) track(u *use, request func() (*corev1.Secret, error)) error {
	t.mu.Lock()
	u.requests++
	t.mu.Unlock()

	secret, err := request()

	t.mu.Lock()
	if err != nil {
		u.version, u.kept = "unknown", nil
	} else {
		u.keep(secret)
		u.seen = u.version
	}
	var behind []queue.Waiter
	if u.requests--; u.requests == 0 && u.held != nil {
		version := *u.held
		u.held = nil
		behind = u.notice(version)
	}
	t.mu.Unlock()
	wake(behind)
	return err
}

func (e *entry) keep(secret *corev1.Secret) {
	e.version, e.owners, e.kept = "", nil, nil
	if secret == nil {
		return
	}
	secret.ManagedFields = nil
	e.version, e.owners = secret.ResourceVersion, indexedAs(secret.Annotations)
	if secret.Size() <= maxKeptBytes {
		e.kept, _ = secret.Marshal() // Without it, the Secret is fetched again.
	}
}
