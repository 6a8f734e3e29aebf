package secretdefinition

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/restart"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/generate"
	"github.com/credkeel/credkeel/providers/store"
)

// task is one sync of one definition.
type task struct {
	kind      *kind
	pass      *pass
	spec      *content.Spec
	restarter *restart.Restarter
	keeper    generate.Keeper
	// shares is set for ownership Keys.
	shares bool
}

func newTask(k *kind, p *pass, spec *content.Spec) *task {
	restarter := restart.New(k.env.API, p, p.Object.Spec.Restart)
	t := &task{kind: k, pass: p, spec: spec, restarter: restarter, keeper: generate.KeeperOf(p.Secrets, p.Owner)}
	if t.shares = p.Object.Spec.Ownership == secretsv1alpha1.OwnershipKeys; t.shares {
		restarter.NoteSuffix = p.Owner.ShareSuffix()
	}
	return t
}

// claim tells a preview what the definition would own, and fails if two of those things are one.
func (t *task) claim() error {
	name := t.spec.Secret.Name
	if t.toGenerate().Any() {
		if name == t.keeper.Name() {
			return invalid("the Secret %q is where the generated values are kept; choose another name", name)
		}
		t.pass.ClaimSecret(t.keeper.Name())
	}
	if !t.shares {
		t.pass.ClaimSecret(name)
		return nil
	}
	for _, key := range t.spec.NamedKeys() {
		t.pass.ClaimKey(name, key)
	}
	return nil
}

func (t *task) toGenerate() generate.Request {
	request := generate.Request{Generators: t.spec.Generators}
	// A salt alone is not worth waiting for.
	request.Restored = request.Any() && generate.Restored(t.pass.Object)
	if len(request.Kept) > 0 {
		request.RotateAt = t.pass.Object.Annotations[rotateAt]
	}
	if t.spec.Salted() {
		salt := content.Generator{Name: content.SaltKey, Generator: secretsv1alpha1.Generator{Type: secretsv1alpha1.GeneratorPassword}}
		request.Kept = append(slices.Clip(request.Kept), salt)
	}
	return request
}

// noteName returns the name under which the definition keeps an annotation of its own on its Secret.
func (t *task) noteName(annotation string) string {
	if t.shares {
		return annotation + t.pass.Owner.ShareSuffix()
	}
	return annotation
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
	// keeping holds the steps that keep the values of found that have just been drawn.
	keeping []loop.Step
	// issued holds the values of a static role, which the plain plan renders like any others.
	issued map[string][]byte
	// salt is for the note of refreshPolicy OnChange.
	salt string

	// target is the Secret that the definition names, or nil. It is the definition's, or offered for adoption.
	target *corev1.Secret
	// owned holds the definition's Secrets, under that name and any earlier one.
	owned []*corev1.Secret
	// shared holds by name the Secrets that others write too. Of these, target and owned have only
	// the definition's share, so that the keys of others cannot reach a template or a message.
	shared map[string]*corev1.Secret
}

// Observe reads the Secrets first, so that a definition that has no right to its Secret asks the store nothing.
func (t *task) Observe(ctx context.Context, provider store.Provider, read loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	o, provider := observation{task: t}, t.asReader(provider)
	if err := o.readSecrets(ctx); err != nil {
		return nil, time.Now(), err
	}
	if t.spec.Order != nil {
		return observeIssued(ctx, o, provider, read)
	}
	if !t.periodic() {
		if o.salt = saltOf(o.syncedNote()); o.staysUnread() {
			return unreadObservation{o}, time.Now(), nil
		}
		// An old answer would stay in the Secret for good.
		read.MaxAge = 0
	}
	asOf, err = o.readSources(ctx, provider, read.MaxAge)
	switch gone, unsure := o.sourcesAreGone(ctx, provider, read.MaxAge, err); {
	case unsure != nil:
		return nil, asOf, unsure
	case gone:
		return goneObservation{o}, asOf, nil
	}
	return o, asOf, err
}

func (o *observation) readSecrets(ctx context.Context) error {
	secrets, owner := o.pass.Secrets, o.pass.Owner
	named, err := secrets.Get(ctx, o.spec.Secret.Name)
	if err != nil {
		return err
	}
	owned, err := secrets.Owned(ctx, owner)
	if err != nil {
		return err
	}
	shared, err := secrets.Shared(ctx, owner)
	if err != nil {
		return err
	}
	return o.setSecrets(named, owned, shared)
}

// setSecrets fails if the definition has no right to the Secret that it names.
func (o *observation) setSecrets(named *corev1.Secret, owned, shared []*corev1.Secret) error {
	owner, name := o.pass.Owner, o.spec.Secret.Name
	o.target, o.owned, o.shared = named, owned, map[string]*corev1.Secret{}
	for _, s := range shared {
		o.owned, o.shared[s.Name] = append(o.owned, owner.Share(s)), s
	}
	if !o.shares {
		return owner.Claim(named)
	}
	o.target, o.shared[name] = owner.Share(named), named
	return owner.ClaimShare(name, named)
}

// readSources fills in all that the Secret's data is made from, but for what is issued.
func (o *observation) readSources(ctx context.Context, provider store.Provider, maxAge time.Duration) (asOf time.Time, err error) {
	var grants grant.Set
	if o.pass.Backend != nil {
		grants = o.pass.Backend.Grants
	}
	if o.found, asOf, err = o.spec.Read(ctx, provider, grants, maxAge); err != nil {
		return asOf, err
	}
	o.keeping, err = o.keeper.Complete(ctx, o.toGenerate(), provider, &o.found)
	if err == nil && o.spec.Generators.Any() {
		o.pass.Note(generate.DrawnForAnnotation, generate.DrawnFor(o.pass.Object))
	}
	return asOf, err
}
