package content

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/providers/store"
)

// planted is in the values that an error could be tempted to quote.
const planted = "s3cr3t"

func specFor(spec string) (*Spec, error) { return specIn("", spec) }

func specIn(format, spec string) (*Spec, error) {
	definition := &secretsv1alpha1.SecretDefinition{}
	definition.Annotations = map[string]string{secretsv1alpha1.ValueFormatAnnotation: format}
	definition.Namespace, definition.Name = "shop", "db"
	if err := yaml.UnmarshalStrict([]byte(spec), &definition.Spec); err != nil {
		return nil, err
	}
	return Parse(definition, store.NamingOf(corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}}))
}

// held is the content of a store.
type held = map[store.Ref]store.State

func (s *Spec) content(found held) (map[string][]byte, error) {
	inputs, err := s.Inputs(Found{Secrets: found})
	if err != nil {
		return nil, err
	}
	return inputs.Render(nil, nil)
}

func contentOf(spec string, found held) (map[string]string, error) {
	r, err := specFor(spec)
	if err != nil {
		return nil, err
	}
	data, err := r.content(found)
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for key, value := range data {
		texts[key] = string(value)
	}
	return texts, nil
}

func fields(object string) store.State {
	var state store.State
	if err := json.Unmarshal([]byte(object), &state.Fields); err != nil {
		panic(err)
	}
	return state
}

func stocked() held {
	return held{
		{Path: "kv/db"}:               fields(`{"user": "app", "password": "s3cr3t!", "port": 5432, "none": null, "tls": {"ca": "Y2E", "key": "a2V5"}}`),
		{Path: "kv/db", Version: "1"}: fields(`{"user": "old"}`),
		{Path: "kv/legacy"}:           fields(`{"data": "whole", "user": "legacy"}`),
		{Path: "kv/odd"}:              fields(`{"fine": "s3cr3t", "has space": "s3cr3t", "a/b": "s3cr3t"}`),
		{Path: "rows"}:                {Value: []byte(`{"A": "1", "": "", " ": ""}`)},
		{Path: "nameless"}:            {Value: []byte(`{"A": "1", "": "s3cr3t"}`)},
		{Path: "marked"}:              {Value: []byte("\ufeff{\"A\": \"1\"}\r\n")},
		{Path: "wide"}:                {Value: []byte("\xff\xfe{\x00\"\x00A\x00\"\x00:\x001\x00}\x00")},
		{Path: "kv/files"}:            fields(`{"json": "\ufeff{\"A\": \"1\"}", "base64": "\ufeffMQ==\r\n"}`),
		{Path: "plain"}:               {Value: []byte("\x00\xff" + planted)},
		{Path: "json"}:                {Value: []byte(`{"user": "app", "db": {"port": 1}}`)},
	}
}

var contents = []struct {
	why, spec string
	want      map[string]string
}{
	{"spare slashes make no difference", `keysMap: {a: {path: /kv//db/, key: user}}`, map[string]string{"a": "app"}},
	{"no key means the field data where there are fields", `keysMap: {a: {path: kv/legacy}}`, map[string]string{"a": "whole"}},
	{"no key means every byte elsewhere", `keysMap: {a: {path: plain}}`, map[string]string{"a": "\x00\xff" + planted}},
	{
		"whole is every field where there are fields, and every byte elsewhere",
		`keysMap: {a: {path: kv/legacy, whole: true}, b: {path: plain, whole: true}, c: {path: kv/gone, whole: true, optional: true}}`,
		map[string]string{"a": `{"data":"whole","user":"legacy"}`, "b": "\x00\xff" + planted},
	},
	{"a key picks from a whole value", `keysMap: {a: {path: json, key: db.port}}`, map[string]string{"a": "1"}},
	{"each version is its own secret", `keysMap: {a: {path: kv/db, key: user, version: " 1"}, b: {path: kv/db, key: user}}`, map[string]string{"a": "old", "b": "app"}},
	{
		"optional entries may be missing",
		`{keysMap: {a: {path: kv/gone, optional: true}, b: {path: kv/db, key: gone, optional: true}}, dataFrom: [{path: kv/gone, optional: true}]}`,
		map[string]string{},
	},
	{
		"later imports win, keysMap over them, and a missing optional key over nothing",
		`{dataFrom: [{path: json}, {path: kv/legacy}], keysMap: {data: {path: kv/db, key: port}, user: {path: kv/gone, optional: true}}}`,
		map[string]string{"db": `{"port": 1}`, "user": "legacy", "data": "5432"},
	},
	{
		"patterns see names before the prefix, and exclude wins",
		`dataFrom: [{path: kv/db, prefix: DB_, include: ["p*", user], exclude: ["*word"]}]`,
		map[string]string{"DB_port": "5432", "DB_user": "app"},
	},
	{"a console's empty rows are no fields", `dataFrom: [{path: rows}, {path: rows, prefix: X_}]`, map[string]string{"A": "1", "X_A": "1"}},
	{"a byte order mark is no part of JSON", `dataFrom: [{path: marked}, {path: wide, prefix: X_}]`, map[string]string{"A": "1", "X_A": "1"}},
	{
		"nor of a file within a field",
		`{keysMap: {a: {path: kv/files, key: json.A}, b: {path: kv/files, key: base64, encoding: base64}, c: {path: marked}}, template: {data: {c: "{{ (fromJson .c).A }}"}}}`,
		map[string]string{"a": "1", "b": "1", "c": "1"},
	},
	{"but a whole value keeps it", `keysMap: {a: {path: marked}}`, map[string]string{"a": "\ufeff{\"A\": \"1\"}\r\n"}},
	{"an empty include means none", `dataFrom: [{path: kv/db, include: []}]`, map[string]string{}},
	{"a nested object can be imported and decoded", `dataFrom: [{path: kv/db, key: tls, encoding: base64}]`, map[string]string{"ca": "ca", "key": "key"}},
	{
		"templates win, and see the input and not one another",
		`{keysMap: {user: {path: kv/db, key: user}, port: {path: kv/db, key: port}}, template: {data: {user: "{{ upper .user }}", z: "{{ .user }}"}}}`,
		map[string]string{"user": "APP", "port": "5432", "z": "app"},
	},
	{
		"names that only a template sees can be anything",
		`{dataFrom: [{path: kv/odd}], template: {includeInputs: false, data: {a: '{{ index . "has space" }}'}}}`,
		map[string]string{"a": planted},
	},
}

func TestContent(t *testing.T) {
	for _, test := range contents {
		got, err := contentOf(test.spec, stocked())
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", test.why, err, diff)
		}
	}
}

var refusals = []struct{ spec, reason, want string }{
	{`keysMap: {a: {path: kv/db, key: gone}}`, "NotFound", `keysMap.a: field "gone" of "kv/db" does not exist`},
	{`keysMap: {a: {path: kv/db, key: none}}`, "NotFound", `field "none"`},
	{`keysMap: {a: {path: kv/db}}`, "NotFound", `field "data" of "kv/db" does not exist; name a field with key`},
	{`keysMap: {a: {path: plain, key: user}}`, "NotFound", `field "user"`},
	{`keysMap: {a: {path: kv/db, key: password, encoding: base64, optional: true}}`, "InvalidSpec", "is not base64"},
	{`keysMap: {a: {path: sys/health}}`, "Denied", `keysMap.a: path "sys/health"`},
	{`keysMap: {a: {path: kv/../sys/health}}`, "InvalidSpec", "segment"},
	{`dataFrom: [{path: plain}]`, "InvalidSpec", `dataFrom[0]: "plain" is not a JSON object`},
	{`dataFrom: [{path: kv/odd}]`, "InvalidSpec", `"a/b", "has space"`},
	{`dataFrom: [{path: nameless}]`, "InvalidSpec", "a value and no name"},
	{`template: {data: {a: "{{ .gone }}"}}`, "InvalidSpec", `template "a"`},
	{`{type: kubernetes.io/basic-auth, dataFrom: [{path: kv/legacy}]}`, "InvalidSpec", "username or password"},
	{`{type: kubernetes.io/ssh-auth, dataFrom: [{path: kv/legacy}]}`, "InvalidSpec", "ssh-privatekey"},
	{`{type: kubernetes.io/dockercfg, keysMap: {.dockercfg: {path: plain}}}`, "InvalidSpec", "JSON object"},
	{`{type: kubernetes.io/dockerconfigjson, keysMap: {.dockerconfigjson: {path: json}}}`, "InvalidSpec", `"auths"`},
	{`{type: kubernetes.io/tls, keysMap: {tls.crt: {path: plain}}}`, "InvalidSpec", "PEM certificate"},
}

func TestRefusalsNameTheCauseAndQuoteNoValue(t *testing.T) {
	for _, test := range refusals {
		_, err := contentOf(test.spec, stocked())
		if err == nil || failure.Reason(err) != test.reason || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), planted) {
			t.Errorf("%s: got %v, want %s with %q", test.spec, err, test.reason, test.want)
		}
	}
}

// numbered joins count copies of format, each with its own number.
func numbered(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

func TestLimitsAreMetBeforeTheMemoryIsSpent(t *testing.T) {
	found := held{
		{Path: "large"}: fields(`{"data": "` + strings.Repeat("A", 1<<20) + `"}`),
		{Path: "blank"}: {Value: []byte(strings.Repeat(" ", 1<<20))},
		{Path: "wide"}:  fields("{" + numbered(30000, `"f%d": 1`) + "}"),
	}
	if data, err := contentOf(`keysMap: {a: {path: large}}`, found); err != nil || len(data["a"]) != 1<<20 {
		t.Errorf("exactly 1 MiB: got %d bytes, %v", len(data["a"]), err)
	}
	for _, test := range []struct{ why, spec, want string }{
		{"copies of one value", "keysMap: {" + numbered(1024, "k%d: {path: large}") + "}", "1 MiB"},
		{"decoded copies", "keysMap: {" + numbered(1024, "k%d: {path: large, encoding: base64}") + "}", "1 MiB"},
		{"imported copies", "dataFrom: [" + numbered(64, "{path: large, prefix: p%d}") + "]", "1 MiB"},
		{"copies for a template", "{template: {includeInputs: false, data: {a: b}}, keysMap: {" + numbered(1024, "k%d: {path: large}") + "}}", "4 MiB"},
		{"input and output together", "{template: {data: {a: b}}, keysMap: {k: {path: large}}}", "1 MiB"},
		{"much that decodes to nothing", "keysMap: {" + numbered(1024, "k%d: {path: blank, encoding: base64}") + "}", "too much work"},
		{"many names", "dataFrom: [{path: wide}]", "128 KiB"},
		{"many patterns", "dataFrom: [" + numbered(64, "{path: wide, prefix: p%d, include: ["+numbered(64, `"*x%d"`)+"]}") + "]", "too much work"},
		{"many paths", "keysMap: {" + numbered(257, "k%[1]d: {path: p%[1]d}") + "}", "more than 256"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := contentOf(test.spec, found)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want an error with %q", test.why, err, test.want)
		}
		if spent := after.TotalAlloc - before.TotalAlloc; spent > uint64(decode.MaxWork) {
			t.Errorf("%s: allocated %d MiB", test.why, spent>>20)
		}
	}
}

func TestMatchFieldAgreesWithARegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab.*]{0,6}`).Draw(t, "pattern")
		name := rapid.StringMatching(`[ab.]{0,6}`).Draw(t, "name")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(name)
		if got := matchField(pattern, name); got != want {
			t.Fatalf("matchField(%q, %q) = %t", pattern, name, got)
		}
	})
}

// FuzzSpec follows any spec from its paths to its content.
func FuzzSpec(f *testing.F) {
	for _, test := range contents {
		f.Add(test.spec)
	}
	for _, test := range refusals {
		f.Add(test.spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		r, err := specFor(spec)
		if err != nil {
			return
		}
		// The grant is checked against paths, so nothing outside them may matter.
		granted := held{}
		for _, path := range r.Needs().Paths {
			if strings.Contains("/"+path+"/", "//") || strings.Contains("/"+path+"/", "/../") {
				t.Errorf("path %q is not canonical", path)
			}
			for ref, state := range stocked() {
				if ref.Path == path {
					granted[ref] = state
				}
			}
		}
		got, err := r.content(stocked())
		if err != nil && strings.Contains(err.Error(), planted) && !strings.Contains(spec, planted) {
			t.Errorf("%q quotes a value", err)
		}
		if want, _ := r.content(granted); !cmp.Equal(want, got) {
			t.Error("the content depends on a path that the grant never saw")
		}
	})
}

func TestValueFormats(t *testing.T) {
	found := held{
		{Path: "odd"}:   fields(`{"none": null, "huge": 1e21, "list": ["\u003c"]}`),
		{Path: "clash"}: fields(`{"a b": "1", "a/b": "2"}`),
	}
	for _, test := range []struct{ format, path, want string }{
		{"", "odd", `map[huge:1e21 list:["<"]]`},
		{"external-secrets", "odd", `map[huge:1000000000000000000000 list:["\u003c"] none:]`},
		{"vault-secrets-operator", "odd", `map[huge:1e21 list:["\u003c"] none:null]`},
		{"external-secrets", "clash", `dataFrom[0]: the fields "a b" and "a/b" would both be the key "a_b"; exclude one`},
		{"eso", "odd", `the annotation credkeel.io/value-format is "eso"; write external-secrets or vault-secrets-operator, or remove it`},
	} {
		var data map[string][]byte
		r, err := specIn(test.format, "dataFrom: [{path: "+test.path+"}]")
		if err == nil {
			data, err = r.content(found)
		}
		got := message(err)
		if err == nil {
			got = fmt.Sprintf("%s", data)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.format, diff)
		}
	}
}
