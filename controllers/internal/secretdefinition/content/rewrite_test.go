package content

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
)

// outcome prints a Secret's data, or else the error.
func outcome(data map[string][]byte, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s", data)
}

func TestRewrite(t *testing.T) {
	found := held{
		{Path: "db"}:   fields(`{"db-user": "1", "db-pass": "2", "port": "3"}`),
		{Path: "odd"}:  fields(`{"a b": "1", "": ""}`),
		{Path: "long"}: fields(`{"` + strings.Repeat("a", maxRewritten) + `": "1"}`),
	}
	for _, test := range []struct{ why, format, entry, want string }{
		{"groups are put in", "", `path: db, rewrite: [{regexp: "^db-(.*)", with: "DB_$1"}]`, "map[DB_pass:2 DB_user:1 port:3]"},
		{"by name too", "", `path: db, rewrite: [{regexp: "db-(?P<n>.*)", with: "${n}_x"}]`, "map[pass_x:2 port:3 user_x:1]"},
		{"in order, on every match", "", `path: db, rewrite: [{regexp: db-}, {regexp: "^p|s", with: X}]`, "map[XaXX:2 Xort:3 uXer:1]"},
		{"after the patterns and before the prefix", "", `path: db, include: [db-*], prefix: db-, rewrite: [{regexp: ^db-, with: x}]`, "map[db-xpass:2 db-xuser:1]"},
		{"it can mend a name, and leaves empty rows out", "", `path: odd, rewrite: [{regexp: " |$", with: _}]`, "map[a_b_:1]"},
		{"nothing else mends one", "", `path: odd, rewrite: [{regexp: a, with: c}]`, `imports "c b"`},
		{"two names become one", "", `path: db, rewrite: [{regexp: "-.*"}]`, `the fields "db-pass" and "db-user" would both be the key "db"`},
		{"one of them unchanged", "", `path: db, rewrite: [{regexp: db-user, with: port}]`, `"db-user" and "port"`},
		{"a name vanishes", "", `path: db, rewrite: [{regexp: port}]`, `leaves nothing of the name "port"`},
		{"which External Secrets drops", "external-secrets", `path: db, rewrite: [{regexp: db-.*}]`, "map[port:3]"},
		{"it rewrites the name as it is stored", "external-secrets", `path: odd, rewrite: [{regexp: " ", with: "-"}]`, "map[a-b:1]"},

		{"text after a number", "", `path: db, rewrite: [{regexp: "(.*)", with: $1_x}]`, `dataFrom[0].rewrite[0].with "$1_x" names the group "1_x", which the regexp lacks; write ${1}_x`},
		{"a group too many", "", `path: db, rewrite: [{regexp: "(.*)", with: "${2}"}]`, "it has 1 in parentheses"},
		{"an unknown name", "", `path: db, rewrite: [{regexp: "(.*)", with: $name}]`, `the group "name"`},
		{"a leading zero", "", `path: db, rewrite: [{regexp: "(.*)", with: $01}]`, `the group "01"`},
		{"an open brace", "", `path: db, rewrite: [{regexp: "(.*)", with: "${1"}]`, "names no group"},
		{"as sed has it", "", `path: db, rewrite: [{regexp: "(.*)", with: 'x\1'}]`, "write ${1}"},
		{"a glob", "", `path: db, rewrite: [{regexp: "*"}]`, `dataFrom[0].rewrite[0].regexp "*": missing argument`},
		{"as PCRE has it", "", `path: db, rewrite: [{regexp: "a(?!b)"}]`, `"(?!"`},

		{"growth", "", "path: db, rewrite: [" + numbered(16, `{regexp: ".", with: "$0$0$0$0$0$0$0-%d"}`) + "]", `rewrite[2]: the name "db-pass" comes to more than 1024 bytes`},
		{"large repeats", "", "path: db, rewrite: [" + numbered(16, `{regexp: "%d{1000}"}`) + "]", "more than 16384 characters"},
		{"a search to the end for each match", "", `path: long, rewrite: [{regexp: "(a?){100}b|a"}]`, "too much work"},
	} {
		var data map[string][]byte
		s, err := specIn(test.format, "dataFrom: [{"+test.entry+"}]")
		if err == nil {
			data, err = s.content(found)
		}
		if got := outcome(data, err); !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.why, got, test.want)
		}
	}
}

func TestRewriteAgreesWithReplaceAllString(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e, err := new(Spec).compile("", rapid.StringMatching(`\^?(([aé.]|\([ab.]\*?\))[*?]?\|?){0,3}\$?`).Draw(t, "regexp"))
		if err != nil {
			t.Fatal(err)
		}
		with := rapid.StringMatching(`(x|\$\$|\$[0-2]|\$\{[0-2]\}){0,3}`).Draw(t, "with")
		name := rapid.StringMatching(`[abé/]{0,6}`).Draw(t, "name")
		budget := decode.MaxWork
		got, err := rewrite{e, with}.apply(name, &budget)
		if want := e.ReplaceAllString(name, with); got != want || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestAReferenceIsRefusedExactlyIfItWouldBeDropped(t *testing.T) {
	e, err := new(Spec).compile("", `(?P<a>x)(y)`)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		with := rapid.StringMatching(`\$[0-3aé_]{1,2}|\$\{[0-3aé_]{1,2}\}`).Draw(t, "with")
		if dropped, mistake := e.ReplaceAllString("xy", with) == "", referenceMistake(e.Regexp, with); dropped != (mistake != "") {
			t.Fatalf("dropped: %t, mistake: %q", dropped, mistake)
		}
	})
}
