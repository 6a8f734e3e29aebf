package secretdefinition

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/providers/store"
)

// task is one sync of one definition.
type task struct {
	kind      *kind
	pass      *pass
	spec      *content.Spec
	restarter *restart.Restarter
}

func (t *task) Authorize(grants grant.Set) error {
	allow := func(paths ...string) error { return grants.AllowSecrets(grant.Secrets{Paths: paths}) }
	needs := t.spec.Needs()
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

// observation is what a definition's Secret is made from, and what is there now.
type observation struct {
	*task
	found content.Found
	// issued holds the values of a static role, which the plain plan renders like any others.
	issued map[string][]byte
	// target is the Secret that the definition names, or nil. It is the definition's, or offered for adoption.
	target *corev1.Secret
	// owned holds the definition's Secrets, under that name and any earlier one.
	owned []*corev1.Secret
}

// Observe reads the Secrets first, so that a definition that has no right to its Secret asks the store nothing.
func (t *task) Observe(ctx context.Context, provider store.Provider, read loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	o := observation{task: t}
	if o.target, err = t.pass.Secrets.Get(ctx, t.spec.Secret.Name); err != nil {
		return nil, time.Now(), err
	}
	if err := t.pass.Owner.Claim(o.target); err != nil {
		return nil, time.Now(), err
	}
	if o.owned, err = t.pass.Secrets.Owned(ctx, t.pass.Owner); err != nil {
		return nil, time.Now(), err
	}
	if t.spec.Order != nil {
		return observeIssued(ctx, o, provider, read)
	}
	asOf, err = o.readSources(ctx, provider, read.MaxAge)
	return o, asOf, err
}

// readSources fills in all that the Secret's data is made from, but for what is issued.
func (o *observation) readSources(ctx context.Context, provider store.Provider, maxAge time.Duration) (asOf time.Time, err error) {
	var grants grant.Set
	if o.pass.Backend != nil {
		grants = o.pass.Backend.Grants
	}
	o.found, asOf, err = o.spec.Read(ctx, provider, grants, maxAge)
	return asOf, err
}
