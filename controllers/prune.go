package controllers

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// Pruning says which live objects are deleted if they are not among those given. One that a
// controller owns never is.
type Pruning struct {
	// Namespaces is nil for all that the operator watches.
	Namespaces []string
	// Selector is nil for any labels.
	Selector labels.Selector
}

// pruned returns the live objects that are to go, marked as being deleted.
func (s *session) pruned(ctx context.Context, options PlanOptions, given []*unstructured.Unstructured) ([]client.Object, error) {
	if options.Prune == nil {
		return nil, nil
	}
	var filters []client.ListOption
	if options.Prune.Selector != nil {
		filters = append(filters, client.MatchingLabelsSelector{Selector: options.Prune.Selector})
	}
	namespaces := slices.DeleteFunc(slices.Clone(options.Prune.Namespaces), func(namespace string) bool {
		return namespace != options.Namespace && !s.Scope.Contains(namespace)
	})
	if namespaces != nil && len(namespaces) == 0 {
		return nil, fmt.Errorf("there is nowhere to prune: the operator does not watch namespace %s (it watches %s)", text.Sample(options.Prune.Namespaces, ", "), s.Scope)
	}
	live, err := s.live(ctx, &options.Options, namespaces, filters...)
	if err != nil {
		return nil, fmt.Errorf("looking for what to prune: %w", err)
	}
	kept := map[ObjectName]bool{}
	for _, object := range given {
		kept[nameOf(object)] = true
	}
	live = slices.DeleteFunc(live, func(object client.Object) bool {
		return kept[nameOf(object)] || metav1.GetControllerOfNoCopy(object) != nil
	})
	for _, object := range live {
		object.SetDeletionTimestamp(new(metav1.Now()))
	}
	return live, nil
}

// planDeletions fills in the outcome of each pruned object but the Backends.
// The session before has the pruned Backends, and may be nil if there are none.
func (s *session) planDeletions(ctx context.Context, before *session, pruned []client.Object, unnamed error, outcomes []Outcome) {
	s.sideBySide(len(pruned), func(i int) {
		object, outcome, planner := pruned[i], &outcomes[i], s
		defer func() { outcome.Object = nameOf(object) }()
		if kindOf(object) == "Backend" {
			return
		}
		if needsClusterName(object) && unnamed != nil {
			outcome.fail(unnamed)
			return
		}
		if before != nil {
			if key := before.loopOf(object).BackendOfDeleted(ctx, object); key != nil && slices.ContainsFunc(pruned, isBackend(*key)) {
				planner = before
			}
		}
		preview := planner.loopOf(object).PlanDeletion(ctx, object)
		*outcome = outcomeOf(preview)
		outcome.Changes = loop.Plan{Steps: preview.Changes}.Changes()
		if outcome.fail(preview.Err); planner == before {
			outcome.Notes = append(outcome.Notes, "its Backend is pruned too; delete that last, or this deletion may wait for it")
		}
	})
}

func isBackend(key client.ObjectKey) func(client.Object) bool {
	return func(object client.Object) bool {
		return kindOf(object) == "Backend" && client.ObjectKeyFromObject(object) == key
	}
}

// noteHeldRemovals goes in the order of the outcomes. The operator may take another, and so hold others.
func noteHeldRemovals(ctx context.Context, outcomes []Outcome) {
	for i := range outcomes {
		outcome := &outcomes[i]
		if outcome.Mode != corev1alpha1.ModeEnforce {
			continue
		}
		for _, removal := range outcome.removals {
			if note := removal(ctx); note != "" {
				outcome.Notes = append(outcome.Notes, note)
			}
		}
	}
}
