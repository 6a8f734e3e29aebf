package preview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

const (
	severityError   = "error"
	severityWarning = "warning"
)

// A Finding is a problem at one place in the input.
type Finding struct {
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Severity string `json:"severity"`
	Object   string `json:"object,omitempty"`
	Field    string `json:"field,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Message  string `json:"message"`
}

// print uses the form of a compiler's errors, which editors and CI systems link to the line.
func (f Finding) print(p *terminal.Printer) {
	colour := terminal.Yellow
	if f.Severity == severityError {
		colour = terminal.Red
	}
	parts := []string{manifest.Position(f.File, f.Line), f.Severity, f.Object, f.Field, f.Reason, f.Message}
	p.Line(colour, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
}

// tally puts findings in the order of their places, and counts the errors.
func tally(findings []Finding) (errors int) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	for _, finding := range findings {
		if finding.Severity == severityError {
			errors++
		}
	}
	return errors
}
