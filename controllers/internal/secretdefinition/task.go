package secretdefinition

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// maxRead bounds the size of all the secrets that one definition reads.
	maxRead = 16 << 20
	// fieldCost is about what a field takes in memory besides its text, and counts towards maxRead.
	fieldCost = 64
)

// task is one sync of one definition.
type task struct {
	pass      *pass
	request   *request
	seen      observed
	restarter *restart.Restarter
}

func (t *task) Authorize(grants grant.Set) error {
	allow := func(paths ...string) error { return grants.AllowSecrets(grant.Secrets{Paths: paths}) }
	needs := t.request.needs()
	err := grants.AllowSecrets(needs)
	if err == nil || t.pass.Backend.Spec.Vault == nil {
		return err
	}
	// Vault would point out a KV v2 path that lacks data/, but a denied path never gets there.
	for _, path := range needs.Paths {
		mount, name, _ := strings.Cut(path, "/")
		if respelled := mount + "/data/" + name; allow(path) != nil && allow(respelled) == nil {
			return fmt.Errorf("%w; on a KV v2 mount, write %q", err, respelled)
		}
	}
	return err
}

func (t *task) Observe(ctx context.Context, provider store.Provider, maxAge time.Duration) (time.Time, error) {
	if err := t.observeSecrets(ctx); err != nil {
		return time.Now(), err
	}
	return t.observeStore(ctx, provider, maxAge)
}

func (t *task) observeStore(ctx context.Context, provider store.Provider, maxAge time.Duration) (time.Time, error) {
	asOf := time.Now()
	t.seen.store = make(states, len(t.request.reads))
	size := 0
	for _, read := range t.request.reads {
		ref := read.ref
		ref.MaxAge = maxAge
		state, err := provider.Observe(ctx, ref)
		if !state.AsOf.IsZero() && state.AsOf.Before(asOf) {
			asOf = state.AsOf
		}
		if read.optional && errors.Is(err, providers.ErrNotFound) {
			continue
		}
		if err != nil {
			return asOf, err
		}
		if size += state.Size() + fieldCost*len(state.Fields); size > maxRead {
			return asOf, invalid("the secrets that the definition reads come to more than %d MiB; split it", maxRead>>20)
		}
		t.seen.store[read.ref] = state
	}
	return asOf, nil
}

// observeSecrets comes first, so that a definition that has no right to its Secret reads nothing.
func (t *task) observeSecrets(ctx context.Context) (err error) {
	secrets, owner := t.pass.Secrets, t.pass.Owner
	if t.seen.target, err = secrets.Get(ctx, t.request.secret.Name); err != nil {
		return err
	}
	if err := owner.Claim(t.seen.target); err != nil {
		return err
	}
	t.seen.owned, err = secrets.Owned(ctx, owner)
	return err
}

func (t *task) Diff() (loop.OldPlan, error) {
	plan, err := diff(t.pass.Owner, t.request, t.seen)
	t.restarter.PlanOld(&plan, t.seen.target)
	return plan, err
}

func (t *task) Apply(ctx context.Context, _ store.Provider, change loop.Change) error {
	return t.write(ctx, change.(*secret.Write))
}

// write makes every change to a Secret.
func (t *task) write(ctx context.Context, write *secret.Write) error {
	result := write.Result()
	if result == nil || result.Name != t.request.secret.Name {
		return t.pass.Secrets.Apply(ctx, write)
	}
	// After a change of name, the workloads have been using the Secret that status names.
	before, published := t.seen.target, t.pass.Object.Status.SecretName
	if i := slices.IndexFunc(t.seen.owned, func(s *corev1.Secret) bool { return s.Name == published }); before == nil && i >= 0 {
		before = t.seen.owned[i]
	}
	if err := t.restarter.Write(ctx, write, before, published == result.Name); err != nil {
		return err
	}
	t.seen.target = result
	return nil
}

func (t *task) Report() {
	t.reportSecret()
	status := &t.pass.Object.Status
	status.RenewAt, status.ExpiresAt = nil, nil
	if !leased(status) {
		status.LeasedUntil = nil
	}
}

func (t *task) reportSecret() {
	if target := t.seen.target; t.pass.Owner.Owns(target) {
		status := &t.pass.Object.Status
		status.SecretName, status.KeyCount = target.Name, int32(len(target.Data))
	}
}
