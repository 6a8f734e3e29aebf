package pcre

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The tests of validate put patterns to a real broker.
func TestMistake(t *testing.T) {
	for pattern, want := range map[string]string{
		"*":           "nothing to repeat",
		"a**":         "nothing to repeat",
		"(a":          "( is not closed",
		"a)":          "closes nothing",
		`[a\]`:        "[ is not closed",
		"[z-a]":       "range",
		`a\`:          "backslash",
		"a{3,1}":      "out of order",
		"[[:alfa:]]":  "no class",
		`^(?!amq\.)+`: "",
		`(?x)a #(`:    "",
	} {
		if got := Mistake(pattern); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestQuotedTextIsNoMistake(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-*+?()\[\]{}|^$\\:,1aQu]{0,10}`).Draw(t, "text")
		if got := Mistake("^(" + regexp.QuoteMeta(text) + ")*$"); got != "" {
			t.Fatalf("%q: %s", text, got)
		}
		if got := Mistake("*" + text); got == "" {
			t.Fatalf("*%s passes", text)
		}
	})
}
