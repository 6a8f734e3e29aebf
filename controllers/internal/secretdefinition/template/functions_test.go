package template

import (
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	sigsyaml "sigs.k8s.io/yaml"
)

var helmWorking = []struct{ source, want string }{
	{`{{ title "a bc" }}|{{ untitle "Ab Cd" }}|{{ swapcase "aB" }}|{{ nospace " é b\n" }}|{{ initials "ab cd" }}`, `A Bc|ab cd|Ab|éb|ac`},
	{`{{ snakecase "DbHost" }} {{ kebabcase "DbHost" }} {{ camelcase "db_host" }}`, `db_host db-host DbHost`},
	{`{{ substr 1 -1 .user }} {{ abbrev 5 "abcdefg" }} {{ abbrev 2 "abcdefg" }} {{ abbrevboth 5 10 "1234 5678 9123" }}`, `pp ab... abcdefg ...5678...`},
	{`{{ wrap 3 "ab cdef g" }}|{{ wrapWith 2 "/" "abcde" }}|{{ plural "a" "b" 2 }}|{{ cat 1 .user }}|{{ quote 1 "a" }}`, "ab\ncdef\ng|ab/cd/e|b|1 app|\"1\" \"a\""},
	{`{{ (split ":" "a:b:c")._2 }} {{ splitn ":" 2 "a:b:c" | toJson }} {{ get (split ":" "a") "_0" }}`, `c {"_0":"a","_1":"b:c"} a`},
	{`{{ base "a/b.c" }} {{ dir "a/b.c" }} {{ ext "b.c" }} {{ clean "a/../b" }} {{ osIsAbs "/" }}`, `b.c a .c b true`},
	{`{{ with urlParse "amqp://u:p@h:1/v" }}{{ .hostname }} {{ urlJoin (set . "host" "x") }}{{ end }}`, `h amqp://u:p@x/v`},
	{`{{ sha1sum "abc" | trunc 8 }} {{ adler32sum "abc" }} {{ toRawJson "<" }} {{ mustToJson 1 }}`, `a9993e36 38600999 "<" 1`},

	{`{{ $l := list 1 2 3 }}{{ first $l }}{{ last $l }}{{ rest $l }}{{ initial $l }}{{ reverse $l }}{{ mustSlice $l 1 2 }}`, `13[2 3][1 2][3 2 1][2]`},
	{`{{ $l := list 1 }}{{ append $l 2 }}{{ prepend $l 0 }}{{ concat $l $l }}{{ $l }}{{ compact (list 0 "" "a") }}`, `[1 2][0 1][1 1][1][a]`},
	{`{{ uniq (list 1 1 2) }}{{ without (list 1 2 3) 1 3 }}{{ has 2 (until 3) }}{{ sortAlpha (list "b" 1) | join "" }}`, `[1 2][2]true1b`},
	{`{{ range chunk 2 (untilStep 6 0 -2) }}{{ join "," . }};{{ end }}{{ seq 3 }};{{ seq 0 2 4 }};{{ until -2 }}{{ toStrings (list 1) | toJson }}`, `6,4;2;1 2 3;0 2 4;[0 -1]["1"]`},
	{`{{ $d := dict "b" 2 "a" 1 }}{{ values $d }}{{ pick $d "a" }}{{ omit $d "a" }}{{ pluck "a" $d (dict) $d }}{{ keys $d $d }}`, `[1 2]map[a:1]map[b:2][1 1][a b a b]`},
	{`{{ $d := dict }}{{ $e := dict }}{{ $_ := set $d "e" $e }}{{ $c := deepCopy $d }}{{ $_ := set $e "x" 1 }}{{ $d }}{{ $c }}{{ unset $d "e" }}`, `map[e:map[x:1]]map[e:map[]]map[]`},
	{`{{ $d := fromJson "{\"a\":{\"b\":1}}" }}{{ dig "a" "b" 0 $d }}{{ dig "a" "c" 0 $d }}`, `10`},
	{`{{ $d := fromYaml "a: {b: 1, c: 0}" }}{{ $_ := merge $d (fromYaml "a: {b: 2, c: 2}\nd: 2") }}{{ toJson $d }}`, `{"a":{"b":1,"c":2},"d":2}`},
	{`{{ mergeOverwrite (fromYaml "a: {b: 1, c: 1}") (fromYaml "a: {b: 2}") | toJson }}`, `{"a":{"b":2,"c":1}}`},
	{`{{ $d := dict "a" 1 }}{{ merge $d (dict "d" $d) }}`, `map[a:1 d:map[a:1]]`},
	{`{{ $e := dict }}{{ merge (dict "x" $e "y" $e) (fromYaml "x: {k: 1}\n'y': {k: 2}") }}`, `map[x:map[k:1] y:map[k:2]]`},
	{`{{ $_ := set . "more" (list 1) }}{{ .more | join "" }}`, `1`},

	{`{{ all 1 "" }} {{ any 1 "" }} {{ required "" .user }} {{ deepEqual (until 1) (list 0) }} {{ kindOf (fromJson "1.5") }} {{ kindIs "map" . }}`, `false true app true float64 true`},
	{`{{ add 1 2 3 }} {{ add1 .pin }} {{ mul 2 3 }} {{ div 7 2 }} {{ mod 7 2 }} {{ max 1 3 2 }} {{ min 2 1 }} {{ atoi "4" }} {{ toDecimal "0755" }}`, `6 73520 6 3 1 3 1 4 493`},
	{`{{ floor 1.5 }} {{ ceil "1.5" }} {{ round (fromJson "1.255") 1 }} {{ float64 "2.5" }}`, `1 2 1.3 2.5`},

	{`{{ regexMatch "^a" .user }} {{ regexFind "p+" .user }} {{ regexFindAll "p" .user -1 | join "," }} {{ regexSplit "," "a,b,c" 2 }}`, `true pp p,p [a b,c]`},
	{`{{ regexReplaceAll "(a)p" .user "${1}$1" }} {{ regexReplaceAllLiteral "p" .user "$1" }} {{ regexQuoteMeta "a.b" }} {{ regexFind "\\Qp" .user }}`, `aap a$1$1 a\.b p`},
	{`{{ regexMatch "b*" (repeat 999999 "a") }} {{ regexFindAll "b*" "abba" -1 | toJson }}`, `true ["","bb",""]`},
	{`{{ regexReplaceAll "\\s+" (repeat 2000 "a line of an ordinary configuration file\n") "" | len }}`, `68000`},

	{`{{ fromJson .json | toYaml }}`, "big: 12345678901234567890\nhosts:\n- a\n- s3cr3t\nnone: null\n\"on\": true\nport: 5432\nratio: 1.5"},
	{`{{ fromYaml "a: &x [1, 2.5, yes, 2001-01-01]\n1: *x" | toJson }}{{ fromYaml "" }}{{ add (fromYaml "p: 1").p 1 }}`, `{"1":[1,2.5,true,"2001-01-01"],"a":[1,2.5,true,"2001-01-01"]}map[]2`},
}

var helmFailing = []struct{ source, want string }{
	{`{{ regexMatch (print "(" .password) "" }}`, "does not compile"},
	{`{{ regexMatch (repeat 1025 "a") "" }}`, "1024 bytes"},
	{`{{ regexMatch (repeat 100 "a{999}") "" }}`, "repeats too much"},
	{`{{ fromYaml (print "[" .password) }}`, "not YAML"},
	{`{{ fromYaml "{1: a, '1': b}" }}`, "same as text"},
	{`{{ fromYaml "a: .inf" }}`, ".inf"},
	{`{{ urlParse (print ":" .password) }}`, "not a URL"},
	{`{{ urlJoin (dict "userinfo" .password) }}`, "wrong type"},
	{`{{ substr (int .pin) -1 .password }}`, "out of range"},
	{`{{ first .password }}`, "wrong type"},
	{`{{ dig "password" "a" "" . }}`, "wrong type"},
	{`{{ chunk 0 (list 1) }}`, "at least 1"},
	{`{{ untilStep 0 9223372036854775807 9223372036854775806 }}`, "at most 2^30"},
	{`{{ div .pin 0 }}`, "by zero"},
	{`{{ mul .password 2 }}`, "not an integer"},
	{`{{ floor .password }}`, "not a number"},
	{`{{ toDecimal .pin }}`, "octal"},
	{`{{ fail (print "bad " .password) }}`, `in {{ fail (print "bad " .password) }}: the template calls fail`},
	{`{{ required .password .blank }}`, "required value"},
	{`{{ $d := dict }}{{ set $d "a" (list (dict "b" $d)) }}`, "inside itself"},
	{`{{ getHostByName "a" }}`, "no function"},
	{`{{ now }}`, "no function"},
	{`{{ randInt 1 9 }}`, "no function"},
	{`{{ bcrypt (repeat 7 .password) }}`, "72 bytes"},
	{`{{ bcrypt .binary }}`, "zero byte"},
	{`{{ htpasswd (print .password ":") "a" }}`, "colon"},
	{`{{ htpasswd "a" "b" .password }}`, `"bcrypt" or "sha"`},
	{`{{ filterPEM "CERTIFICATE" .password }}`, "not PEM"},
	{`{{ filterCertChain "leaf" .password }}`, "no PEM certificate"},
	{`{{ pkcs12key .password }}`, "b64dec"},
	{`{{ jwkPublicKeyPem .json }}`, "JSON Web Key"},
	{`{{ jwkPrivateKeyPem (dict "kty" "RSA" "p" (repeat 999 "A") | toJson) }}`, "4096 bits"},
}

var helmCostly = []costlyCase{
	{"until", `{{ until 999999999 }}`, errBytes},
	{"seq", `{{ seq 1 -1 -999999999 }}`, errBytes},
	{"wrapWith", big + `{{ wrapWith 1 $big "abcdefghijklmnopqrstuvwxyz" }}`, errBytes},
	{"split into a dict", big + `{{ split "" $big }}`, errBytes},
	{"a list that is joined to itself", `{{ $a := list 1 }}{{ range 99 }}{{ $a = concat $a $a }}{{ end }}`, errBytes},
	{"a list that is appended to itself", `{{ $a := list 1 }}{{ range 25 }}{{ $a = append $a $a }}{{ end }}{{ $a }}`, errBytes},
	{"a dict that grows from within", `{{ $top := dict }}{{ $d := $top }}{{ range 30 }}{{ $e := dict }}{{ $_ := set $d "a" $e }}{{ $_ := set $d "b" $e }}{{ $d = $e }}{{ end }}{{ deepCopy $top }}`, errBytes},
	{"a dict that is merged into itself", `{{ $d := dict }}{{ range 30 }}{{ $_ := merge $d (dict (toString .) $d) }}{{ end }}`, errBytes},
	{"uniq", `{{ uniq (until 20000) }}`, errBytes},
	{"searches that each read to the end", `{{ regexFindAll "a*b|a" (repeat 100000 "a") -1 }}`, errBytes},
	{"a large expression on a large text", big + `{{ regexMatch "[ab]{999}c" $big }}`, errBytes},
	{"many matches", big + `{{ regexSplit "" $big -1 }}`, errBytes},
	{"a long replacement", big + `{{ regexReplaceAllLiteral "a" (repeat 99 "a") $big }}`, errBytes},
	{"a group used many times", big + `{{ regexReplaceAll ".*" $big (repeat 99 "$0") }}`, errBytes},
	{"many expressions", `{{ range 9999 }}{{ regexMatch (print "a{999}" .) "" }}{{ end }}`, errBytes},
	{"large classes", `{{ regexMatch (repeat 300 "\\pL") "" }}`, errBytes},
	{"folding wide ranges", `{{ regexMatch (print "(?i)" (repeat 70 "[B-\\x{1E000}]")) "" }}`, errBytes},
	{"aliases of aliases", `{{ $y := "a0: &a0 x\n" }}{{ range 25 }}{{ $y = printf "%sa%d: &a%[2]d [*a%d, *a%[3]d]\n" $y (add1 .) . }}{{ end }}{{ fromYaml $y }}`, errBytes},
	{"aliases of a long text", big + `{{ fromYaml (print "- &a " (trunc 99999 $big) (repeat 999 "\n- *a")) }}`, errBytes},
	{"an alias of itself", `{{ fromYaml "&a [*a]" }}`, errDepth},
	{"wide YAML", `{{ fromYaml (print "[" (repeat 200000 "a,") "]") }}`, errBytes},
	{"deep YAML", `{{ fromYaml (print (repeat 9999 "[") (repeat 9999 "]")) }}`, errDepth},
	{"writing wide YAML", `{{ until 50000 | toYaml }}`, errBytes},
}

func TestATemplateChangesOnlyItsOwnInput(t *testing.T) {
	set, err := Parse(map[string]string{"a": `{{ $_ := unset . "user" }}{{ $_ := merge . (dict "x" 1) }}`, "b": `{{ .user }} {{ hasKey . "x" }}`})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := set.Render(input()); err != nil || string(got["b"]) != "app false" {
		t.Errorf("got %q, %v", got["b"], err)
	}
}

func TestLikeSprigReachesAliasesAndYAML(t *testing.T) {
	set, err := Parse(map[string]string{"out": `{{ mustToJson "<" }} {{ toRawJson "<" }} {{ (fromYaml "a: 12345678").a }} {{ fromYaml "a: 12345678" | toYaml }}`})
	if err != nil {
		t.Fatal(err)
	}
	set.LikeSprig = true
	if got, err := set.Render(nil); err != nil || string(got["out"]) != `"\u003c" "<" 1.2345678e+07 a: 12345678` {
		t.Errorf("got %q, %v", got["out"], err)
	}
}

func TestAConfidentialTemplateIsNeverQuoted(t *testing.T) {
	for source, want := range map[string]string{
		"\n{{ " + planted + " }}":                "line 2 calls a function that does not exist",
		"\n{{ $" + planted + " }}":               "line 2 does not parse",
		"\n{{ 1" + planted + ":9: }}":            "line 2 does not parse",
		"\n{{ ." + planted + " }}":               "line 2: a key that it names does not exist",
		"\n{{ b64dec \"!" + planted + "\" }}":    "line 2: the value is not in the encoding",
		"\n{{ template \"" + planted + "\" . }}": "not allowed",
	} {
		set, err := Parse(map[string]string{"out": source}, "out")
		if err == nil {
			_, err = set.Render(nil)
			err = errors.Join(err, set.Check(func(string) bool { return false }))
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), planted) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}

func TestTheManualListsEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/guides/templates.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, f := range new(Set).functions(nil) {
		if f.call == nil {
			t.Errorf("%s stands for nothing", name)
		}
		if !strings.HasPrefix(name, "must") && !regexp.MustCompile("`"+name+"[` ]").Match(manual) {
			t.Errorf("docs/guides/templates.md lacks %s", name)
		}
	}
}

// Whatever a function is given, it gives the same twice, fails without a value, and returns what the budget can measure.
func TestEveryFunctionIsDeterministicAndDiscreet(t *testing.T) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(new(Set).functions(nil))), func(name string) bool { return name == "bcrypt" || name == "htpasswd" })
	word := rapid.SampledFrom(strings.Fields(`. .password .password .json .binary "" "s" -1 2 1.5 true (fromJson"null") (keys.) (list) (fromJson.json)`))
	spaced := strings.NewReplacer(`fromJson`, `fromJson `, `keys`, `keys `)
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range rapid.Permutation(names).Draw(t, "names")[:30] {
			source := "{{ " + name + " " + spaced.Replace(strings.Join(rapid.SliceOfN(word, 1, 3).Draw(t, name), " ")) + ` | list | toYaml }}`
			first, err := render(source, input())
			second, again := render(source, input())
			if first != second || (err == nil) != (again == nil) || err != nil && strings.Contains(err.Error(), planted) {
				t.Fatalf("%s gives %q, %v and then %q, %v", source, first, err, second, again)
			}
		}
	})
}

func TestTheRehearsalEndsWhereEachSearchDoes(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "b*", "é", ".", "|", "^", "(?m:^)", "$", `\b`, `\B`, "(a|ab)", "a*?", `\s`, "(?i)A"})
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(piece, 0, 4).Draw(t, "pattern"), "")
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "é", " ", "\n", "\xc3"}), 0, 12).Draw(t, "text"), "")
		r := &regexps{budget: &budget{bytes: maxBytes}}
		e, from := r.compile(pattern), 0
		for _, match := range e.FindAllStringIndex(text, -1) {
			// An empty match straight after another is found too, and dropped.
			if end := e.matchEnd(r.budget, text, from); end != match[1] && end != from {
				t.Fatalf("from %d the rehearsal ends at %d, and the search at %d", from, end, match[1])
			}
			from = match[1]
		}
	})
}

func TestToYAMLWritesWhatKubernetesDoes(t *testing.T) {
	scalar := rapid.OneOf(
		rapid.StringMatching(`[a-c0-9 :#\n"'é.-]{0,12}|yes|null|1e3|(word ){30}`).AsAny(), rapid.Int().AsAny(), rapid.Bool().AsAny(),
		rapid.Float64Range(-1e30, 1e30).AsAny(), rapid.Just[any](nil),
	)
	// Only two keys have one right order.
	key := rapid.StringMatching(`[aB0-2_é]{0,4}`)
	inner := rapid.OneOf(scalar, rapid.SliceOfN(scalar, 1, 3).AsAny(), rapid.MapOfN(key, scalar, 0, 2).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			value := rapid.MapOfN(key, inner, 2, 2).Draw(t, "value")
			want, err := sigsyaml.Marshal(value)
			if got := (&budget{bytes: maxBytes}).toYAML(value); err != nil || got != strings.TrimSuffix(string(want), "\n") {
				t.Fatalf("got\n%s\nwant\n%s%v", got, want, err)
			}
		}
	})
}

func TestToYAMLSettlesKeysThatHaveNoNaturalOrder(t *testing.T) {
	seen := map[string]bool{}
	for range 50 {
		seen[(&budget{bytes: maxBytes}).toYAML(map[string]any{"2": 0, "10": 0, "1a": 0})] = true
	}
	if len(seen) != 1 {
		t.Errorf("got %v", seen)
	}
}
