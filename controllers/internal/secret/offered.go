package secret

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/scope"
)

// pageSize is small because metadata can hold a whole Secret, in kubectl's last-applied annotation.
const pageSize = 100

// Offered is a session's access to the Secrets that are offered to its namespace. Any other Secret is as
// good as missing: its content is not fetched, and its changes wake nobody.
type Offered struct {
	Session *Session
	// OnFlaw is told of a Secret whose offer is void. The reader must not learn of it.
	OnFlaw func(secret metav1.Object, flaw error)
}

// Get returns a Secret, or nil if none of that name is offered. With live set, it asks the API server.
func (o Offered) Get(ctx context.Context, key client.ObjectKey, live bool) (*corev1.Secret, error) {
	s, t, marks := o.Session, o.Session.tracker, metadata()
	if err := o.follow(ctx, key); err != nil {
		return nil, err
	}
	live, err := live || s.live, scope.ErrUnreadable
	if !live {
		err = t.scope.Get(key, marks)
	}
	if errors.Is(err, scope.ErrUnreadable) {
		err = t.api.Get(ctx, key, marks)
	}
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	if err != nil || !o.includes(marks) {
		return nil, nil
	}
	s.used = append(s.used, key)
	secret, err := t.get(ctx, s.waiter, key, live)
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	// The offer that counts is the one that came with the content.
	if secret == nil || holdsToken(secret) || !o.includes(secret) {
		return nil, nil
	}
	return secret, nil
}

// Names returns one page of a namespace's offered Secrets that have some labels, and the token of the next.
func (o Offered) Names(ctx context.Context, namespace string, selector labels.Selector, page string) (names []string, next string, err error) {
	if err := o.follow(ctx, client.ObjectKey{Namespace: namespace}); err != nil {
		return nil, "", err
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err = o.Session.tracker.api.List(ctx, list, &client.ListOptions{
		Namespace: namespace, LabelSelector: selector, Limit: pageSize, Continue: page,
		FieldSelector: fields.OneTermNotEqualSelector("type", string(corev1.SecretTypeServiceAccountToken)),
	})
	if err != nil {
		return nil, "", fmt.Errorf("listing the Secrets of namespace %s: %w", namespace, err)
	}
	for i := range list.Items {
		if o.includes(&list.Items[i]) {
			names = append(names, list.Items[i].Name)
		}
	}
	return names, list.Continue, nil
}

func (o Offered) includes(secret metav1.Object) bool {
	offer, flaw := OfferOf(secret)
	if flaw != nil {
		o.OnFlaw(secret, flaw)
	}
	return offer.Includes(o.Session.namespace)
}

// follow has the waiter woken by offers of one Secret or, without a name, of any in a namespace. It comes
// before the read, so that no change falls between the two, and fails where nothing can be known.
func (o Offered) follow(ctx context.Context, key client.ObjectKey) error {
	s, t := o.Session, o.Session.tracker
	if key.Namespace != s.namespace && !t.scope.Contains(key.Namespace) {
		return failure.New(corev1alpha1.ReasonDenied, "the operator does not watch namespace %s, so no Secret is read there; correct the path, or have it watched", key.Namespace)
	}
	s.followed = append(s.followed, key)
	t.mu.Lock()
	t.followers.add(s.waiter, key)
	t.mu.Unlock()
	t.scope.Await(ctx, key.Namespace)
	if !t.scope.ReadableFor(metadata().GroupVersionKind(), key.Namespace) {
		return failure.New(corev1alpha1.ReasonKubernetesUnavailable, "the operator cannot read namespace %s; create it and its RoleBinding", key.Namespace)
	}
	return nil
}

// offeredTo returns the followers of a Secret, which may be nil, that it is offered to. It needs the mutex held.
func (t *Tracker) offeredTo(secret client.Object, offer Offer) (waiters []queue.Waiter) {
	if len(offer) == 0 {
		return nil
	}
	for _, name := range []string{secret.GetName(), ""} {
		for waiter := range t.followers.waiters[client.ObjectKey{Namespace: secret.GetNamespace(), Name: name}] {
			if offer.Includes(waiter.Key.Namespace) {
				waiters = append(waiters, waiter)
			}
		}
	}
	return waiters
}
