package user

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/broker"
)

// teardown deletes or releases every broker user that carries a deleted object's tag. It needs
// neither a valid spec, nor status, nor the credentials. Observe returns a copy with the users filled in.
type teardown struct {
	pass    *pass
	owner   ownertag.Owner
	secrets []*corev1.Secret

	provider broker.Provider
	users    map[string]broker.User
}

func (t teardown) Observe(ctx context.Context, provider broker.Provider, _ loop.Read) (loop.Observation, time.Time, error) {
	state, err := readOwn(ctx, t.pass, provider, t.owner, broker.Ref{Relist: true})
	t.provider, t.users = provider, state.Users
	return t, state.AsOf, err
}

func (t teardown) Plan(time.Time) (loop.Plan, error) {
	object := t.pass.Object
	policy := object.Spec.DeletionPolicy
	retainSecrets := policy == corev1alpha1.DeletionPolicyRetain || policy == "" && object.Status.Adopted

	var steps []*loop.Step
	var leaves []string
	for _, name := range slices.Sorted(maps.Keys(t.users)) {
		if !t.retains(name) {
			// These go first: once the user in service is released, they could not be told from it.
			step := deleteStep(t.pass, t.provider, name)
			step.Removes = accountOf(t.pass, name)
			steps = slices.Insert(steps, 0, &step)
			continue
		}
		retainSecrets, leaves = true, append(leaves, "broker "+describeUser(t.pass, name))
		if !t.pass.KeepsMarks {
			steps = append(steps, t.releaseStep(name))
		}
	}

	// Secrets are retained before any user is touched, and deleted after the last.
	var retained []*loop.Step
	for _, owned := range t.secrets {
		// Keep has nothing to do for a Secret without an owner reference, which would not be collected.
		switch keep := t.pass.Owner.Keep(owned); {
		case keep != nil && retainSecrets:
			retained = append(retained, new(loop.SecretStep(t.pass.Secrets, keep)))
		case keep == nil && policy == corev1alpha1.DeletionPolicyDelete:
			steps = append(steps, new(loop.SecretStep(t.pass.Secrets, secret.Delete(owned))))
		}
	}
	return loop.Plan{Steps: append(retained, steps...), Leaves: leaves}, nil
}

// releaseStep takes the ownership tag off a user. One that is closed stays so, until a User adopts it.
func (t teardown) releaseStep(name string) *loop.Step {
	user, marks := t.users[name], ownertag.Marks(t.users[name].Tags)
	tags := slices.DeleteFunc(sortedSet(user.Tags), func(tag string) bool { return slices.Contains(marks, tag) })
	untag := broker.Change{Op: broker.PutUser, User: name, Password: user.Password, Tags: tags}
	return &loop.Step{Text: "release " + describeUser(t.pass, name), Do: func(ctx context.Context) error { return t.provider.Apply(ctx, untag) }}
}

// retains reports whether a user outlives the object. Under Retain, only the leftovers of an
// unfinished rename or rotation do not: users that Credkeel created and that nothing points applications to.
func (t teardown) retains(name string) bool {
	object := t.pass.Object
	_, adopted := t.owner.Judge(t.users[name].Tags)
	published := func(name string) bool {
		return slices.ContainsFunc(t.secrets, func(s *corev1.Secret) bool { return s.Name != previousName(object) && namesUser(s, name) })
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
