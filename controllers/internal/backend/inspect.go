package backend

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// Serving returns every known Backend that can serve a kind, in order of name, as its own namespace
// sees it and without grants. Those that stand for references are known once they have been resolved.
func (r *Registry) Serving(kind corev1alpha1.Kind) []*Binding {
	var bindings []*Binding
	for _, b := range r.all() {
		if slices.Contains(backendtype.Of(&b.object.Load().Spec).Serves, kind) && (b.scope != corev1alpha1.ScopeFlags || b == r.flags[kind]) {
			bindings = append(bindings, r.bind(b, Request{Kind: kind, Namespace: b.key.Namespace}))
		}
	}
	slices.SortFunc(bindings, func(a, b *Binding) int { return strings.Compare(a.Label(), b.Label()) })
	return bindings
}

// Key names the Backend. That of a backend given by flags has no namespace.
func (b *Binding) Key() client.ObjectKey { return b.live.key }

// Inspect is Client for a command that reads a whole backend. Nothing is sent to one that is suspended.
func (b *Binding) Inspect(ctx context.Context) (providers.Client, error) {
	if b.Mode() == corev1alpha1.ModeSuspend {
		return nil, failure.New(corev1alpha1.ReasonSuspended, "%s is suspended, so nothing is sent to it; set its spec.mode to Observe to have it read", b)
	}
	return b.Client(ctx)
}
