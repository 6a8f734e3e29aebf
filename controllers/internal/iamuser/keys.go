package iamuser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	// createTimeout bounds the request for a key, from when its intent is dated.
	createTimeout = 15 * time.Second
	// clockSkew is small, since it is better to leave a key of ours than to delete somebody else's.
	clockSkew = 5 * time.Second
	// intentLasts is how long after an intent a read may still turn up its key.
	intentLasts = createTimeout + principal.MaxReadLag

	// A new key reaches AWS's servers one by one, so it must be accepted several times in a row.
	acceptances   = 3
	tryEvery      = 200 * time.Millisecond
	acceptTimeout = time.Minute

	keepDeleted = 8
)

// keys are a user's access keys, and the credential.Slots that they make.
type keys struct {
	principal.Target
	// orphans holds the keys that an intent accounts for. Their secret halves never arrived.
	orphans []iam.AccessKey
}

// observeKeys counts no key that has been used as an orphan, since nobody has an orphan's secret half.
func observeKeys(ctx context.Context, at principal.Target) (keys, error) {
	k := keys{Target: at}
	for _, key := range k.intended() {
		used, err := k.IAM.AccessKeyLastUsed(ctx, key.ID)
		if err != nil {
			return k, err
		}
		if used.IsZero() {
			k.orphans = append(k.orphans, key)
		}
	}
	// Each intent made one key at most. Where that leaves a doubt, no key is taken for ours.
	if len(k.orphans) > len(k.Record.Keys.Intents) {
		k.orphans = nil
	}
	return k, nil
}

// intended returns the unrecorded keys that were made while Credkeel was asking for one.
func (k keys) intended() []iam.AccessKey {
	return slices.DeleteFunc(k.unrecorded(), func(key iam.AccessKey) bool { return intentFor(key, k.Record.Keys.Intents) < 0 })
}

func intentFor(key iam.AccessKey, intents []principal.Intent) int {
	return slices.IndexFunc(intents, func(intent principal.Intent) bool {
		after := key.Created.Sub(intent.At)
		return !slices.Contains(intent.Before, key.ID) && after >= -clockSkew && after <= createTimeout+clockSkew
	})
}

func (k keys) unrecorded() []iam.AccessKey {
	return slices.DeleteFunc(slices.Clone(k.Have.AccessKeys), func(key iam.AccessKey) bool {
		_, made := k.Record.Keys.Made[key.ID]
		return made || slices.Contains(k.Record.Keys.Deleted, key.ID)
	})
}

// foreign returns the ids of the keys that Credkeel did not make.
func (k keys) foreign() (ids []string) {
	for _, key := range k.unrecorded() {
		if !slices.Contains(k.orphans, key) {
			ids = append(ids, key.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// listed counts a key as active if only the end of access has deactivated it, also while a read may not show that undone.
func (k keys) listed(id string) (listed, active bool) {
	i := slices.IndexFunc(k.Have.AccessKeys, func(key iam.AccessKey) bool { return key.ID == id })
	restored := k.Record.Restored
	paused := slices.Contains(k.Record.Ended.Keys, id) || slices.Contains(restored.Keys, id) && k.Have.AsOf.Before(restored.At.Add(principal.MaxReadLag))
	return i >= 0, i >= 0 && (k.Have.AccessKeys[i].Active || paused)
}

// seal ties a key's secret half to its id, so that the record can tell an edited Secret.
func seal(key credential.Credential) string { return credential.Seal(key.Value, key.ID) }

func describe(id string) string { return fmt.Sprintf("access key %q", id) }

// sweep returns the steps that delete every key of Credkeel's but those to keep, and settle the intents.
func (k keys) sweep(keep ...string) (steps []loop.Step) {
	record := k.Record.Keys
	over := func(intent principal.Intent) bool { return k.Have.AsOf.Sub(intent.At) >= intentLasts }
	if len(k.orphans) > 0 || slices.ContainsFunc(record.Intents, over) {
		steps = append(steps, k.Note("what came of asking for a key", func(r *principal.Record) {
			for _, key := range k.orphans {
				settle(&r.Keys, intentFor(key, r.Keys.Intents), key.ID, "")
			}
			r.Keys.Intents = slices.DeleteFunc(r.Keys.Intents, over)
		}))
	}
	ids := slices.Sorted(maps.Keys(record.Made))
	for _, key := range k.orphans {
		ids = append(ids, key.ID)
	}
	for _, id := range ids {
		if !slices.Contains(keep, id) {
			steps = append(steps, loop.Step{Text: "delete " + describe(id), Cause: loop.CauseApplied, Do: func(ctx context.Context) error { return k.Retire(ctx, id) }})
		}
	}
	// Either the list is stale, or the deletion reached a server that did not know the key yet.
	for _, id := range record.Deleted {
		if listed, _ := k.listed(id); listed {
			again := k.Step(iam.DeleteAccessKey{ID: id}, "delete %s again", describe(id))
			again.Quiet = true
			steps = append(steps, again)
		}
	}
	return steps
}

// settle replaces the intent at an index, if that is not negative, by the key that it made.
func settle(record *principal.Keys, intent int, id, seal string) {
	if intent >= 0 {
		record.Intents = slices.Delete(record.Intents, intent, intent+1)
	}
	if id == "" {
		return
	}
	if record.Made == nil {
		record.Made = map[string]string{}
	}
	record.Made[id] = seal
}

// Prepare implements credential.Slots. The steps of sweep have made room before it.
func (k keys) Prepare(ctx context.Context) (key credential.Credential, err error) {
	intent := principal.Intent{At: time.Now()}
	for _, had := range k.Have.AccessKeys {
		intent.Before = append(intent.Before, had.ID)
	}
	if err := k.Journal.Edit(ctx, func(r *principal.Record) { r.Keys.Intents = append(r.Keys.Intents, intent) }); err != nil {
		return key, err
	}
	bounded, cancel := context.WithDeadline(ctx, intent.At.Add(createTimeout))
	defer cancel()
	var refusal error
	if key.ID, key.Value, refusal = k.IAM.CreateAccessKey(bounded, k.Name); failure.Interrupted(refusal) {
		return key, refusal
	}
	err = k.Journal.Edit(ctx, func(r *principal.Record) {
		if settle(&r.Keys, len(r.Keys.Intents)-1, key.ID, seal(key)); refusal == nil {
			r.Keys.LastMade = time.Now()
		}
	})
	switch {
	case errors.Is(refusal, providers.ErrQuota):
		return key, principal.Lagging(refusal)
	case refusal != nil:
		return key, refusal
	case err != nil:
		return key, err
	default:
		return key, k.awaitAcceptance(ctx, key)
	}
}

func (k keys) awaitAcceptance(ctx context.Context, key credential.Credential) error {
	ctx, cancel := context.WithTimeout(ctx, acceptTimeout)
	defer cancel()
	for inARow := 0; ; {
		accepted, err := k.IAM.TryAccessKey(ctx, key.ID, key.Value)
		if err != nil && !failure.Interrupted(err) {
			return err
		}
		if inARow++; !accepted {
			inARow = 0
		}
		if inARow == acceptances {
			return nil
		}
		if k.Pause(ctx, tryEvery) != nil {
			return failure.New(corev1alpha1.ReasonBackendUnavailable, "AWS did not accept the new key within %s, so it was not published", acceptTimeout)
		}
	}
}

// Lock implements credential.Slots.
func (k keys) Lock(ctx context.Context, id string) error {
	return k.IAM.ApplyPrincipal(ctx, k.Principal, iam.SetAccessKeyActive{ID: id})
}

// Retire implements credential.Slots. The record goes last, so that a kill brings the next pass back here.
func (k keys) Retire(ctx context.Context, id string) error {
	if err := k.Lock(ctx, id); err != nil {
		return err
	}
	if err := k.IAM.ApplyPrincipal(ctx, k.Principal, iam.DeleteAccessKey{ID: id}); err != nil {
		return err
	}
	return k.Journal.Edit(ctx, func(r *principal.Record) {
		delete(r.Keys.Made, id)
		r.Keys.Deleted = append(r.Keys.Deleted[max(len(r.Keys.Deleted)-keepDeleted+1, 0):], id)
	})
}
