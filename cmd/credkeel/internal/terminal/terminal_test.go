package terminal

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestTextHoldsNothingATerminalActsOn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := Text(rapid.String().Draw(t, "text") + "\x1b[2J\u009b\u202e\r\x9b")
		if strings.ContainsFunc(got, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestCell(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "  @a": "'  @a", "-a": "'-a", "\t=1": `\t=1`, "a;+1": "a;'+1", `^orders\.é`: `^orders\.é`, "": "",
	} {
		if got := Cell(text); got != want {
			t.Errorf("Cell(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTableAlignsEscapedTextWithoutColour(t *testing.T) {
	var out strings.Builder
	New(&out).Table([]string{"A", "B"}, []Row{{Red, []string{"é\n", "x"}}})
	if want := "A     B\né\\n   x\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
