package user

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/broker"
)

// The reasons of the events that record changes of credentials.
const (
	causeRevoked = "Revoked"
	causeLocked  = "Locked"
	causeRotated = "Rotated"
)

// lastPasswords remembers, as a salted hash, the password that each User last put in service.
// When a Secret and the broker disagree, that tells which of them has changed.
type lastPasswords struct{ byUser sync.Map }

func (l *lastPasswords) get(user client.Object) (broker.Password, bool) {
	value, _ := l.byUser.Load(user.GetUID())
	last, known := value.(broker.Password)
	return last, known
}

func (l *lastPasswords) set(user client.Object, last broker.Password) {
	l.byUser.Store(user.GetUID(), last)
}

func (l *lastPasswords) forget(user client.Object) { l.byUser.Delete(user.GetUID()) }

// passwordEdited reports whether the wanted password differs from the broker's because a Secret has changed.
func (t *task) passwordEdited(have broker.Password) bool {
	want := t.intent.password
	if want.is(have) {
		return false
	}
	if last, known := t.last.get(t.pass.Object); known {
		return want.toStore(last) != last
	}
	// With no memory of it, the hash function is the clue: by default, the broker's own tools use another than Credkeel.
	return have != broker.Password{} && (have.Algorithm == want.hash.Algorithm || have.Algorithm == broker.HashPassword("").Algorithm)
}

// cameBack reports whether a doubted password is about to come into service.
func (t *task) cameBack() bool {
	// A close is owed while a revocation is halfway, with its new password in the Secret only.
	if !t.credentials.doubted || t.credentials.retiring || t.pass.Object.Status.PendingDisconnect == disconnectAll {
		return false
	}
	have, exists := t.users[t.intent.name]
	// A Secret from before a rotation names the other user of the two.
	if other := counterpart(t.intent.name); !exists && (other != t.rotation.previous || other == t.intent.current) {
		have, exists = t.users[other]
	}
	return (!exists || t.intent.owner.holds(have)) && t.passwordEdited(have.Password)
}

// credentialsCause returns why the credentials are written, or nothing if that is drift or an edit of the spec.
func (t *task) credentialsCause(owed bool) string {
	c, d, done := t.credentials, t.delta, t.pass.Object.Status.Revocation
	switch {
	case c.retiring && (d.exists || c.imported || c.replaced != password{}), c.request != "" && owed,
		c.locked && d.have.Password != broker.Password{}:
		return causeRevoked
	case !c.fresh && d.exists && t.passwordEdited(d.have.Password), !c.locked && done != nil && done.Locked:
		return loop.CauseApplied
	default:
		return ""
	}
}

// because gives a cause to those of the steps that have none.
func because(cause string, steps []loop.OldStep) {
	for i := range steps {
		if steps[i].Cause == "" {
			steps[i].Cause = cause
		}
	}
}
