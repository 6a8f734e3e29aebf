package secretfanout

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/providers/store"
)

// task is one sync of one fanout.
type task struct {
	scope *scope.Scope
	pass  *pass
	// source makes the original, in the pass view.
	source    loop.Task[store.Provider]
	view      *loop.Pass[*secretsv1alpha1.SecretDefinition]
	selection selection
	want      secret.Want
	copies    *secret.Copies
}

func (t *task) Authorize(grants grant.Set) error { return t.source.Authorize(grants) }

// owner stands for the fanout in its copy in one namespace.
func (t *task) owner(namespace string) secret.Owner {
	owner := t.pass.Owner
	owner.Home, owner.Namespace = owner.Namespace, namespace
	return owner
}

// observation is what the original is made from, and what is there now in each namespace.
type observation struct {
	*task
	// sources is what the definition has seen. Without it, unread says why.
	sources loop.Observation
	unread  error
	// original is nil unless it was made for the present spec.
	original *corev1.Secret
	// places is in the order of the namespaces' names. With unlisted, it may lack some.
	places   []place
	unlisted error
}

// place is one namespace that is to have the Secret, or holds one of the fanout's.
type place struct {
	namespace string
	wanted    bool
	// have is the Secret that is where a wanted copy belongs, whoever owns it, or nil.
	have *corev1.Secret
	// strays are the fanout's other Secrets here: under an earlier name, or not wanted at all.
	strays []*corev1.Secret
	// unread is set if those could not be read.
	unread  error
	setback secret.Setback
}

// Observe makes no request for a namespace in which nothing has changed.
func (t *task) Observe(ctx context.Context, provider store.Provider, read loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	t.copies = t.pass.Secrets.Copies(t.owner(""), t.want.Name)
	o := observation{task: t}
	o.sources, asOf, o.unread = t.source.Observe(ctx, provider, read)
	if o.original, err = t.readOriginal(ctx); err != nil {
		return nil, asOf, err
	}
	if o.unread != nil && o.original == nil {
		return nil, asOf, o.unread
	}

	var listed []scope.Namespace
	if t.selection.needsListing() {
		listed, err = t.scope.List(ctx)
		o.unlisted = explainUnlisted(err)
	}
	marked, err := t.marked(ctx)
	if err != nil {
		return nil, asOf, err
	}
	o.places = t.visit(ctx, t.selection.choose(listed, slices.Collect(maps.Keys(marked))), marked)
	return o, asOf, ctx.Err()
}

// marked returns the names of the copies, by namespace.
func (t *task) marked(ctx context.Context) (map[string][]string, error) {
	if t.pass.Preview {
		return t.copies.ListMarked(ctx)
	}
	return t.copies.Marked(), nil
}

func (t *task) visit(ctx context.Context, chosen map[string]bool, marked map[string][]string) (places []place) {
	f := t.pass.Object
	edited := t.pass.Forced || f.Generation != f.Status.ObservedGeneration
	for _, namespace := range slices.Sorted(maps.Keys(chosen)) {
		p := place{namespace: namespace, wanted: chosen[namespace]}
		if !edited {
			p.setback = t.copies.Setback(namespace)
		}
		switch {
		case t.scope.Readable(namespace):
			p.unread = t.read(ctx, &p, marked[namespace])
		case p.wanted:
			p.unread = failure.New(corev1alpha1.ReasonDenied, "the operator cannot read it; create it and its RoleBinding, or take it off --watch-namespaces")
		default:
			continue
		}
		places = append(places, p)
	}
	t.copies.KeepOnly(func(namespace string) bool {
		_, ok := chosen[namespace]
		return ok && t.scope.Readable(namespace)
	})
	return places
}

func (t *task) read(ctx context.Context, p *place, marked []string) (err error) {
	get := func(name string) (*corev1.Secret, error) {
		return t.copies.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: name}, t.pass.Forced)
	}
	if p.wanted {
		if p.have, err = get(t.want.Name); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(slices.Values(marked)) {
		if p.wanted && name == t.want.Name {
			continue
		}
		stray, err := get(name)
		if err != nil {
			return err
		}
		// One that a finalizer holds is as good as gone.
		if t.owner(p.namespace).Owns(stray) && stray.DeletionTimestamp == nil {
			p.strays = append(p.strays, stray)
		}
	}
	return nil
}
