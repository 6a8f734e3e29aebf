package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

// check skips each draft that would do more than adopt. It returns the Backend with the grants that
// the others need, or nil if it has them all.
func (r *run) check(ctx context.Context, drafts []*thing) (*corev1alpha1.Backend, error) {
	needsGrants := r.backend.Scope == corev1alpha1.ScopeShared && r.backend.Key.Namespace != r.Namespace
	err := r.plan(ctx, drafts, nil, func(t *thing, outcome controllers.Outcome) {
		// A grant that covers the spec, but not what the thing holds, would come first once it is adopted.
		if t.needsGrant = needsGrants && outcome.Reason == corev1alpha1.ReasonDenied && !strings.HasPrefix(outcome.Err.Error(), "counting "); !t.needsGrant {
			t.judge(outcome)
		}
	})
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(t *thing) bool { return !t.needsGrant })
	if err != nil || len(drafts) == 0 {
		return nil, err
	}

	backend, err := r.readBackend(ctx)
	if err != nil {
		return nil, err
	}
	have := backend.Spec.Grants
	backend.Spec.Grants = withGrants(have, r.Namespace, drafts)
	if err := r.plan(ctx, stillImported(drafts), backend, (*thing).judge); err != nil || len(stillImported(drafts)) == 0 {
		return nil, err
	}
	backend.Spec.Grants = withGrants(have, r.Namespace, drafts) // Nothing is granted for what was just skipped.
	return backend, nil
}

// judge skips a thing unless the plan is its adoption.
func (t *thing) judge(outcome controllers.Outcome) {
	adoption := "adopt " + t.String()
	switch {
	case outcome.Err != nil:
		// What follows is advice for the author of a manifest.
		t.skipped, _, _ = strings.Cut(outcome.Err.Error(), "; choose another")
	case !slices.Equal(outcome.Changes, []string{adoption}):
		more := slices.DeleteFunc(slices.Clone(outcome.Changes), func(change string) bool { return change == adoption })
		t.skipped = "mode Enforce would " + cmp.Or(strings.Join(more, "; "), "not adopt it")
	}
}

// plan hands each draft that the API server would accept to visit, with what the operator would
// make of it. backend, if set, takes the place of the one in the cluster.
func (r *run) plan(ctx context.Context, drafts []*thing, backend *corev1alpha1.Backend, visit func(*thing, controllers.Outcome)) error {
	var objects []*unstructured.Unstructured
	for _, t := range drafts {
		if object, err := r.admit(ctx, t.object); err != nil {
			t.skipped = fmt.Sprintf("it does not fit the kind %s: %v", t.kind.Kind, err)
		} else {
			objects = append(objects, object)
		}
	}
	if drafts = stillImported(drafts); len(drafts) == 0 {
		return nil
	}
	if backend != nil {
		object, err := r.admit(ctx, backend)
		if err != nil {
			return fmt.Errorf("%s cannot take the grants: %w", r.backend.Name, err)
		}
		objects = append(objects, object)
	}

	options := controllers.PlanOptions{Options: r.Operator}
	// The cluster's name matters only to what has an ownership tag, and the operator may not have run yet.
	options.ClusterName = cmp.Or(options.ClusterName, "any")
	outcomes, err := controllers.Plan(ctx, r.Config, options, objects)
	if err != nil {
		return err
	}
	for i, t := range drafts {
		outcome := outcomes[i]
		if outcome.Backend == "" && outcome.Err != nil || slices.Contains(outages, outcome.Reason) {
			return fmt.Errorf("planning %s: %w", t, outcome.Err)
		}
		visit(t, outcome)
	}
	return nil
}

// outages are the reasons that say nothing about a thing, and so must not leave it out.
var outages = []string{corev1alpha1.ReasonBackendNotFound, corev1alpha1.ReasonBackendUnavailable, corev1alpha1.ReasonBackendRejected}

// admit returns an object as the API server would store it.
func (r *run) admit(ctx context.Context, object client.Object) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	stored, refusals := r.server.Admit(ctx, data, r.Namespace, nil)
	if len(refusals) > 0 {
		return nil, errors.New(refusals[0].String())
	}
	stored.SetGeneration(1)
	return stored, nil
}

// readBackend returns the Backend as its author wrote it.
func (r *run) readBackend(ctx context.Context) (*corev1alpha1.Backend, error) {
	live := &corev1alpha1.Backend{}
	if err := r.API.Get(ctx, r.backend.Key, live); err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.backend.Name, err)
	}
	delete(live.Annotations, corev1.LastAppliedConfigAnnotation)
	backend := &corev1alpha1.Backend{
		ObjectMeta: metav1.ObjectMeta{Namespace: live.Namespace, Name: live.Name, Labels: live.Labels, Annotations: live.Annotations},
		Spec:       live.Spec,
	}
	backend.SetGroupVersionKind(corev1alpha1.GroupVersion.WithKind("Backend"))
	return backend, nil
}
