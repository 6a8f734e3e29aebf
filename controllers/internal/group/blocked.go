package group

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/providers/iam"
)

// identify returns the system that an object's Backend leads to, and the users that are blocked
// there. The lists of the account's other Backends count too, or the object would put back
// whoever their sweeps take out.
func (o *offboarding) identify(ctx context.Context, provider iam.Provider, own *backend.Binding, namespace string) (string, record.Names, error) {
	system, err := own.System(ctx)
	if err != nil {
		return "", nil, err
	}
	identity, err := provider.Identity(ctx)
	if err != nil {
		return "", nil, err
	}
	if own.Pin.Scope != corev1alpha1.ScopeLocal {
		namespace = o.env.Scope.OperatorNamespace()
	}
	users := record.NamesOf(own.Spec.AWS.BlockedUsers...)
	o.env.Scope.Each(&corev1alpha1.Backend{}, namespace, func(object client.Object) {
		aws, key := object.(*corev1alpha1.Backend).Spec.AWS, client.ObjectKeyFromObject(object)
		if aws == nil || len(aws.BlockedUsers) == 0 || key.Name == own.Pin.Name && own.Pin.Scope != corev1alpha1.ScopeFlags {
			return
		}
		if other := o.blocking(ctx, key); other != nil && o.leadsTo(ctx, key, other, system, identity) {
			for _, user := range other.Spec.AWS.BlockedUsers {
				users.Add(user)
			}
		}
	})
	return system, users, nil
}

// leadsTo reports whether a Backend is for an account, which is given both as its system and as
// its provider's identity. A spec that names the account is taken at its word, so that the list
// binds even while its own Backend cannot log in.
func (o *offboarding) leadsTo(ctx context.Context, key queue.Key, binding *backend.Binding, system, identity string) bool {
	if id := declaredAccount(binding.Spec.AWS); id != "" {
		return strings.HasSuffix(identity, ":"+id)
	}
	o.mu.Lock()
	theirs, swept := o.systems[key]
	o.mu.Unlock()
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
