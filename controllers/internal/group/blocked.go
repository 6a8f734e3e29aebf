package group

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/providers/iam"
)

// blocklist maps the folded name of each blocked user to a Backend that lists it.
type blocklist map[string]queue.Key

func (b blocklist) add(backend queue.Key, users []string) {
	for _, user := range users {
		b[iam.Fold(user)] = backend
	}
}

func (b blocklist) has(user string) bool {
	_, blocked := b[iam.Fold(user)]
	return blocked
}

// blockedIn returns the users that are blocked in the system that an object's Backend leads to.
// The lists of the account's other Backends count too, or the object would put back whoever their
// sweeps take out. For the same reason its own Backend's list is read again, in case it has grown.
func (s *sweeper) blockedIn(ctx context.Context, provider iam.Provider, system string, own *backend.Binding, namespace string) (blocklist, error) {
	identity, err := provider.Identity(ctx)
	if err != nil {
		return nil, err
	}
	if own.Pin.Scope != corev1alpha1.ScopeLocal {
		namespace = s.env.Scope.OperatorNamespace()
	}
	blocked := blocklist{}
	s.env.Scope.Each(&corev1alpha1.Backend{}, namespace, func(object client.Object) {
		aws, key := object.(*corev1alpha1.Backend).Spec.AWS, client.ObjectKeyFromObject(object)
		if aws == nil || len(aws.BlockedUsers) == 0 {
			return
		}
		if other := s.blocking(ctx, key); other != nil && s.leadsTo(ctx, key, other, system, identity) {
			blocked.add(key, other.Spec.AWS.BlockedUsers)
		}
	})
	blocked.add(queue.Key{Namespace: namespace, Name: own.Pin.Name}, own.Spec.AWS.BlockedUsers)
	return blocked, nil
}

// leadsTo reports whether a Backend is for an account, which is given both as its system and as
// its provider's identity. A spec that names the account is taken at its word, so that its list
// is obeyed even while its own Backend cannot log in.
func (s *sweeper) leadsTo(ctx context.Context, key queue.Key, binding *backend.Binding, system, identity string) bool {
	if id := declaredAccount(binding.Spec.AWS); id != "" {
		return strings.HasSuffix(identity, ":"+id)
	}
	s.mu.Lock()
	theirs, swept := s.systems[key]
	s.mu.Unlock()
	if !swept {
		// An object that got ahead of the first sweep would otherwise put a blocked user back.
		theirs, _ = binding.System(ctx)
	}
	return theirs == system
}

// declaredAccount returns the id of the account that a login must end up in, or "" if it may be any.
func declaredAccount(aws *corev1alpha1.AWS) string {
	if aws.AccountID != "" {
		return aws.AccountID
	}
	_, rest, _ := strings.Cut(aws.RoleARN, ":iam::")
	id, _, _ := strings.Cut(rest, ":")
	return id
}
