package user

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/broker"
)

// disconnectAll, as status.pendingDisconnect, is the fingerprint of no access, so it always calls for closing.
const disconnectAll = "all"

// plan orders the writes. Whatever the next pass could not work out again after a kill is
// written down before the step that needs it.
func (t *task) plan() (loop.OldPlan, error) {
	d, c := t.delta, t.credentials
	binding, record, err := t.secretWrites()
	if err != nil {
		return loop.OldPlan{}, err
	}
	t.progress = progress{user: d.have, opened: d.have, stored: d.put == nil, published: binding == nil}

	// A password that has come back has opened no connection, unless it got as far as the broker.
	pending, owed, shrinking := t.disconnects(c.retiring && (c.request != "" || c.imported || c.replaced.is(d.have.Password)))
	cause := t.credentialsCause(owed)

	var plan loop.OldPlan
	t.addIntent(&plan, pending)
	if record != nil {
		plan.Add(t.recordStep(record))
	}
	// A new password is safe in its Secret before the broker gets it.
	if c.fresh {
		plan.Add(t.publishStep(binding))
	}
	if d.put != nil {
		plan.Add(t.putStep(*d.put))
	}
	if owed {
		plan.Add(t.disconnectOwedStep(shrinking))
	}
	if len(d.previous) == 0 {
		t.addRevocationReport(&plan)
	}
	because(cause, plan.Steps)
	t.addAccess(&plan, shrinking)
	afterAccess := len(plan.Steps)
	// Otherwise the Secret names the user only once that works.
	if binding != nil && !c.fresh {
		plan.AddIndependent(t.publishStep(binding))
	}
	t.addRemovals(&plan)
	if len(d.previous) > 0 {
		t.addRevocationReport(&plan)
	}
	because(cause, plan.Steps[afterAccess:])
	if d.renaming {
		because(loop.CauseApplied, plan.Steps)
	}

	if c.locked {
		plan.Unmet = failure.New(corev1alpha1.ReasonDenied,
			"the password in Secret %q was revoked, so user %q is locked; put a new one in that Secret", t.secrets.imported.Name, c.username)
	}
	plan.Unmet = cmp.Or(plan.Unmet, t.checkRestartable(), t.checkVHosts())
	if err := t.addOverlap(&plan); err != nil {
		return loop.OldPlan{}, err
	}
	generated := t.secrets.generated
	if binding != nil {
		generated = binding.Result()
	}
	t.addRotation(&plan, generated)
	t.restarter.PlanOld(&plan, t.secrets.generated)
	return plan, nil
}

func addQuiet(plan *loop.OldPlan, text string, do func(context.Context) error) {
	quiet := step{text, func(ctx context.Context, _ broker.Provider) error { return do(ctx) }}
	plan.Steps = append(plan.Steps, loop.OldStep{Change: quiet, Quiet: true})
}

// addIntent notes in status the entries that are about to be set, and the close that is to follow.
func (t *task) addIntent(plan *loop.OldPlan, pending string) {
	status := &t.pass.Object.Status
	managed, changes, pendingPrevious := status.Managed, len(t.delta.changes), ""
	if previous := t.overlapping; previous != nil {
		changes += len(previous.delta.changes)
		pendingPrevious, _, _ = previous.disconnects(false)
	}
	if changes > 0 {
		managed = managedRecord(overlay(t.intent.managed, t.intent.declared))
	}
	if pending == status.PendingDisconnect && pendingPrevious == status.Rotation.PendingDisconnect &&
		equality.Semantic.DeepEqual(managed, status.Managed) {
		return
	}
	addQuiet(plan, "note the coming changes in status", func(ctx context.Context) error {
		status.PendingDisconnect, status.Rotation.PendingDisconnect, status.Managed = pending, pendingPrevious, managed
		return t.pass.Checkpoint(ctx)
	})
}

func (t *task) addRevocationReport(plan *loop.OldPlan) {
	c, status := t.credentials, &t.pass.Object.Status
	if c.replaced != (password{}) && !c.asked {
		t.pass.Warn("RevokedPasswordReturned", fmt.Sprintf(
			"Secret %q held a password from before the last revocation, which is not put in service; see that no restore or sync tool writes it again", t.secrets.passwordSource().Name))
	}
	if c.request == "" && (status.Revocation == nil || status.Revocation.Locked == c.locked) {
		return
	}
	addQuiet(plan, "note the revocation in status", func(context.Context) error {
		if c.request != "" {
			status.Revocation = &brokerv1alpha1.Revocation{Request: c.request, Time: metav1.Now().Rfc3339Copy()}
		}
		status.Revocation.Locked = c.locked
		return nil
	})
}

// addRemovals has status follow to the new user and Secret, and then removes the old ones.
func (t *task) addRemovals(plan *loop.OldPlan) {
	var removals []step
	for _, name := range t.delta.previous {
		removal := brokerStep(fmt.Sprintf("delete user %q", shownName(t.pass, name)), broker.Change{Op: broker.DeleteUser, User: name})
		if t.abandoned(name) {
			plan.Add(removal)
		} else {
			removals = append(removals, removal)
		}
	}
	unneeded := slices.Clone(t.secrets.stale)
	if t.rotation.previous == "" && t.secrets.previous != nil {
		unneeded = append(unneeded, t.secrets.previous)
	}
	for _, stale := range unneeded {
		write := secret.Delete(stale)
		if secret.Retained(stale, "") { // it was there before this object
			write = t.pass.Owner.Release(stale)
		}
		removals = append(removals, secretStep(t.pass, write))
	}
	for _, removal := range removals {
		plan.Add(step{removal.text, func(ctx context.Context, provider broker.Provider) error {
			if t.renameHeld() || !t.progress.published {
				return loop.ErrSkipped
			}
			t.progress.switched = true
			t.Report()
			if err := t.pass.Checkpoint(ctx); err != nil {
				return err
			}
			return removal.do(ctx, provider)
		}})
	}
}

// abandoned reports whether a user was made for an earlier rename that never got it into service.
// Such users do not wait for the present one, or each new attempt would leave one more.
func (t *task) abandoned(name string) bool {
	current, source := t.intent.current, t.secrets.passwordSource()
	return slices.Contains(t.delta.previous, current) && baseName(name) != baseName(current) && (source == nil || !inUse(source, name))
}

// renameHeld reports whether the new user was refused something in a vhost where the old one works.
// An old user whose password is lost or revoked is not worth waiting for.
func (t *task) renameHeld() bool {
	if !t.delta.renaming || t.credentials.fresh || t.credentials.request != "" {
		return false
	}
	return slices.ContainsFunc(t.progress.failed, func(change broker.Change) bool {
		_, inUse := t.delta.carried.Permissions[change.VHost]
		return inUse || change.Limit != ""
	})
}

func (t *task) publishStep(write *secret.Write) step {
	return step{write.String(), func(ctx context.Context, _ broker.Provider) error {
		if t.renameHeld() {
			return loop.ErrSkipped
		}
		// A user that was already this object's had its password in some Secret.
		binding := t.pass.Object.Status.Binding
		lost := binding != nil && binding.Name == write.Result().Name || t.credentials.fresh && t.delta.exists && !t.delta.adopting()
		err := t.restarter.Write(ctx, write, t.secrets.passwordSource(), lost)
		t.progress.published = err == nil
		return err
	}}
}

// secretWrites returns the writes to the generated Secret and to the record of a revocation, or nil for none.
func (t *task) secretWrites() (binding, record *secret.Write, err error) {
	c, s := t.credentials, t.secrets
	if record, err = t.recordWrite(); err != nil || !s.generates {
		return nil, record, err
	}
	binding, err = t.bindingWrite(s.generated, c.username, c.password, t.rotation)
	return binding, record, err
}

// bindingWrite returns the write that gives the generated Secret these credentials, or nil for none.
func (t *task) bindingWrite(have *corev1.Secret, username string, pass password, r rotation) (*secret.Write, error) {
	user := t.pass.Object
	shape := ptr.Deref(user.Spec.Secret, brokerv1alpha1.GeneratedSecret{})
	want := secret.Want{Name: generatedName(user), Labels: shape.Labels, Annotations: shape.Annotations, Notes: r.notes(), Policy: t.secretPolicy()}
	if have != nil {
		want.Type, want.Data = have.Type, have.Data
	}
	want.Data = bindingData(want.Data, t.address, username, pass.text, uriVHost(user.Spec))
	if t.bare() {
		want.Data = loginData(ptr.Deref(have, corev1.Secret{}).Data, username, pass.text)
	}
	// Making it mutable would mean deleting it first, and a kill in between would lose the password.
	want.Immutable = immutable(have) && maps.EqualFunc(have.Data, want.Data, bytes.Equal)
	binding, err := t.pass.Owner.Diff(have, want)
	if binding != nil && !t.credentials.imported {
		t.credentials.note(binding.Result(), pass)
	}
	return binding, err
}

func (t *task) secretPolicy() corev1alpha1.DeletionPolicy {
	if t.delta.adopted {
		return cmp.Or(t.pass.Object.Spec.DeletionPolicy, corev1alpha1.DeletionPolicyRetain)
	}
	return t.pass.Object.Spec.DeletionPolicy
}

// checkRestartable refuses a spec.restart that no change could ever set off.
func (t *task) checkRestartable() error {
	if len(t.pass.Object.Spec.Restart) > 0 && !t.secrets.generates {
		return failure.New(corev1alpha1.ReasonInvalidSpec,
			"spec.restart follows the generated Secret, and an imported password has none; add secret: {} and have the workloads read that Secret")
	}
	return nil
}
