// Package text keeps the messages in conditions and events short and printable, and JSON readable.
package text

import (
	"fmt"
	"strings"
	"unicode"
)

const sampleSize = 5

// Sample joins the first few items and counts the rest.
func Sample(items []string, separator string) string {
	if len(items) <= sampleSize {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:sampleSize], separator), separator, len(items)-sampleSize)
}

// Line returns s in at most limit bytes, with nothing in it that a terminal would act on.
func Line(s string, limit int) string {
	s = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, s)
	if len(s) <= limit {
		return s
	}
	const ellipsis = "..."
	return strings.ToValidUTF8(s[:limit-len(ellipsis)], "") + ellipsis
}
