// Package terminal prints for people and spreadsheets. Text that came from a user stays text.
package terminal

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Text spells out whatever a terminal would act on or hide, line breaks included.
func Text(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Cell is Text that a spreadsheet does not take for a formula. Semicolons count as the start
// of a cell, because spreadsheets in many locales split there.
func Cell(s string) string {
	parts := strings.Split(Text(s), ";")
	for i, part := range parts {
		if start, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(part, isPadding)); strings.ContainsRune("=+-@＝＋－＠", start) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func isPadding(r rune) bool { return r == '"' || unicode.IsSpace(r) }

// A Colour is an ANSI foreground colour.
type Colour string

// The colours in use.
const (
	Plain  Colour = ""
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// A Printer writes lines and tables, in colour only on a terminal and without NO_COLOR.
type Printer struct {
	out    io.Writer
	colour bool
	err    error
}

// New returns a Printer that writes to out.
func New(out io.Writer) *Printer {
	file, ok := out.(*os.File)
	return &Printer{out: out, colour: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Line prints one line of Text.
func (p *Printer) Line(colour Colour, line string) {
	line = Text(line)
	if p.colour && colour != Plain {
		line = "\x1b[" + string(colour) + "m" + line + "\x1b[0m"
	}
	if p.err == nil {
		_, p.err = io.WriteString(p.out, line+"\n")
	}
}

// A Row is one line of a table.
type Row struct {
	Colour Colour
	Cells  []string
}

// Table prints rows in columns under a header.
func (p *Printer) Table(header []string, rows []Row) {
	const gap = 3
	rows = append([]Row{{Cells: header}}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row.Cells {
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row.Cells {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-width(cell)+gap))
		}
		p.Line(row.Colour, strings.TrimRight(line.String(), " "))
	}
}

func width(cell string) int { return utf8.RuneCountInString(Text(cell)) }

// Err is the first error from writing.
func (p *Printer) Err() error { return p.err }
