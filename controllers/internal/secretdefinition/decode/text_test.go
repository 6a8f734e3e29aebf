package decode

import (
	"errors"
	"strings"
	"testing"
)

func TestMalformedJSONIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		`{"A": "1",}`:             "nothing after it",
		`{"A": [1,]}`:             "nothing after it",
		"\ufeff" + `{"A": "1"`:    "cut short",
		`{A:1}`:                   "a name is not in straight double quotes",
		`{“A”: “1”}`:              "a name is not in straight double quotes",
		`{"A": 'x'}`:              "a value is not in straight double quotes",
		`{"A": "C:\Users"}`:       "a backslash is not doubled",
		`{"A": "C:\users"}`:       "a backslash is not doubled",
		"{\"A\": \"1\r\n2\"}":     "line break",
		`{"A": "a"b"}`:            "a quote in a string",
		`{"A" "1"}`:               "a colon is missing",
		`{"A": "1"} {"B": "2"}`:   "more text follows",
		"{// note\n\"A\": \"1\"}": "a comment",
	} {
		if _, err := find([]byte(text), "A", 1<<20); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhatIsTakenForAnObjectIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff\r\n":              "it is empty",
		`[{"A": "1"}]`:            "it is a list",
		`'{"A": "1"}'`:            "wrapped in quotes",
		`"{\"A\": \"1\"}"`:        "wrapped in quotes",
		"// note\n{\"A\": \"1\"}": "comes before the object",
		"# note\r\nA=1\r\n":       "NAME=value lines",
		"eyJBIjoiMSJ9":            "only to its fields",
		"s3cr3t":                  "is not a JSON object",
	} {
		budget := Budget(1 << 20)
		if _, err := Plain.Whole([]byte(text)).Fields(&budget); !errors.Is(err, ErrNotObject) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
