package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

// Plan is the result of plan.
type Plan struct {
	// Findings are the problems that keep an object from being planned at all.
	Findings []Finding `json:"findings"`
	Objects  []Planned `json:"objects"`
	// Pruned are the live objects that the input no longer has. It is nil unless they were looked for.
	Pruned []Planned `json:"pruned,omitzero"`
	// Changes counts those of objects in mode Enforce. The deletion of an object is one.
	Changes int `json:"changes"`
	Errors  int `json:"errors"`
}

// Planned is what applying or deleting one object would do.
type Planned struct {
	Kind      string            `json:"kind"`
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	File      string            `json:"file"`
	Line      int               `json:"line,omitempty"`
	Backend   string            `json:"backend,omitempty"`
	Mode      corev1alpha1.Mode `json:"mode,omitempty"`
	Changes   []string          `json:"changes"`
	Reason    string            `json:"reason,omitempty"`
	Error     string            `json:"error,omitempty"`

	Warnings []controllers.Warning `json:"warnings,omitempty"`
	Notes    []string              `json:"notes,omitempty"`
	Leaves   []string              `json:"leaves,omitempty"`
	Fields   []string              `json:"fields,omitempty"`
	Affects  []controllers.Effect  `json:"affects,omitempty"`
}

// NewPlan asks the operator's reconcilers what they would do with the input.
func NewPlan(ctx context.Context, input Input, config *rest.Config, api client.Reader, options controllers.PlanOptions) (*Plan, error) {
	a, err := admit(ctx, input, options.DropIn)
	if err != nil {
		return nil, err
	}
	if err := a.replaceLive(ctx, api); err != nil {
		return nil, err
	}
	if input.Prune != nil {
		if options.Prune, err = a.pruning(input); err != nil {
			return nil, err
		}
	}
	outcomes, err := controllers.Plan(ctx, config, options, a.all())
	if err != nil {
		return nil, err
	}
	plan := &Plan{Findings: a.findings, Objects: []Planned{}, Errors: tally(a.findings)}
	given := slices.Concat(a.objects, a.context)
	for i, object := range given {
		// Of what merely bears on Credkeel's objects, only a Namespace whose labels matter is shown.
		if i < len(a.objects) || len(outcomes[i].Changes) > 0 {
			planned := plan.count(outcomes[i])
			planned.File, planned.Line = object.File, object.Line
			plan.Objects = append(plan.Objects, planned)
		}
	}
	if options.Prune != nil {
		plan.Pruned = []Planned{}
	}
	for _, outcome := range outcomes[len(given):] {
		plan.Changes++
		plan.Pruned = append(plan.Pruned, plan.count(outcome))
	}
	return plan, nil
}

// count adds an outcome to the totals, and returns it as it is shown.
func (plan *Plan) count(outcome controllers.Outcome) Planned {
	planned := Planned{
		Kind: outcome.Object.Kind, Namespace: outcome.Object.Namespace, Name: outcome.Object.Name,
		Backend: outcome.Backend, Mode: outcome.Mode, Changes: append([]string{}, outcome.Changes...), Reason: outcome.Reason,
		Warnings: outcome.Warnings, Notes: outcome.Notes, Leaves: outcome.Leaves, Fields: outcome.Fields, Affects: outcome.Affects,
	}
	if outcome.Err != nil {
		planned.Error = outcome.Err.Error()
		plan.Errors++
	}
	if outcome.Mode == corev1alpha1.ModeEnforce {
		plan.Changes += len(outcome.Changes)
	}
	return planned
}

// replaceLive gives each object what it would keep of the one in the cluster, and drops those
// whose change the API server would refuse.
func (a *admitted) replaceLive(ctx context.Context, api client.Reader) error {
	var kept []object
	for _, object := range a.objects {
		given, live := object.stored, &unstructured.Unstructured{}
		name := describe(object.Document, given.GetNamespace())
		live.SetGroupVersionKind(given.GroupVersionKind())
		switch err := api.Get(ctx, client.ObjectKeyFromObject(given), live); {
		case meta.IsNoMatchError(err):
			return fmt.Errorf("the cluster has no CRD for %s; install Credkeel first, or check --context", given.GroupVersionKind().GroupKind())
		case apierrors.IsNotFound(err):
			given.SetGeneration(1)
			kept = append(kept, object)
			continue
		case err != nil:
			return fmt.Errorf("reading %s: %w", name, err)
		}
		_, refusals := a.server.Admit(ctx, object.JSON, given.GetNamespace(), live)
		for _, refusal := range refusals {
			a.findings = append(a.findings, Finding{
				File: object.File, Line: object.LineOf(refusal.Field), Severity: severityError, Object: name, Field: refusal.Field, Message: refusal.Message,
			})
		}
		if len(refusals) == 0 {
			object.stored = applied(live, given)
			kept = append(kept, object)
		}
	}
	a.objects = kept
	return nil
}

// applied is the live object with the given one's spec, labels and annotations.
func applied(live, given *unstructured.Unstructured) *unstructured.Unstructured {
	if !equality.Semantic.DeepEqual(live.Object["spec"], given.Object["spec"]) {
		live.SetGeneration(live.GetGeneration() + 1)
	}
	live.Object["spec"] = given.Object["spec"]
	live.SetLabels(merged(live.GetLabels(), given.GetLabels()))
	live.SetAnnotations(merged(live.GetAnnotations(), given.GetAnnotations()))
	return live
}

func merged(base, over map[string]string) map[string]string {
	if base == nil {
		return over
	}
	maps.Copy(base, over)
	return base
}
