package user

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/broker"
)

// addRotation adds a rotation that is due, or has the object woken for the next. generated is
// the Secret as the plan leaves it: the pass's own write would bring no second look.
func (t *task) addRotation(plan *loop.OldPlan, generated *corev1.Secret) {
	user, r := t.pass.Object, t.rotation
	due := r.due(user, t.now)
	if !due && user.Spec.Rotation == nil && (!t.credentials.imported || user.Annotations[brokerv1alpha1.RotateAtAnnotation] == "") {
		return
	}
	if err := t.checkRotatable(generated); err != nil {
		plan.Unmet = cmp.Or(plan.Unmet, err)
		return
	}
	if next := r.next(user); next.After(t.now) {
		t.pass.WakeAt(next)
	}
	// There are only two names, so a rotation waits for the previous user to go.
	if due && (r.previous == "" || t.overlapOver()) {
		rotate := step{fmt.Sprintf("rotate to user %q", counterpart(t.intent.name)), t.rotate}
		plan.Steps = append(plan.Steps, loop.OldStep{Change: rotate, Independent: true, Cause: causeRotated})
	}
}

// checkRotatable tells of what will stop a rotation, without waiting for it to fall due.
func (t *task) checkRotatable(generated *corev1.Secret) error {
	if t.pass.Object.Spec.ImportCredentialsSecret != nil {
		return failure.New(corev1alpha1.ReasonInvalidSpec,
			"imported credentials cannot be rotated; remove the annotation %s, or spec.importCredentialsSecret", brokerv1alpha1.RotateAtAnnotation)
	}
	// It could only be deleted and made again, and a kill between the two would lose the password in service.
	if immutable(generated) {
		return failure.New(corev1alpha1.ReasonInvalidSpec,
			"Secret %q is immutable, so a rotation cannot switch it; replace it with a copy that is not", generated.Name)
	}
	next := counterpart(t.intent.name)
	if err := broker.CheckUsername(next); err != nil {
		return failure.New(corev1alpha1.ReasonInvalidSpec, "a rotation needs a second user, and the username with %s added %v; choose a shorter one", altSuffix, err)
	}
	if t.overlapping != nil {
		return nil
	}
	return t.checkFree(t.users, next)
}

// checkFree lets no rotation adopt a user: spec.adopt is about the one in service.
func (t *task) checkFree(users map[string]broker.User, name string) error {
	if found, exists := users[name]; exists && !t.intent.owner.holds(found) {
		return failure.New(corev1alpha1.ReasonConflict,
			"a rotation needs broker user %q, which exists and is not this User's; delete it, or choose another username", name)
	}
	return nil
}

// rotate makes the counterpart a copy of the user in service, with a new password, and then
// switches the Secret. Until that last write nothing counts, and the next pass starts over.
func (t *task) rotate(ctx context.Context, provider broker.Provider) error {
	if !t.progress.stored || !t.progress.published || t.renameHeld() || t.rotation.previous != "" {
		return loop.ErrSkipped
	}
	current, next, fresh := t.intent.name, counterpart(t.intent.name), generatePassword()
	live, err := provider.Observe(ctx, broker.Ref{Names: []string{next}})
	if err != nil {
		return err
	}
	if err := t.checkFree(live.Users, next); err != nil {
		return err
	}
	if err := t.recordPrevious(ctx); err != nil {
		return err
	}

	// The access is what the user really has, so an entry that the broker refuses holds nothing up.
	model := t.progress.user
	changes := []broker.Change{{Op: broker.PutUser, User: next, Password: fresh.hash, Tags: model.Tags}}
	if _, leftOver := live.Users[next]; leftOver {
		changes = slices.Insert(changes, 0, broker.Change{Op: broker.DeleteUser, User: next})
	}
	successor := account{intent: t.intent}
	successor.intent.name = next
	for _, change := range append(changes, accessChanges(next, broker.Access{}, model.Access)...) {
		if err := successor.change(ctx, provider, change); err != nil && !closedInstead(err) {
			return fmt.Errorf("could not %s: %w", t.describe(change), err)
		}
	}

	before, err := t.rereadSecret(ctx)
	if err != nil {
		return err
	}
	if immutable(before) {
		return failure.ErrRaced
	}
	switched := t.rotation.switched(t.pass.Object, current, time.Now())
	write, err := t.bindingWrite(before, next, fresh, switched)
	if err != nil {
		return err
	}
	if err := t.restarter.Write(ctx, write, before, false); err != nil {
		return err
	}
	t.intent.name, t.intent.password, t.rotation = next, fresh, switched
	// A close that is still owed stays with the user it is owed to.
	status := &t.pass.Object.Status
	status.Rotation.PendingDisconnect, status.PendingDisconnect = status.PendingDisconnect, ""
	t.pass.WakeAt(switched.overlapEnds)
	return nil
}

// rereadSecret returns the generated Secret as earlier steps have left it, unless someone has
// changed the credentials in it since the pass began.
func (t *task) rereadSecret(ctx context.Context) (*corev1.Secret, error) {
	found, err := t.pass.Secrets.Get(ctx, generatedName(t.pass.Object))
	if err != nil {
		return nil, err
	}
	if !t.pass.Owner.Owns(found) || string(found.Data[usernameKey]) != t.intent.name || string(found.Data[passwordKey]) != t.credentials.password.text {
		return nil, failure.ErrRaced
	}
	return found, nil
}
