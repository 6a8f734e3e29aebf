package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// page is a Markdown page under construction.
type page struct{ bytes.Buffer }

func newPage(title, source, introduction string) *page {
	p := &page{}
	fmt.Fprintf(p, "<!-- "+notice+" -->\n\n# %s\n", source, title)
	p.paragraph(introduction)
	return p
}

func (p *page) paragraph(text string) { fmt.Fprintf(p, "\n%s\n", text) }

func (p *page) table(columns ...string) {
	p.WriteByte('\n')
	p.row(columns...)
	p.row(slices.Repeat([]string{"---"}, len(columns))...)
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(p, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	p.WriteString("|\n")
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

// plain keeps Markdown from reading anything into text such as <name> or team-*.
func plain(text string) string {
	return strings.NewReplacer("<", "&lt;", "*", `\*`, "~", `\~`).Replace(oneLine(text))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
