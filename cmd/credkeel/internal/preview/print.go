package preview

import (
	"fmt"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

// Print writes every object that would change, fail, be held back or be pruned, and a summary.
func (plan *Plan) Print(p *terminal.Printer) {
	for _, finding := range plan.Findings {
		finding.print(p)
	}
	changing, unchanged := len(plan.Pruned), 0
	for _, object := range plan.Objects {
		if len(object.Changes) == 0 && object.Error == "" && object.Mode != corev1alpha1.ModeSuspend {
			if unchanged++; len(object.Warnings)+len(object.Notes) == 0 {
				continue
			}
		}
		if len(object.Changes) > 0 && object.Mode == corev1alpha1.ModeEnforce {
			changing++
		}
		object.printHeading(p, manifest.Position(object.File, object.Line))
		switch {
		case object.Mode == corev1alpha1.ModeSuspend:
			p.Line(terminal.Plain, "  mode Suspend: nothing is checked or changed")
		case object.Mode == corev1alpha1.ModeObserve && len(object.Changes) > 0:
			p.Line(terminal.Plain, "  mode Observe changes nothing; Enforce would:")
		}
		object.printBody(p)
	}
	for _, object := range plan.Pruned {
		object.printHeading(p, "pruned")
		p.Line(terminal.Red, "  - delete the "+object.Kind)
		object.printBody(p)
	}
	summary := fmt.Sprintf("Plan: %s for %s, %d unchanged, %s.",
		terminal.Count(plan.Changes, "change"), terminal.Count(changing, "object"), unchanged, terminal.Count(plan.Errors, "error"))
	if plan.Pruned != nil {
		summary += fmt.Sprintf(" Prunes %s.", terminal.Count(len(plan.Pruned), "object"))
	}
	p.Line(terminal.Plain, summary)
}

func (o Planned) printHeading(p *terminal.Printer, origin string) {
	heading := fmt.Sprintf("%s (%s)", controllers.ObjectName{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}, origin)
	if o.Backend != "" {
		heading += ", through " + o.Backend
	}
	p.Line(terminal.Plain, heading)
}

func (o Planned) printBody(p *terminal.Printer) {
	lines := func(colour terminal.Colour, prefix string, texts []string) {
		for _, text := range texts {
			p.Line(colour, prefix+text)
		}
	}
	lines(terminal.Yellow, "  ~ ", o.Changes)
	lines(terminal.Plain, "      ", o.Fields)
	lines(terminal.Plain, "  leaves ", o.Leaves)
	for _, effect := range o.Affects {
		p.Line(terminal.Yellow, fmt.Sprintf("  %s %s: %s", effect.Effect, effect.ObjectName, effect.Message))
	}
	lines(terminal.Plain, "  note: ", o.Notes)
	for _, warning := range o.Warnings {
		p.Line(terminal.Yellow, "  warning: "+warning.Reason+": "+warning.Message)
	}
	if o.Error != "" {
		p.Line(terminal.Red, "  ! "+o.Reason+": "+o.Error)
	}
	p.Line(terminal.Plain, "")
}
