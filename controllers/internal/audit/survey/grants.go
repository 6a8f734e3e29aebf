package survey

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/audit"
)

// readGrants puts each object to its Backend's grants, as the operator would. No grant is called
// unused unless every object could be.
func (s *Survey) readGrants(ctx context.Context, objects []object) {
	backends := map[string]audit.Grants{}
	for _, b := range s.selected(corev1alpha1.KindUser, corev1alpha1.KindGroup, corev1alpha1.KindSecretDefinition) {
		if b.Pin.Scope == corev1alpha1.ScopeShared && len(b.Spec.Grants) > 0 {
			backends[b.Label()] = audit.Grants{Backend: b.Label(), Grants: b.Spec.Grants, Used: map[int]bool{}}
		}
	}
	if len(backends) == 0 {
		return
	}
	if err := s.judgeGrants(ctx, objects, backends); err != nil {
		s.gap("grants", "the check %s is not made: %v", audit.UnusedGrant, err)
		return
	}
	for _, grants := range backends {
		s.inventory.Grants = append(s.inventory.Grants, grants)
	}
}

func (s *Survey) judgeGrants(ctx context.Context, objects []object, backends map[string]audit.Grants) error {
	for _, kind := range s.Kinds {
		covered := s.inventory.Listed[kind.Kind]
		hidden := func(namespace string) bool { return s.Env.Scope.Contains(namespace) && !covered.Has(namespace) }
		if kind.Served && !covered.All && (s.Watched == nil || slices.ContainsFunc(s.Watched, hidden)) {
			return fmt.Errorf("a %s that could not be listed may use any grant", kind.Kind)
		}
	}
	var served []client.Object
	for _, o := range objects {
		if o.kind.Served && s.Env.Scope.Contains(o.key.Namespace) {
			served = append(served, o.stored)
		}
	}
	inspectorOf, err := s.Inspect(ctx, served)
	if err != nil {
		return err
	}
	return each(ctx, s, "finding each object's grant", served, func(ctx context.Context, stored client.Object) error {
		inspector := inspectorOf(stored)
		if inspector == nil {
			return nil
		}
		use := inspector.GrantUse(ctx, stored)
		grants, wanted := backends[use.Backend]
		if unread(use.Err) && (wanted || use.Backend == "") {
			return fmt.Errorf("%s %s: %w", stored.GetObjectKind().GroupVersionKind().Kind, client.ObjectKeyFromObject(stored), use.Err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, i := range use.Grants {
			if wanted {
				grants.Used[i] = true
			}
		}
		return nil
	})
}
