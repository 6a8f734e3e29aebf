package secret

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/queue"
)

// Copies is one object's access to a Secret that it keeps in many namespaces. Unlike a Session, it
// keeps a Secret of any size, and data that is equal only once. It lasts until Tracker.Forget, and
// wakes its waiter for any change of a Secret that has the name or names the owner.
//
// The Secrets that it returns are shared, and must not be changed. It is not for concurrent use.
type Copies struct {
	tracker *Tracker
	// owner and name are written under the tracker's mutex.
	owner Owner
	name  string

	known map[client.ObjectKey]knownCopy
	// contents is the data that was seen last, the latest first.
	contents []map[string][]byte
	setbacks map[string]Setback
}

// sharedContents is enough for the data before a change, the data after it, and a copy that was edited.
const sharedContents = 3

type knownCopy struct {
	secret *corev1.Secret
	// whole is false if the data was left out.
	whole bool
}

// Setback is the last of the writes in a row that have failed in one namespace.
type Setback struct {
	Err error
	At  time.Time
	// Backoff grows with their count.
	Backoff time.Duration
	count   int
}

// Copies returns the waiter's Copies, which are from now on those of this owner and name.
// The owner has a Home, and its Namespace does not matter.
func (s *Session) Copies(owner Owner, name string) *Copies {
	t := s.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	c, ok := t.copies[s.waiter]
	if !ok {
		c = &Copies{tracker: t, known: map[client.ObjectKey]knownCopy{}, setbacks: map[string]Setback{}}
		t.copies[s.waiter] = c
	}
	c.owner, c.name = owner, name
	return c
}

// copyKeepers returns the waiters whose Copies a Secret, which may be nil, is or stands in the way of.
// It needs the mutex held.
func (t *Tracker) copyKeepers(secret client.Object) (waiters []queue.Waiter) {
	if secret == nil {
		return nil
	}
	for waiter, c := range t.copies {
		if secret.GetName() == c.name || c.namedBy(secret) {
			waiters = append(waiters, waiter)
		}
	}
	return waiters
}

func (c *Copies) namedBy(secret client.Object) bool {
	owner, ok := secret.GetAnnotations()[corev1alpha1.OwnerAnnotation]
	return ok && owner == c.owner.String()
}

// Marked returns, by namespace, the names of the Secrets that name the owner. It asks no server.
func (c *Copies) Marked() map[string][]string {
	marked, owner := map[string][]string{}, c.owner.String()
	c.tracker.mu.Lock()
	for key, names := range c.tracker.owned {
		if key.owner == owner {
			marked[key.namespace] = slices.Clone(names)
		}
	}
	c.tracker.mu.Unlock()
	// The watch may not have reported the latest writes.
	for key, known := range c.known {
		if c.namedBy(known.secret) && !slices.Contains(marked[key.Namespace], key.Name) {
			marked[key.Namespace] = append(marked[key.Namespace], key.Name)
		}
	}
	return marked
}

// ListMarked is Marked for a preview, which has no watch.
func (c *Copies) ListMarked(ctx context.Context) (map[string][]string, error) {
	marked := map[string][]string{}
	for _, namespace := range c.tracker.scope.ReadableZones() {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
		if err := c.tracker.api.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, fmt.Errorf("listing Secrets: %w", err)
		}
		for _, item := range list.Items {
			if c.namedBy(&item) {
				marked[item.Namespace] = append(marked[item.Namespace], item.Name)
			}
		}
	}
	return marked, nil
}

// Get returns a Secret, or nil if there is none. Unless live is set, it asks the API server only
// if the watch has seen a later version than is kept. The Secret has its data only if it has the
// name of the copies and the owner may claim it.
func (c *Copies) Get(ctx context.Context, key client.ObjectKey, live bool) (*corev1.Secret, error) {
	watched := metadata()
	unwatched := c.tracker.scope.Get(key, watched)
	known, ok := c.known[key]
	switch {
	case live:
	case !ok && apierrors.IsNotFound(unwatched):
		return nil, nil
	case ok && unwatched == nil && (known.whole || !c.needsData(known.secret)):
		if order, err := resourceversion.CompareResourceVersion(known.secret.ResourceVersion, watched.ResourceVersion); err == nil && order >= 0 {
			return known.secret, nil
		}
	}
	secret, err := c.fetch(ctx, key)
	if err != nil {
		return nil, err
	}
	c.keep(key, secret)
	return secret, nil
}

func (c *Copies) fetch(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := c.tracker.api.Get(ctx, key, secret); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %q: %w", key.Name, err)
	}
	// No annotation makes a ServiceAccount's token ours, or offers it.
	if holdsToken(secret) {
		secret.Annotations = nil
	}
	return secret, nil
}

func (c *Copies) needsData(secret *corev1.Secret) bool {
	return secret.Name == c.name && c.owner.Claim(secret) == nil
}

func (c *Copies) keep(key client.ObjectKey, secret *corev1.Secret) {
	if secret == nil {
		delete(c.known, key)
		return
	}
	secret.ManagedFields = nil
	whole := c.needsData(secret)
	if whole {
		secret.Data = c.Share(secret.Data)
	} else {
		secret.Data = nil
	}
	c.known[key] = knownCopy{secret: secret, whole: whole}
}

// Share returns data that is equal to the given, and that the copies which hold it have in common.
// Comparing it with theirs then costs nothing.
func (c *Copies) Share(data map[string][]byte) map[string][]byte {
	if i := slices.IndexFunc(c.contents, func(kept map[string][]byte) bool { return maps.EqualFunc(kept, data, bytes.Equal) }); i >= 0 {
		data = c.contents[i]
		c.contents = slices.Delete(c.contents, i, i+1)
	}
	c.contents = slices.Insert(c.contents[:min(len(c.contents), sharedContents-1)], 0, data)
	return data
}

// Apply makes a write in a namespace, as Session.Apply does.
func (c *Copies) Apply(ctx context.Context, namespace string, w *Write) error {
	after, err := w.apply(ctx, c.tracker.api)
	switch {
	case err == nil:
		c.keep(client.ObjectKey{Namespace: namespace, Name: w.name()}, after)
		delete(c.setbacks, namespace)
	case failure.Raced(err), w.before != nil && apierrors.IsNotFound(err):
		return failure.ErrRaced
	default:
		count := c.setbacks[namespace].count + 1
		c.setbacks[namespace] = Setback{Err: fmt.Errorf("could not %s: %w", w, err), At: time.Now(), Backoff: failure.Backoff(count), count: count}
		return c.setbacks[namespace].Err
	}
	return nil
}

// Release leaves a Secret from Get to nobody, with the data that Get may have left out.
func (c *Copies) Release(ctx context.Context, secret *corev1.Secret) error {
	whole, err := c.fetch(ctx, client.ObjectKeyFromObject(secret))
	if err != nil {
		return err
	}
	write := c.owner.Release(whole)
	if write == nil {
		return failure.ErrRaced
	}
	return c.Apply(ctx, secret.Namespace, write)
}

// Setback returns the zero value if the last write in the namespace succeeded.
func (c *Copies) Setback(namespace string) Setback { return c.setbacks[namespace] }

// KeepOnly drops what is known of the other namespaces.
func (c *Copies) KeepOnly(wanted func(namespace string) bool) {
	maps.DeleteFunc(c.known, func(key client.ObjectKey, _ knownCopy) bool { return !wanted(key.Namespace) })
	maps.DeleteFunc(c.setbacks, func(namespace string, _ Setback) bool { return !wanted(namespace) })
}
