package secret

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/queue"
)

// Session is one reconcile's access to the Secrets of one namespace. From its first use of a
// Secret until a later session ends without using it, any change by others wakes its waiter.
type Session struct {
	tracker   *Tracker
	waiter    queue.Waiter
	namespace string
	live      bool
	used      []client.ObjectKey
	// followed is what Offered was asked for. writer, sources and caught are what TakeFrom has found.
	followed []client.ObjectKey
	writer   ownerKey
	sources  []ownerKey
	caught   bool
}

// Begin starts a session. With live set, every read goes to the API server.
func (t *Tracker) Begin(waiter queue.Waiter, namespace string, live bool) *Session {
	return &Session{tracker: t, waiter: waiter, namespace: namespace, live: live}
}

// End stops watching the Secrets that this session did not use.
func (s *Session) End() {
	t := s.tracker
	t.setUses(s.waiter, s.used)
	t.mu.Lock()
	t.followers.keepOnly(s.waiter, s.followed)
	t.mu.Unlock()
	wake(t.flows.settle(s))
}

// Waiter returns the object that the session wakes.
func (s *Session) Waiter() queue.Waiter { return s.waiter }

// Used reports whether this session has read or written the named Secret.
func (s *Session) Used(name string) bool {
	return slices.Contains(s.used, client.ObjectKey{Namespace: s.namespace, Name: name})
}

// Get returns a copy of the named Secret, or nil if there is none.
func (s *Session) Get(ctx context.Context, name string) (*corev1.Secret, error) {
	return s.GetFrom(ctx, client.ObjectKey{Namespace: s.namespace, Name: name})
}

// GetFrom is Get for a Secret in any namespace. The caller answers for the right to read it.
// Outside the watched namespaces every read is live, and no change wakes anyone.
func (s *Session) GetFrom(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
	secret, err := s.read(ctx, key)
	if holdsToken(secret) {
		return nil, failure.New(corev1alpha1.ReasonDenied, "Secret %q holds a ServiceAccount token, which Credkeel never reads or writes; name another", key.Name)
	}
	return secret, err
}

// GetOwnable is Get for one who looks for its own Secrets. A ServiceAccount token is never
// among those, so it counts as none.
func (s *Session) GetOwnable(ctx context.Context, name string) (*corev1.Secret, error) {
	secret, err := s.read(ctx, client.ObjectKey{Namespace: s.namespace, Name: name})
	if holdsToken(secret) {
		return nil, nil
	}
	return secret, err
}

func (s *Session) read(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
	s.used = append(s.used, key)
	secret, err := s.tracker.get(ctx, s.waiter, key, s.live)
	if err != nil {
		return nil, fmt.Errorf("reading Secret %q: %w", key.Name, err)
	}
	return secret, nil
}

func holdsToken(secret *corev1.Secret) bool {
	return secret != nil && secret.Type == corev1.SecretTypeServiceAccountToken
}

// Owned returns the Secrets that owner owns, by name. It finds those that an earlier spec
// named, whatever status says.
func (s *Session) Owned(ctx context.Context, owner Owner) ([]*corev1.Secret, error) {
	var owned []*corev1.Secret
	for _, name := range s.tracker.ownedBy(s.waiter, ownerKey{s.namespace, owner.String()}) {
		secret, err := s.GetOwnable(ctx, name)
		if err != nil {
			return nil, err
		}
		if owner.Owns(secret) {
			owned = append(owned, secret)
		}
	}
	return owned, nil
}

// OwnsAny reports, with no I/O, whether any Secret names owner.
func (s *Session) OwnsAny(owner Owner) bool {
	return len(s.tracker.ownedBy(s.waiter, ownerKey{s.namespace, owner.String()})) > 0
}

// Apply makes a write. It fails, with an error that failure.Raced accepts, if the Secret has
// changed since it was read.
func (s *Session) Apply(ctx context.Context, w *Write) error {
	key := client.ObjectKey{Namespace: s.namespace, Name: w.name()}
	s.used = append(s.used, key)
	err := s.tracker.track(s.tracker.use(s.waiter, key), func() (*corev1.Secret, error) {
		return w.apply(ctx, s.tracker.api)
	})
	if err != nil && w.before != nil && apierrors.IsNotFound(err) {
		return failure.ErrRaced
	}
	return err
}
