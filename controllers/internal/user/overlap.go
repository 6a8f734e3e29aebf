package user

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/broker"
)

// Rollouts are not watched. They are looked at again after a quarter of the time that they have
// been waited for, and no sooner than this.
const minRolloutPoll = time.Second

// previousSealKey ties the hash of the previous password to the revocation that stood when it was noted.
const previousSealKey = "revocationSeal"

// previousPassword returns the hash that the previous user was left with. It is in a Secret of
// its own, since the generated one is read whole by applications, and restarts them when it changes.
func (t *task) previousPassword() broker.Password {
	record := t.secrets.previous
	if record == nil || string(record.Data[usernameKey]) != t.rotation.previous {
		return broker.Password{}
	}
	hash, _ := broker.ParsePasswordHash(string(record.Data[passwordHashKey]))
	// A restore may have brought back the hash of a password that was revoked since.
	standing := t.credentials.standing
	if standing != "" && hash != t.users[t.rotation.previous].Password && string(record.Data[previousSealKey]) != seal(hash.Hash, standing) {
		return broker.Password{}
	}
	return hash
}

// recordPrevious notes the password of the user in service, which is about to be the previous one.
func (t *task) recordPrevious(ctx context.Context) error {
	name := previousName(t.pass.Object)
	have, err := t.pass.Secrets.Get(ctx, name)
	if err != nil {
		return err
	}
	hash := t.progress.user.Password.Hash
	data := map[string][]byte{usernameKey: []byte(t.intent.name), passwordHashKey: []byte(hash)}
	if standing := t.credentials.standing; standing != "" {
		data[previousSealKey] = []byte(seal(hash, standing))
	}
	write, err := t.pass.Owner.Diff(have, secret.Want{Name: name, Policy: t.secretPolicy(), Data: data})
	if write == nil {
		return err
	}
	return t.pass.Secrets.Apply(ctx, write)
}

// diffPrevious returns the account of the previous user, or nil if there is none to look after.
func (t *task) diffPrevious() *account {
	name := t.rotation.previous
	have, exists := t.users[name]
	recorded := t.previousPassword()
	if name == "" || !exists && recorded == (broker.Password{}) {
		return nil
	}
	in := t.intent
	in.name, in.current, in.wasAdopted = name, name, t.delta.adopted
	in.password = password{hash: cmp.Or(recorded, have.Password)}
	// The very hash on record, salt and all, shows that this is the user that Retain released.
	in.adopt = in.adopt && recorded != broker.Password{} && recorded == have.Password
	alone := map[string]broker.User{}
	if exists {
		alone[name] = have
	}
	d, err := diff(in, alone)
	if err != nil { // the name has passed to someone else
		return nil
	}
	return &account{
		intent: in, delta: d, progress: progress{user: d.have, opened: d.have},
		pendingDisconnect: &t.pass.Object.Status.Rotation.PendingDisconnect,
	}
}

func (t *task) overlapOver() bool { return !t.now.Before(t.rotation.overlapEnds) }

// addOverlap removes the previous user if its time is up, and otherwise keeps it equal to the spec.
func (t *task) addOverlap(plan *loop.OldPlan) error {
	if t.rotation.previous == "" {
		return nil
	}
	if t.overlapOver() {
		retire := step{fmt.Sprintf("retire user %q", t.rotation.previous), t.retire}
		plan.Steps = append(plan.Steps, loop.OldStep{Change: retire, Independent: true, Cause: loop.CauseApplied})
	} else {
		t.pass.WakeAt(t.rotation.overlapEnds)
	}

	var upkeep loop.OldPlan
	if previous := t.overlapping; previous != nil {
		_, owed, shrinking := previous.disconnects(false)
		if put := previous.delta.put; put != nil {
			upkeep.Add(previous.putStep(*put))
		}
		if owed {
			upkeep.Add(previous.disconnectOwedStep(shrinking))
		}
		previous.addAccess(&upkeep, shrinking)
	}
	if record := t.secrets.previous; record != nil {
		write, err := t.pass.Owner.Diff(record, secret.Want{Name: record.Name, Data: record.Data, Policy: t.secretPolicy()})
		if err != nil {
			return err
		}
		if write != nil {
			upkeep.AddIndependent(secretStep(t.pass, write))
		}
	}
	for _, planned := range upkeep.Steps {
		s := planned.Change.(step)
		planned.Change = step{s.text, func(ctx context.Context, provider broker.Provider) error {
			if t.retired {
				return loop.ErrSkipped
			}
			return s.do(ctx, provider)
		}}
		plan.Steps = append(plan.Steps, planned)
	}
	return nil
}

// retire deletes the previous user once no pod can need it. The record goes last, so that a
// kill brings the next pass back here.
func (t *task) retire(ctx context.Context, provider broker.Provider) (err error) {
	if !t.progress.published {
		return loop.ErrSkipped
	}
	if t.waitingFor, err = t.restarter.Unfinished(ctx, t.secrets.generated); err != nil {
		return err
	}
	if t.waitingFor != "" {
		t.pass.WakeAt(time.Now().Add(max(time.Since(t.rotation.overlapEnds)/4, minRolloutPoll)))
		return loop.ErrSkipped
	}

	name := t.rotation.previous
	if found, exists := t.users[name]; exists && (t.overlapping != nil || t.intent.owner.holds(found)) {
		if err := provider.Apply(ctx, broker.Change{Op: broker.DeleteUser, User: name}); err != nil {
			return err
		}
	}
	t.retired = true
	if record := t.secrets.previous; record != nil {
		if err := t.pass.Secrets.Apply(ctx, secret.Delete(record)); err != nil {
			return err
		}
	}
	found, err := t.rereadSecret(ctx)
	if err != nil {
		return err
	}
	done := t.rotation
	done.previous, done.overlapEnds = "", time.Time{}
	if err := t.pass.Secrets.Apply(ctx, secret.Note(found, done.notes())); err != nil {
		return err
	}
	t.rotation = done
	return nil
}

// inUse reports whether a Secret names a user as the one in service, or as the previous one.
func inUse(found *corev1.Secret, name string) bool {
	return string(found.Data[usernameKey]) == name || found.Annotations[previousAnnotation] == name
}
