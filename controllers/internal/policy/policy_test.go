package policy_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/controllers/internal/policy"
)

func TestEqual(t *testing.T) {
	for why, c := range map[string]struct {
		a, b  string
		equal bool
	}{
		"whitespace and key order":      {`{"a":"1","b":"2"}`, "{ \"b\": \"2\",\n\"a\": \"1\" }", true},
		"a string or a list of one":     {`{"Action":"s3:*"}`, `{"Action":["s3:*"]}`, true},
		"a statement or a list of one":  {`{"Statement":{"Sid":"a"}}`, `{"Statement":[{"Sid":"a"}]}`, true},
		"order and repeats in a list":   {`{"Action":["a","b"]}`, `{"Action":["b","a","b"]}`, true},
		"quotes around a boolean":       {`{"Bool":true}`, `{"Bool":"true"}`, true},
		"JSON escapes":                  {`{"a":"<"}`, `{"a":"\u003c"}`, true},
		"a plus is not a space":         {`{"a":"x+y"}`, `{"a":"x y"}`, false},
		"a percent sign is not decoded": {`{"a":"x%20y"}`, `{"a":"x y"}`, false},
		"letter case in a resource":     {`{"Resource":"a"}`, `{"Resource":"A"}`, false},
		"one item is not two":           {`{"a":["x\",\"y"]}`, `{"a":["x","y"]}`, false},
		"large numbers keep all digits": {`{"a":9007199254740993}`, `{"a":9007199254740992}`, false},
		"a missing document":            {``, `{}`, false},
	} {
		if got := policy.Equal(c.a, c.b); got != c.equal {
			t.Errorf("%s: Equal(%s, %s) = %t", why, c.a, c.b, got)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for document, want := range map[string]string{
		`{"a":}`:       "not valid JSON at byte 6",
		`{} {}`:        "not valid JSON",
		`Version: "1"`: "not valid JSON",
		`[]`:           "not a JSON object",
		`null`:         "not a JSON object",
		`%7`:           "neither JSON nor",
		`{"a":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`: "nests more than",
	} {
		if _, err := policy.Parse(document); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.20s) = %v, want %q", document, err, want)
		}
	}
}

// respell writes statements of actions in one of the ways that mean the same.
func respell(t *rapid.T, statements [][]string) string {
	oneOrList := func(items []any) any {
		if len(items) == 1 && rapid.Bool().Draw(t, "bare") {
			return items[0]
		}
		return rapid.Permutation(items).Draw(t, "order")
	}
	var all []any
	for _, actions := range statements {
		var items []any
		for _, action := range actions {
			items = append(items, action)
		}
		all = append(all, map[string]any{"Effect": "Allow", "Action": oneOrList(items)})
	}
	data, err := json.MarshalIndent(map[string]any{"Statement": oneOrList(all)}, "", rapid.SampledFrom([]string{"", " ", "\t"}).Draw(t, "indent"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOnlyMeaningCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		actions := rapid.SliceOfN(rapid.StringMatching(`[ab+% ",]{0,3}`), 1, 3)
		statements := rapid.SliceOfN(actions, 1, 3).Draw(t, "statements")
		document := respell(t, statements)
		if other := respell(t, statements); !policy.Equal(document, other) {
			t.Fatalf("%s differs from %s", document, other)
		}
		for _, written := range []string{document, url.PathEscape(document)} {
			if parsed, err := policy.Parse(written); err != nil || parsed != document {
				t.Fatalf("Parse(%s) = %s, %v", written, parsed, err)
			}
		}
		statements[0] = append(statements[0], "iam:*")
		if wider := respell(t, statements); policy.Equal(document, wider) {
			t.Fatalf("%s equals %s", document, wider)
		}
	})
}
