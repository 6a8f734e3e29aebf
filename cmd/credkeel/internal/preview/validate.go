package preview

import (
	"context"
	"fmt"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

// Validation is the result of validate.
type Validation struct {
	Findings []Finding `json:"findings"`
	// Objects counts Credkeel's objects, and Skipped the other documents.
	Objects int `json:"objects"`
	Skipped int `json:"skipped"`
	// GrantsUnchecked counts the objects whose Backend is not in the input.
	GrantsUnchecked int `json:"grantsUnchecked"`
	Errors          int `json:"errors"`
	Warnings        int `json:"warnings"`
}

// Validate judges the input without a cluster.
func Validate(ctx context.Context, input Input, options controllers.Options) (*Validation, error) {
	a, err := admit(ctx, input, options.DropIn)
	if err != nil {
		return nil, err
	}
	outcomes, err := controllers.Review(ctx, options, a.all())
	if err != nil {
		return nil, err
	}
	v := &Validation{Findings: a.findings, Objects: a.ours, Skipped: len(input.Documents) - a.ours}
	workloads := workloadsOf(input)
	for i, object := range a.objects {
		outcome := outcomes[i]
		if outcome.Backend == "" && outcome.Err == nil && object.GroupVersionKind.Kind != "Backend" {
			v.GrantsUnchecked++
		}
		finding := Finding{File: object.File, Line: object.Line, Severity: severityWarning, Object: describe(object.Document, input.Namespace)}
		for _, warning := range append(outcome.Warnings, workloads.missing(object)...) {
			finding.Reason, finding.Message = warning.Reason, warning.Message
			v.Findings = append(v.Findings, finding)
		}
		if outcome.Err == nil {
			continue
		}
		finding.Severity, finding.Reason, finding.Message = severityError, outcome.Reason, outcome.Err.Error()
		byNamespace := outcome.Reason == corev1alpha1.ReasonDenied && (outcome.Backend != "" || object.GroupVersionKind.Kind == "SecretFanout") ||
			object.GroupVersionKind.Kind == "Backend"
		if byNamespace && !input.Given && object.Node.GetNamespace() == "" {
			outcome.Doubt = "the object names no namespace, and -n gives none"
		}
		if outcome.Doubt != "" {
			finding.Severity, finding.Message = severityWarning, finding.Message+" (but "+outcome.Doubt+")"
		}
		v.Findings = append(v.Findings, finding)
	}
	v.Errors = tally(v.Findings)
	v.Warnings = len(v.Findings) - v.Errors
	return v, nil
}

// Print writes the findings and a summary.
func (v *Validation) Print(p *terminal.Printer) {
	for _, finding := range v.Findings {
		finding.print(p)
	}
	summary := fmt.Sprintf("Checked %s: %s, %s.", terminal.Count(v.Objects, "object"), terminal.Count(v.Errors, "error"), terminal.Count(v.Warnings, "warning"))
	if v.Skipped > 0 {
		summary += fmt.Sprintf(" Skipped %s.", terminal.Count(v.Skipped, "other document"))
	}
	p.Line(terminal.Plain, summary)
	if v.GrantsUnchecked > 0 {
		p.Line(terminal.Plain, fmt.Sprintf("Grants were not checked for %s whose Backend is not in the input.", terminal.Count(v.GrantsUnchecked, "object")))
	}
}
