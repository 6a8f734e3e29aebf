package iamuser

import (
	"context"
	"crypto/hmac"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/providers/iam"
)

// task is one sync of one IAMUser. Observe returns a copy with the rest filled in, which is the observation.
type task struct {
	principal.Task
	pass      *pass
	restarter *restart.Restarter
	secrets   secrets
	// obstacle is an error that stops the sync, but must not stop a revocation.
	obstacle error

	keys keys
	// source is the Secret that holds a working key of Credkeel's, if any does.
	source *corev1.Secret
}

// secrets are those that bear on an IAMUser.
type secrets struct {
	// named is the one that the spec names, if it exists.
	named *corev1.Secret
	// stale are the owned ones that it does not. After an edit of secretName, one still holds the key.
	stale []*corev1.Secret
}

func readSecrets(ctx context.Context, p *pass) (s secrets, err error) {
	wanted := p.Object.Spec.AccessKey != nil
	if wanted {
		if s.named, err = p.Secrets.Get(ctx, secretName(p.Object)); err != nil {
			return s, err
		}
		if err := p.Owner.Claim(s.named); err != nil {
			return s, err
		}
	}
	owned, err := p.Secrets.Owned(ctx, p.Owner)
	s.stale = slices.DeleteFunc(owned, func(found *corev1.Secret) bool { return wanted && found.Name == secretName(p.Object) })
	return s, err
}

// ownedSecrets also finds one whose write has just gone unanswered.
func ownedSecrets(ctx context.Context, p *pass) ([]*corev1.Secret, error) {
	owned, err := p.Secrets.Owned(ctx, p.Owner)
	if err != nil || slices.ContainsFunc(owned, func(found *corev1.Secret) bool { return found.Name == secretName(p.Object) }) {
		return owned, err
	}
	named, err := p.Secrets.GetOwnable(ctx, secretName(p.Object))
	if p.Owner.Owns(named) {
		owned = append(owned, named)
	}
	return owned, err
}

func keyIn(found *corev1.Secret) credential.Credential {
	return credential.Credential{ID: string(found.Data[idKey]), Value: string(found.Data[secretKey])}
}

// mayRevoke is set if only the record can tell whether keys are to be ended. That takes no grant.
func (t task) mayRevoke() bool { return !t.pass.Preview && revocationOf(t.pass.Object).Requested != "" }

// revocation counts a request as met once the record has it.
func (t task) revocation() credential.Revocation {
	return credential.Revocation{Requested: revocationOf(t.pass.Object).Requested, InRecord: t.Record.Keys.Revocation}
}

// revoking reports whether a request has yet to be carried out on keys that exist, or to be reported.
func (t task) revoking() bool {
	if t.revocation().New() {
		return len(t.Record.Keys.Made) > 0
	}
	return t.revocation().Requested != "" && revocationOf(t.pass.Object).Open() != ""
}

func (t task) Authorize(grants grant.Set) error {
	if t.mayRevoke() { // Observe asks.
		return nil
	}
	return t.Task.Authorize(grants)
}

func (t task) Observe(ctx context.Context, provider iam.Provider, read loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	if t.obstacle == nil && t.mayRevoke() {
		t.obstacle = t.Task.Authorize(t.Backend.Grants)
	}
	if err := t.Open(ctx, provider, read); err != nil {
		return nil, asOf, err
	}
	if t.obstacle != nil && !t.revoking() {
		return nil, asOf, t.obstacle
	}
	// The snapshot of the account lacks keys, so they cost a request for each user.
	ref := iam.PrincipalRef{Keys: t.AccessKey || len(t.Record.Keys.Made)+len(t.Record.Ended.Keys) > 0, MaxAge: read.MaxAge}
	if len(t.Record.Keys.Intents) > 0 {
		ref.Keys, ref.MaxAge = true, 0
	}
	if err := t.Read(ctx, ref); err != nil {
		return nil, asOf, err
	}
	err = t.judgeKeys(ctx)
	return t, t.Have.AsOf, err
}

// judgeKeys fills in keys and source.
func (t *task) judgeKeys(ctx context.Context) (err error) {
	if t.keys, err = observeKeys(ctx, t.Target); err == nil && t.AccessKey && !t.revocation().New() {
		t.source, err = t.findSource(ctx)
	}
	return err
}

func (t task) findSource(ctx context.Context) (*corev1.Secret, error) {
	for _, found := range append([]*corev1.Secret{t.secrets.named}, t.secrets.stale...) {
		if found == nil {
			continue
		}
		key := keyIn(found)
		if !hmac.Equal([]byte(t.Record.Keys.Made[key.ID]), []byte(seal(key))) {
			continue
		}
		if works, err := t.works(ctx, key); err != nil {
			return nil, err
		} else if works {
			return found, nil
		}
	}
	return nil, nil
}

// works tries a key that is not listed, which has been deleted or is too young for the list. Just
// after one was made a refusal proves nothing either, and believing it would end both keys of an overlap.
func (t task) works(ctx context.Context, key credential.Credential) (bool, error) {
	if listed, active := t.keys.listed(key.ID); listed {
		return active, nil
	}
	if t.Have.AsOf.Before(t.Record.Keys.LastMade.Add(principal.MaxReadLag)) {
		return true, nil
	}
	return t.IAM.TryAccessKey(ctx, key.ID, key.Value)
}
