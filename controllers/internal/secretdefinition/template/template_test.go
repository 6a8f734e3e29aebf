package template

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// planted is in every input that an error could be tempted to quote.
const planted = "s3cr3t"

func input() map[string][]byte {
	return map[string][]byte{
		"user":     []byte("app"),
		"password": []byte(planted + ` p@ss/"+`),
		"pin":      []byte("73519"),
		"blank":    {},
		"tls.crt":  []byte("one\ntwo"),
		"binary":   {0, 0xff, 0xfe},
		"json":     []byte(`{"port": 5432, "big": 12345678901234567890, "ratio": 1.50, "on": true, "none": null, "hosts": ["a", "` + planted + `"]}`),
	}
}

func render(source string, input map[string][]byte) (string, error) {
	set, err := Parse(map[string]string{"out": source})
	if err != nil {
		return "", err
	}
	rendered, err := set.Render(input)
	return string(rendered["out"]), err
}

var working = []struct{ source, want string }{
	{``, ``},
	{`{{/* nothing */}}`, ``},
	{`postgres://{{ .user }}:{{ .password | urlescape }}@db`, `postgres://app:s3cr3t%20p%40ss%2F%22%2B@db`},
	{`{{ .binary }}`, "\x00\xff\xfe"},
	{`{{ index . "tls.crt" | nindent 2 }}`, "\n  one\n  two"},
	{`{{ .user | upper }} {{ "AB" | lower }} {{ " a " | trim }} {{ "--a-" | trimAll "-" }}`, `APP ab a a`},
	{`{{ .user | trimPrefix "a" }} {{ .user | trimSuffix "p" }} {{ trunc 2 .user }} {{ trunc -1 .user }} {{ trunc 9 .user }}`, `pp ap ap p app`},
	{`{{ hasPrefix "a" .user }} {{ hasSuffix "a" .user }} {{ contains "pp" .user }}`, `true false true`},
	{`{{ .user | replace "p" "xy" }} {{ repeat 2 .user }} {{ quote .user }} {{ squote 1 }}`, `axyxy appapp "app" '1'`},
	{`{{ splitList "," "a,b" | join "+" }} {{ list 1 "b" | join "" }} {{ len .user }} {{ slice .user 1 }}`, `a+b 1b 3 pp`},
	{`{{ printf "%s:%05d %q %.1f %t %% %[1]x" .user 42 "q" 1.25 true }}`, `app:00042 "q" 1.2 true % 617070`},
	{`{{ print .user 1 }}{{ println "!" }}`, "app1!\n"},
	{`{{ b64enc .binary }} {{ b64dec "YXBw" }} {{ b32enc .user }} {{ b32dec "MFYHA===" }} {{ hexenc .binary }} {{ hexdec "61" }}`, `AP/+ app MFYHA=== app 00fffe a`},
	{`{{ urlquery "a b" }} {{ html "<" }} {{ js "'" }}`, `a+b &lt; \'`},
	{`{{ sha256sum "abc" | trunc 8 }} {{ sha512sum "abc" | trunc 8 }}`, `ba7816bf ddaf35a1`},
	{`{{ with fromJson .json }}{{ add .port 1 }} {{ .big }} {{ .ratio }} {{ index .hosts 0 }} {{ .none | default "d" }}{{ end }}`, `5433 12345678901234567890 1.50 a d`},
	{`{{ dict "b" (list 1 "<") "a" (fromJson .json).ratio | toJson }}`, `{"a":1.50,"b":[1,"<"]}`},
	{`{{ dict "a" 1 | toPrettyJson }}`, "{\n  \"a\": 1\n}"},
	{`{{ range $k, $v := dict "b" 2 "a" 1 }}{{ $k }}={{ $v }};{{ end }} {{ keys (dict "b" 2 "a" 1) }}`, `a=1;b=2; [a b]`},
	{`{{ range $i := 5 }}{{ if eq $i 1 }}{{ continue }}{{ else if gt $i 2 }}{{ break }}{{ end }}{{ $i }}{{ end }}`, `02`},
	{`{{ range list }}x{{ else }}none{{ end }}`, `none`},
	{`{{ hasKey . "absent" }} {{ get . "absent" | default "d" }} {{ get . "user" }} {{ coalesce .blank .user }} {{ empty .blank }}`, `false d app app true`},
	{`{{ ternary "y" "n" (eq .user "x" "app") }} {{ ne 1 2 }} {{ lt "a" "b" }} {{ le 2 1.5 }} {{ ge (fromJson .json).ratio 1 }} {{ eq true true }}`, `y true true false true true`},
	{`{{ sub (int .pin) 19 | toString }} {{ and .user (not .blank) }} {{ or .user .absent }}`, `73500 true app`},
}

func TestRender(t *testing.T) {
	for _, test := range slices.Concat(working, helmWorking) {
		got, err := render(test.source, input())
		if err != nil || got != test.want {
			t.Errorf("%s = %q, %v; want %q", test.source, got, err, test.want)
		}
	}
}

var failing = []struct{ source, want string }{
	{"a\nb {{ .user }} {{ .absent | upper }} c", `template "out": line 2, in {{ .absent | upper }}: a key that it names does not exist`},
	{`{{ index . "absent" }}`, "does not exist"},
	{`{{ index . .password }}`, "does not exist"},
	{`{{ (fromJson .json).none }}`, "null"},
	{`{{ .user`, "line 1: unclosed action"},
	{`{{ .my-key }}`, `index . "my-key"`},
	{`{{ define "x" }}{{ end }}`, "not allowed"},
	{`{{ define "\x00" }}x{{ end }}`, "not allowed"},
	{`{{ if .user }}{{ template "\x00" . }}{{ end }}`, "not allowed"},
	{`{{ block "x" . }}{{ end }}`, "not allowed"},
	{`{{ env "HOME" }}`, `no function "env"`},
	{`{{ call .user }}`, `no function "call"`},
	{`{{ range _loop -1 9 }}{{ end }}`, `no function "_loop"`},
	{`{{ upper }}`, "number of arguments"},
	{`{{ range .password }}{{ end }}`, "range needs"},
	{`{{ .password.field }}`, "wrong type"},
	{`{{ slice .user (int .pin) }}`, "out of range"},
	{`{{ index (list 1) (int .pin) }}`, "out of range"},
	{`{{ eq (list .password) (list 1) }}`, "compared"},
	{`{{ int .password }}`, "not an integer"},
	{`{{ fromJson .password }}`, "not JSON"},
	{`{{ fromJson "1 2" }}`, "not JSON"},
	{`{{ (fromJson .json).big.Int64 }}`, "wrong type"},
	{`{{ b64dec .password }}`, "encoding"},
	{`{{ hexdec .password }}`, "encoding"},
	{`{{ dict .password }}`, "pairs"},
	{`{{ repeat -1 .password }}`, "negative"},
	{`{{ printf "%d" .password }}`, "does not fit"},
	{`{{ printf "%p" . }}`, "not allowed"},
	{`{{ printf "%*d" 9 9 }}`, "not allowed"},
	{`{{ printf "%9v" (list 1 2) }}`, "not allowed"},
	{`{{ printf "%s %s" .password }}`, "more or fewer"},
	{`{{ printf .password .password }}`, "more or fewer"},
	{strings.Repeat(`{{ if 1 }}`, 33) + strings.Repeat(`{{ end }}`, 33), "levels deep"},
	{`{{ ` + strings.Repeat("(", 33) + "1" + strings.Repeat(")", 33) + ` }}`, "levels deep"},
	{strings.Repeat(`{{ $a := 1 }}`, 257), "256 variables"},
	{strings.Repeat(`{{ $ = 1 }}`, maxDollars+1), "$ signs"},
	{`{{ ` + strings.Repeat("(", maxSource-3), "depth"},
	{strings.Repeat(`{{if 1}}`, maxSource/8), "unexpected EOF"},
	{`{{ if 0 }}` + strings.Repeat(`{{else if 0}}`, 10000) + `{{ else }}{{ .absent }}{{ end }}`, "does not exist"},
	{strings.Repeat("x", maxSource+1), "128 KiB"},
}

func TestErrorsExplainAndQuoteNoValue(t *testing.T) {
	for _, test := range slices.Concat(failing, helmFailing) {
		_, err := render(test.source, input())
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.80s: got %v, want an error with %q", test.source, err, test.want)
		} else if strings.Contains(err.Error(), planted) || strings.Contains(err.Error(), "73519") || strings.Contains(err.Error(), "1234567") {
			t.Errorf("%.80s: %q quotes a value", test.source, err)
		}
	}
}

const big = `{{ $big := repeat 1000000 "a" }}`

type costlyCase struct {
	name, source string
	want         fault
}

var costly = []costlyCase{
	{"range over an integer", `{{ range 9223372036854775807 }}{{ end }}`, errSteps},
	{"nested empty loops", `{{ range 999 }}{{ range 999 }}{{ range 999 }}{{ end }}{{ end }}{{ end }}`, errSteps},
	{"a long body", `{{ range 999 }}` + strings.Repeat(`{{ if 1 }}{{ end }}`, 999) + `{{ end }}`, errSteps},
	{"a long name", `{{ $` + strings.Repeat("v", 9999) + ` := 1 }}{{ range 9999 }}{{ if $` + strings.Repeat("v", 9999) + ` }}{{ end }}{{ end }}`, errSteps},
	{"a loop in an else", `{{ range 0 }}{{ else }}{{ range 999999 }}{{ end }}{{ end }}`, errSteps},
	{"text in a loop", `{{ range 9999 }}` + strings.Repeat("x", 9999) + `{{ end }}`, errOutput},
	{"printing in a loop", big + `{{ range 9999 }}{{ $big }}{{ end }}`, errOutput},
	{"repeat", `{{ repeat 9223372036854775807 "ab" }}`, errBytes},
	{"indent", `{{ indent 999999999 "a" }}`, errBytes},
	{"indent of many lines", `{{ repeat 99999 "\n" | indent 99999 }}`, errBytes},
	{"replace", big + `{{ replace "" $big $big }}`, errBytes},
	{"join", big + `{{ repeat 9999 "," | splitList "," | join $big }}`, errBytes},
	{"split", big + `{{ splitList "" $big }}`, errBytes},
	{"printf widths", `{{ printf (repeat 999 "%999999[1]d") 1 }}`, errBytes},
	{"printf precisions", `{{ printf (repeat 999 "%.999999[1]f") 1.5 }}`, errBytes},
	{"printf of one argument many times", big + `{{ printf (repeat 999 "%[1]s") $big }}`, errBytes},
	{"a text that doubles", `{{ $a := "a" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}`, errBytes},
	{"a list that doubles", `{{ $a := 1 }}{{ range 30 }}{{ $a = list $a $a }}{{ end }}{{ $a }}`, errBytes},
	{"a dict that doubles", `{{ $a := 1 }}{{ range 30 }}{{ $a = dict "a" $a "b" $a }}{{ end }}{{ toJson $a }}`, errBytes},
	{"escapes that double", `{{ $a := "\\" }}{{ range 99 }}{{ $a = quote $a }}{{ end }}`, errBytes},
	{"a deep list", `{{ $a := 1 }}{{ range 9999 }}{{ $a = list $a }}{{ end }}`, errDepth},
	{"deep JSON", `{{ print (repeat 9999 "[") (repeat 9999 "]") | fromJson }}`, errDepth},
	{"wide JSON", `{{ print "[" (repeat 200000 "{\"\":0},") "0]" | fromJson }}`, errBytes},
	{"comparing huge texts", big + `{{ range 9999 }}{{ if eq $big $big }}{{ end }}{{ end }}`, errBytes},
	{"ordering huge texts", big + `{{ range 9999 }}{{ if $big | lt $big }}{{ end }}{{ end }}`, errBytes},
	{"looking up a huge key", big + `{{ range 9999 }}{{ if hasKey $ $big }}{{ end }}{{ end }}`, errBytes},
	{"sorting huge keys", big + `{{ $d := dict $big 1 (print $big "b") 2 }}{{ range 9999 }}{{ range $d }}{{ break }}{{ end }}{{ end }}`, errBytes},
	{"searching for a huge text", big + `{{ contains (print (trunc 500000 $big) "b") $big }}`, errBytes},
	{"trimming a huge set", big + `{{ trimAll (print (repeat 99999 "é") "a") $big }}`, errBytes},
	{"hashing in a loop", big + `{{ range 9999 }}{{ $_ := sha512sum $big }}{{ end }}`, errBytes},
}

// allocated returns how many bytes run allocates, garbage included.
func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestCostIsChargedBeforeItIsPaid(t *testing.T) {
	for _, test := range slices.Concat(costly, helmCostly) {
		var err error
		spent := allocated(func() { _, err = render(test.source, nil) })
		if !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, err, test.want)
		}
		if spent > maxAllocated {
			t.Errorf("%s: allocated %d MiB before it was refused", test.name, spent>>20)
		}
	}
}

func TestANumberIsTooShortToMakeItsMethodsCostly(t *testing.T) {
	const source = `{{ $n := fromJson (print "0." (repeat %d "1")) }}{{ range 10 }}{{ if $n.Float64 }}{{ end }}{{ end }}`
	for digits, want := range map[int]error{maxNumber - 2: nil, 2_000_000: errNumber} {
		if _, err := render(fmt.Sprintf(source, digits), nil); !errors.Is(err, want) {
			t.Errorf("%d digits: got %v, want %v", digits, err, want)
		}
	}
}

func TestTemplatesShareOneBudget(t *testing.T) {
	for source, want := range map[string]fault{
		`{{ range 60000 }}{{ end }}`:       errSteps,
		`{{ $_ := repeat 9000000 "a" }}`:   errBytes,
		`{{ repeat 600000 "a" | toJson }}`: errOutput,
	} {
		if _, err := render(source, nil); err != nil {
			t.Fatalf("%s alone: %v", source, err)
		}
		set, err := Parse(map[string]string{"a": source, "b": source})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := set.Render(nil); !errors.Is(err, want) {
			t.Errorf("%s twice: got %v, want %v", source, err, want)
		}
	}
}

// BenchmarkWorstCase shows how long a template that spends its whole budget holds a worker.
func BenchmarkWorstCase(b *testing.B) {
	sources := map[string]string{
		"calls":     `{{ range 19000 }}{{ add 1 1 }}{{ end }}`,
		"breaks":    `{{ range 16000 }}{{ range 1 }}{{ break }}{{ end }}{{ end }}`,
		"verbs":     `{{ $_ := printf (repeat 90000 "%[1]d") 1 }}`,
		"variables": `{{ $a := 1 }}` + strings.Repeat(`{{ $b := 1 }}`, 250) + `{{ range 45000 }}{{ if $a }}{{ end }}{{ end }}`,
		"hashes":    `{{ range 99 }}{{ bcrypt (toString .) }}{{ end }}`,
		"parsing":   strings.Repeat(`{{1}}`, maxSource/5),
		"nesting":   strings.Repeat(`{{if 1}}`, maxSource/8),
	}
	for _, test := range slices.Concat(costly, helmCostly) {
		sources[test.name] = test.source
	}
	for name, source := range sources {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				recent = newResults()
				_, _ = render(source, nil)
			}
		})
	}
}

func FuzzTemplate(f *testing.F) {
	for _, test := range slices.Concat(working, helmWorking) {
		f.Add(test.source)
	}
	for _, test := range slices.Concat(failing, helmFailing) {
		f.Add(test.source)
	}
	for _, test := range slices.Concat(costly, helmCostly) {
		f.Add(test.source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		var (
			out string
			err error
		)
		if spent := allocated(func() { out, err = render(source, input()) }); spent > 2*maxAllocated {
			t.Errorf("allocated %d MiB", spent>>20)
		}
		if len(out) > maxOutput {
			t.Errorf("wrote %d bytes", len(out))
		}
		if err != nil && strings.Contains(err.Error(), planted) && !strings.Contains(source, planted) {
			t.Errorf("%q quotes a value", err)
		}
		again, errAgain := render(source, input())
		if diff := cmp.Diff(out, again); diff != "" || (err == nil) != (errAgain == nil) {
			t.Errorf("a second run differs: %v, %v\n%s", err, errAgain, diff)
		}
	})
}
