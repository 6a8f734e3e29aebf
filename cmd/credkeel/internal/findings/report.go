// Package findings shows an audit's report, less the findings that its user has accepted.
package findings

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

// Report is an audit's, with the accepted findings set apart.
type Report struct {
	// Complete is false if something could not be read.
	Complete bool `json:"complete"`
	controllers.AuditReport
	Accepted []controllers.AuditFinding `json:"accepted"`
}

// NewReport also returns the entries that accept nothing.
func NewReport(all controllers.AuditReport, accept []Entry) (r *Report, idle []Entry) {
	r = &Report{Complete: len(all.Gaps) == 0, AuditReport: all, Accepted: []controllers.AuditFinding{}}
	r.Findings = []controllers.AuditFinding{}
	used := make([]bool, len(accept))
	for _, finding := range all.Findings {
		into := &r.Findings
		for i, entry := range accept {
			if entry.accepts(finding) {
				into, used[i] = &r.Accepted, true
			}
		}
		*into = append(*into, finding)
	}
	for i, entry := range accept {
		if !used[i] {
			idle = append(idle, entry)
		}
	}
	return r, idle
}

func columns() []string { return []string{"check", "backend", "type", "name", "owner", "detail"} }

func cells(f controllers.AuditFinding) []string {
	return []string{string(f.Check), f.Backend, string(f.Type), f.Name, f.Owner, f.Detail}
}

// Print writes the findings as a table, and then what was read and what was not.
func (r *Report) Print(p *terminal.Printer) {
	var rows []terminal.Row
	for _, finding := range r.Findings {
		row := terminal.Row{Cells: cells(finding)}
		for i, cell := range row.Cells {
			row.Cells[i] = cmp.Or(cell, "-")
		}
		rows = append(rows, row)
	}
	if len(rows) > 0 {
		p.Table(strings.Fields(strings.ToUpper(strings.Join(columns(), " "))), rows)
		p.Line(terminal.Plain, "")
	}
	for _, read := range r.Read {
		p.Line(terminal.Plain, fmt.Sprintf("Read %s: %s.", strings.Join(read.Backends, " and "), read.Summary))
	}
	for _, gap := range r.Gaps {
		p.Line(terminal.Red, fmt.Sprintf("Not read: %s: %s", gap.Subject, gap.Message))
	}
	summary := terminal.Count(len(r.Findings), "finding")
	if len(r.Accepted) > 0 {
		summary += fmt.Sprintf(", and %d accepted", len(r.Accepted))
	}
	switch {
	case !r.Complete:
		p.Line(terminal.Red, summary+". The audit is incomplete, so there may be more.")
	case len(r.Findings) > 0:
		p.Line(terminal.Yellow, summary+".")
	default:
		p.Line(terminal.Green, summary+".")
	}
}

// CSV has a row for each gap too, so that a file of a partial read does not look clean.
func (r *Report) CSV(out io.Writer) error {
	records := [][]string{columns()}
	for _, gap := range r.Gaps {
		records = append(records, cells(controllers.AuditFinding{Check: "unread", Name: gap.Subject, Detail: gap.Message}))
	}
	for _, finding := range r.Findings {
		records = append(records, cells(finding))
	}
	for _, record := range records {
		for i, cell := range record {
			record[i] = terminal.Cell(cell)
		}
	}
	return csv.NewWriter(out).WriteAll(records)
}
