package ending

import (
	"testing"
	"time"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// retain deletes a User so that its broker user and its Secret stay.
func (w *world) retain(u user) {
	w.Update(u.User, func() { u.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	w.Delete(u.User)
	w.WaitGone(u.User)
}

// recreate makes another object of a deleted User's name.
func (w *world) recreate(u user, edit func(*brokerv1alpha1.UserSpec)) user {
	u.User = &brokerv1alpha1.User{ObjectMeta: harness.Meta(w.Name, u.Name), Spec: u.Spec}
	edit(&u.Spec)
	w.Create(u.User)
	return u
}

func withoutPermissions(spec *brokerv1alpha1.UserSpec) { spec.Permissions, spec.ExpiresAt = nil, nil }

func TestANewObjectOfTheSameNameInheritsTheDeadline(t *testing.T) {
	w := start(t, lastingAtMost(time.Hour))
	u := w.user("orders", in(50*time.Minute))
	granted := u.Spec.ExpiresAt.UTC().Format(time.RFC3339)
	w.retain(u)
	w.waitOnRecord(`"left":true`, 1)
	u = w.recreate(u, func(spec *brokerv1alpha1.UserSpec) { spec.ExpiresAt = in(1000 * time.Hour) })
	w.wantSaying(u.User, corev1alpha1.ReasonDenied, "still expires at "+granted)
}

func TestANewObjectOfTheSameNameDoesNotCallOffARevocation(t *testing.T) {
	w := start(t, revokesAfter(time.Hour))
	u := w.user("orders", nil)
	w.retain(u)
	w.setTerms(func(spec *corev1alpha1.BackendSpec) { spec.Grants[0].Users.VHosts = nil })
	w.waitOnRecord(`"deniedSince"`, 1)
	u = w.recreate(u, func(*brokerv1alpha1.UserSpec) {})
	w.wantSaying(u.User, corev1alpha1.ReasonDenied, "is revoked at")
	w.setTerms(revokesAfter(0))
	w.waitLockedOut(u)
}

func TestANewObjectOfTheSameNameKeepsNoPermissionOffTheRecord(t *testing.T) {
	w := start(t, revokesAfter(0))
	open, closed := w.user("open", nil), w.user("closed", nil)
	w.Update(closed.User, func() { closed.Spec.ExpiresAt = in(-time.Second) })
	w.waitOnRecord(`"ended"`, 1)
	w.retain(open)
	w.retain(closed)
	w.waitRecords(1)

	open, closed = w.recreate(open, withoutPermissions), w.recreate(closed, withoutPermissions)
	w.WaitReady(open.User)
	if w.login(open) == nil {
		t.Error("a permission that is on no record any more still works")
	}
	w.wantSaying(closed.User, corev1alpha1.ReasonConflict, "spec.permissions")
	w.waitLockedOut(closed)
	w.Update(closed.User, func() {
		closed.Spec.Permissions = []brokerv1alpha1.Permission{{VHost: brokerv1alpha1.Name(w.Name), Read: ".*"}}
	})
	w.WaitReady(closed.User)
	w.wantLogin(closed)
}
