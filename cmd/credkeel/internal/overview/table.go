package overview

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

// A Table has the same columns in every format.
type Table struct {
	columns []string
	rows    []terminal.Row
	// footer is for people alone.
	footer string
}

// add appends a row in the colour of its object's state.
func (t *Table) add(object Object, cells ...string) {
	colours := map[metav1.ConditionStatus]terminal.Colour{metav1.ConditionFalse: terminal.Red, metav1.ConditionUnknown: terminal.Yellow}
	t.rows = append(t.rows, terminal.Row{Colour: colours[object.Ready.Status], Cells: cells})
}

// Print writes the table for a person. An empty cell reads as a dash, unless it ends its row.
func (t *Table) Print(p *terminal.Printer) {
	if len(t.rows) > 0 {
		rows := make([]terminal.Row, len(t.rows))
		for i, row := range t.rows {
			rows[i] = terminal.Row{Colour: row.Colour, Cells: slices.Clone(row.Cells)}
			for j, cell := range row.Cells[:len(row.Cells)-1] {
				rows[i].Cells[j] = cmp.Or(cell, "-")
			}
		}
		p.Table(strings.Fields(strings.ToUpper(strings.Join(t.columns, " "))), rows)
	}
	if len(t.rows) > 0 && t.footer != "" {
		p.Line(terminal.Plain, "")
	}
	if t.footer != "" {
		p.Line(terminal.Plain, t.footer)
	}
}

// MarshalJSON writes an object whose items have a key for each column.
func (t *Table) MarshalJSON() ([]byte, error) {
	items := make([]map[string]string, len(t.rows))
	for i, row := range t.rows {
		items[i] = map[string]string{}
		for j, column := range t.columns {
			items[i][column] = row.Cells[j]
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(map[string][]map[string]string{"items": items})
	return out.Bytes(), err
}

// CSV writes the table so that a spreadsheet takes no cell for a formula.
func (t *Table) CSV(out io.Writer) error {
	records := [][]string{t.columns}
	for _, row := range t.rows {
		record := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			record[i] = terminal.Cell(cell)
		}
		records = append(records, record)
	}
	return csv.NewWriter(out).WriteAll(records)
}
