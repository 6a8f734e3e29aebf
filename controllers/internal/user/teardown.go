package user

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/broker"
)

// teardown deletes or releases every broker user that carries a deleted object's tag. It needs
// neither a valid spec, nor status, nor the credentials.
type teardown struct {
	pass    *pass
	owner   ownership
	secrets []*corev1.Secret
	users   map[string]broker.User
}

func (*teardown) Authorize(grant.Set) error { return nil }

func (t *teardown) Observe(ctx context.Context, provider broker.Provider, _ time.Duration) (time.Time, error) {
	state, err := provider.Observe(ctx, broker.Ref{Tags: t.owner.tags(), Relist: true})
	t.users = t.owner.own(state.Users)
	return state.AsOf, err
}

func (t *teardown) Diff() (loop.OldPlan, error) {
	object := t.pass.Object
	policy := object.Spec.DeletionPolicy
	retainSecrets := policy == corev1alpha1.DeletionPolicyRetain || policy == "" && object.Status.Adopted

	var users loop.OldPlan
	for _, name := range slices.Sorted(maps.Keys(t.users)) {
		user, label := t.users[name], shownName(t.pass, name)
		if t.retains(name) {
			retainSecrets = true
			release := broker.Change{Op: broker.PutUser, User: name, Password: user.Password, Tags: plainTags(user.Tags)}
			users.Add(brokerStep(fmt.Sprintf("release user %q", label), release))
		} else {
			// These go first: once the user in service is released, they could not be told from it.
			deletion := brokerStep(fmt.Sprintf("delete user %q", label), broker.Change{Op: broker.DeleteUser, User: name})
			users.Steps = slices.Insert(users.Steps, 0, loop.OldStep{Change: deletion})
		}
	}

	var plan loop.OldPlan
	for _, owned := range t.secrets {
		// Keep has nothing to do for a Secret without an owner reference, which would not be collected.
		switch keep := t.pass.Owner.Keep(owned); {
		case keep != nil && retainSecrets:
			plan.Add(secretStep(t.pass, keep))
		case keep == nil && policy == corev1alpha1.DeletionPolicyDelete:
			users.Add(secretStep(t.pass, secret.Delete(owned)))
		}
	}
	plan.Steps = append(plan.Steps, users.Steps...)
	return plan, nil
}

// retains reports whether a user outlives the object. Under Retain, only the leftovers of an
// unfinished rename or rotation do not: users that Credkeel created and that nothing points applications to.
func (t *teardown) retains(name string) bool {
	object := t.pass.Object
	_, adopted := t.owner.judge(t.users[name].Tags)
	published := func(name string) bool {
		return slices.ContainsFunc(t.secrets, func(s *corev1.Secret) bool { return s.Name != previousName(object) && inUse(s, name) })
	}
	if _, other := t.users[counterpart(name)]; other && published(counterpart(name)) && !published(name) {
		return false
	}
	if policy := object.Spec.DeletionPolicy; policy != corev1alpha1.DeletionPolicyRetain {
		return policy == "" && adopted
	}
	_, known := t.users[object.Status.Username]
	return adopted || !known || published(name) || name == object.Status.Username || object.Spec.ImportCredentialsSecret != nil
}

func (*teardown) Apply(ctx context.Context, provider broker.Provider, change loop.Change) error {
	return change.(step).do(ctx, provider)
}

func (*teardown) Report() {}
