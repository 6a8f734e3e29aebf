package preview

import (
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

// Plan is the result of plan.
type Plan struct {
	// Findings are the problems that keep an object from being planned at all.
	Findings []Finding `json:"findings"`
	Objects  []Planned `json:"objects"`
	// Changes counts those of objects in mode Enforce.
	Changes int `json:"changes"`
	Errors  int `json:"errors"`
}

// Planned is what applying one object would do.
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
	outcomes, err := controllers.Plan(ctx, config, options, a.all())
	if err != nil {
		return nil, err
	}
	plan := &Plan{Findings: a.findings, Objects: []Planned{}, Errors: tally(a.findings)}
	for i, object := range a.objects {
		outcome := outcomes[i]
		planned := Planned{
			Kind: object.stored.GetKind(), Namespace: object.stored.GetNamespace(), Name: object.stored.GetName(), File: object.File, Line: object.Line,
			Backend: outcome.Backend, Mode: outcome.Mode, Changes: append([]string{}, outcome.Changes...), Reason: outcome.Reason,
			Warnings: outcome.Warnings,
		}
		if outcome.Err != nil {
			planned.Error = outcome.Err.Error()
			plan.Errors++
		}
		if outcome.Mode == corev1alpha1.ModeEnforce {
			plan.Changes += len(outcome.Changes)
		}
		plan.Objects = append(plan.Objects, planned)
	}
	return plan, nil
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

// Print writes every object that would change, fail or be held back, and a summary.
func (plan *Plan) Print(p *terminal.Printer) {
	for _, finding := range plan.Findings {
		finding.print(p)
	}
	changing, unchanged := 0, 0
	for _, object := range plan.Objects {
		if len(object.Changes) == 0 && object.Error == "" && object.Mode != corev1alpha1.ModeSuspend {
			if unchanged++; len(object.Warnings) == 0 {
				continue
			}
		}
		if len(object.Changes) > 0 && object.Mode == corev1alpha1.ModeEnforce {
			changing++
		}
		object.print(p)
	}
	p.Line(terminal.Plain, fmt.Sprintf("Plan: %s for %s, %d unchanged, %s.",
		terminal.Count(plan.Changes, "change"), terminal.Count(changing, "object"), unchanged, terminal.Count(plan.Errors, "error")))
}

func (o Planned) print(p *terminal.Printer) {
	heading := fmt.Sprintf("%s %s/%s (%s)", o.Kind, o.Namespace, o.Name, manifest.Position(o.File, o.Line))
	if o.Backend != "" {
		heading += ", through " + o.Backend
	}
	p.Line(terminal.Plain, heading)
	switch {
	case o.Mode == corev1alpha1.ModeSuspend:
		p.Line(terminal.Plain, "  mode Suspend: nothing is checked or changed")
	case o.Mode == corev1alpha1.ModeObserve && len(o.Changes) > 0:
		p.Line(terminal.Plain, "  mode Observe changes nothing; Enforce would:")
	}
	for _, change := range o.Changes {
		p.Line(terminal.Yellow, "  ~ "+change)
	}
	for _, warning := range o.Warnings {
		p.Line(terminal.Yellow, "  warning: "+warning.Reason+": "+warning.Message)
	}
	if o.Error != "" {
		p.Line(terminal.Red, "  ! "+o.Reason+": "+o.Error)
	}
	p.Line(terminal.Plain, "")
}
