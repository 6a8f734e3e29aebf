package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/audit"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers"
)

// localTimeout bounds the reading of a tenant's own system, whose server may list without end.
const localTimeout = 5 * time.Minute

// resolve returns the label of the Backend that each object uses for a broker or an account. That
// also makes known the Backends that stand for references.
func (s *Survey) resolve(ctx context.Context, objects []object) map[audit.Object]string {
	uses := map[audit.Object]string{}
	var unresolved []string
	_ = each(ctx, s, "finding each object's Backend", objects, func(ctx context.Context, o object) error { // Only the end of ctx fails it.
		view, ok := o.view.(corev1alpha1.Object)
		if !ok || !o.kind.Served || o.kind.Reconciler == corev1alpha1.KindSecretDefinition || !s.Env.Scope.Contains(o.key.Namespace) {
			return nil
		}
		binding, err := s.Env.Backends.Resolve(ctx, backend.RequestFor(o.kind.Reconciler, view))
		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil {
			uses[o.key] = binding.Label()
		} else if unread(err) {
			unresolved = append(unresolved, fmt.Sprintf("%s: %v", o.key, err))
		}
		return nil
	})
	if slices.Sort(unresolved); len(unresolved) > 0 {
		s.gap("Backend", "could not find that of %s", text.Sample(unresolved, "; "))
	}
	return uses
}

// checkBackends refuses a name in Only that is no Backend's, and notes where Backends may be hidden.
func (s *Survey) checkBackends(ctx context.Context) error {
	s.list(ctx, s.backendKind(), metadataList, func(client.Object) {})
	all := s.selectable(corev1alpha1.KindUser, corev1alpha1.KindGroup, corev1alpha1.KindSecretDefinition)
	var labels []string
	for _, b := range all {
		labels = append(labels, b.Label())
	}
	slices.Sort(labels)
	if labels = slices.Compact(labels); len(labels) == 0 {
		s.gap("Backend", "there is none in namespace %s, and the operator's flags give none; check --operator-namespace", s.Env.Scope.OperatorNamespace())
	}
	for _, name := range s.Only {
		if !slices.ContainsFunc(all, func(b *backend.Binding) bool { return isCalled(b, name) }) {
			return fmt.Errorf("--backend %q is not among those that can be read: %s", name, strings.Join(labels, ", "))
		}
	}
	return nil
}

func isCalled(b *backend.Binding, name string) bool {
	return b.Label() == name || !isLocal(b) && b.Key().Name == name
}

func isLocal(b *backend.Binding) bool { return b.Pin.Scope == corev1alpha1.ScopeLocal }

func (s *Survey) selectable(kinds ...corev1alpha1.Kind) (all []*backend.Binding) {
	for _, kind := range kinds {
		all = append(all, s.Env.Backends.Serving(kind)...)
	}
	return slices.DeleteFunc(all, func(b *backend.Binding) bool { return isLocal(b) && !s.Local })
}

// selected returns the Backends to read. Nothing is sent to any other.
func (s *Survey) selected(kinds ...corev1alpha1.Kind) []*backend.Binding {
	return slices.DeleteFunc(s.selectable(kinds...), func(b *backend.Binding) bool {
		return len(s.Only) > 0 && !slices.ContainsFunc(s.Only, func(name string) bool { return isCalled(b, name) })
	})
}

// door is a Backend that has said where it leads.
type door struct {
	*backend.Binding
	client        providers.Client
	identity, key string
	// id is what identity is the digest of.
	id string
	// credkeels is set if its login is Credkeel's own, and not the caller's.
	credkeels bool
}

// site is one broker or account, with the ways into it.
type site struct {
	audit.System
	doors []door
}

// sites returns each system that the selected Backends lead to once, and whether those are all there are.
//
// A tenant's server can claim to be any system. So a local Backend never stands in for a shared one,
// and neither its login nor its records explain anything there.
func (s *Survey) sites(ctx context.Context, kind corev1alpha1.Kind) (sites []*site, all bool) {
	var doors []door
	_ = each(ctx, s, "logging in to the Backends for "+string(kind)+"s", s.selected(kind), func(ctx context.Context, b *backend.Binding) error { // Only the end of ctx fails it.
		if d, err := s.open(ctx, b); err != nil {
			s.gap(b.Label(), "%v", err)
		} else {
			s.keep(func(*audit.Inventory) { doors, s.identities[b.Label()] = append(doors, d), d.identity })
		}
		return nil
	})
	slices.SortFunc(doors, func(a, b door) int { return strings.Compare(a.Label(), b.Label()) })

	byKey := map[string]*site{}
	for _, local := range []bool{false, true} {
		for _, d := range doors {
			if isLocal(d.Binding) != local {
				continue
			}
			// The key of a system that is shared is its identity.
			if shared := byKey[d.identity]; local && shared != nil {
				shared.Backends = append(shared.Backends, d.Label())
				continue
			}
			if byKey[d.key] == nil {
				byKey[d.key] = &site{System: audit.System{Identity: d.identity, Key: d.key}}
				sites = append(sites, byKey[d.key])
			}
			found := byKey[d.key]
			found.Backends, found.doors = append(found.Backends, d.Label()), append(found.doors, d)
		}
	}
	return sites, len(doors) == len(s.Env.Backends.Serving(kind))
}

func (s *Survey) open(ctx context.Context, b *backend.Binding) (d door, err error) {
	d.Binding = b
	if d.client, err = b.Inspect(ctx); err != nil {
		return d, err
	}
	connection, err := b.Connection(ctx)
	if err != nil {
		return d, err
	}
	d.credkeels = !s.OwnIdentity || b.Pin.Scope != corev1alpha1.ScopeFlags && len(connection.Credentials) > 0
	if d.identity, err = b.Identity(ctx); err == nil {
		d.key, err = b.System(ctx)
	}
	if identifier, ok := d.client.(providers.Identifier); ok && err == nil {
		d.id, err = identifier.Identity(ctx)
	}
	return d, err
}

// needsRights is false for an AWS Backend that is set up for secrets alone, and so may well have none in IAM.
func (d door) needsRights() bool {
	forSecrets, forIAM := slices.Contains(d.Spec.DefaultFor, corev1alpha1.KindSecretDefinition), slices.Contains(d.Spec.DefaultFor, corev1alpha1.KindGroup)
	for _, g := range d.Spec.Grants {
		forSecrets, forIAM = forSecrets || g.Secrets != nil, forIAM || g.Groups != nil || g.IAMUsers != nil || g.IAMRoles != nil
	}
	return d.Spec.AWS == nil || d.Pin.Scope != corev1alpha1.ScopeShared || forIAM || !forSecrets
}

// visit reads each site through the first of its doors that can, and returns how many leave no gap.
// L is what the reading asks of a client.
func visit[L any](ctx context.Context, s *Survey, sites []*site, read func(context.Context, *site, L) error) (done int) {
	_ = each(ctx, s, "reading the backends", sites, func(ctx context.Context, at *site) (err error) { // Only the end of ctx fails it.
		if isLocal(at.doors[0].Binding) {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, localTimeout)
			defer cancel()
		}
		for _, d := range at.doors {
			s.Progress("reading " + d.Label())
			if lister, ok := d.client.(L); !ok {
				err = fmt.Errorf("%s cannot be listed", d)
			} else if err = read(ctx, at, lister); err == nil {
				s.keep(func(*audit.Inventory) { done++ })
				return nil
			}
		}
		if errors.Is(err, providers.ErrRejected) && !slices.ContainsFunc(at.doors, door.needsRights) {
			s.keep(func(i *audit.Inventory) { i.Closed, done = append(i.Closed, at.System), done+1 })
		} else {
			s.gap(at.Backends[0], "%v", err)
		}
		return nil
	})
	return done
}
