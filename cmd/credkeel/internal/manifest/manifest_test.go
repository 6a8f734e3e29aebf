package manifest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const object = "apiVersion: v1\nkind: A\nmetadata:\n  name: a\n"

func summary(documents []Document) (lines []string) {
	for _, d := range documents {
		lines = append(lines, fmt.Sprintf("%s %s/%s", Position(filepath.ToSlash(d.File), d.Line), d.GroupVersionKind.Kind, d.Node.GetName()))
	}
	return lines
}

func TestParse(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(object)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ text, want, err string }{
		"CRLF and a BOM":  {text: "\ufeff" + strings.ReplaceAll(object+"---\n"+object, "\n", "\r\n"), want: "f:1 A/a,f:6 A/a"},
		"UTF-16":          {text: wide, want: "f:1 A/a"},
		"empty documents": {text: "---\n# nothing\n---\n" + object + "---\n", want: "f:4 A/a"},
		"a List":          {text: "apiVersion: v1\nkind: List\nitems:\n- {kind: A, metadata: &m {name: a}}\n- {kind: B, metadata: {name: b}, x: *m}\n", want: "f:4 A/a,f:5 B/b"},
		"a typed List":    {text: `{"apiVersion": "v1", "kind": "AList", "items": [{"metadata": {"name": "a"}}]}`, want: "f:1 A/a"},
		"JSON in a row":   {text: "{\"kind\": \"A\",\n\t\"metadata\": {\"name\": \"\\ud83d\\ude00\\/\"}}\n{\"kind\": \"B\"}", want: "f:1 A/😀/,f:3 B/"},
		"a tab":           {text: object + "---\na:\n\tb: c\n", want: "f:1 A/a", err: "f:7: not valid YAML"},
		"a pasted space":  {text: "a:\u00a0b\nc: d\n", err: "no-break space"},
		"a fence":         {text: "```yaml\n" + object, err: "remove the Markdown fence"},
		"a template":      {text: "name: {{ .Values.name }}\n", err: "render templates"},
		"no mapping":      {text: "\n- a\n", err: "f:2: this document is not a Kubernetes object"},
		"Latin-1":         {text: "a: \xe9\n", err: "save the file as UTF-8"},
	} {
		file, err := Parse("f", []byte(c.text))
		if got := strings.Join(summary(file.Documents), ","); got != c.want || (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: got %q, %v; want %q, %q", name, got, err, c.want, c.err)
		}
	}
}

func TestJSONIsWhatKubectlSends(t *testing.T) {
	file, err := Parse("f", []byte("a: yes\nb: 'yes'\nc: &c {d: 1}\ne: {<<: *c}\n"))
	if want := `{"a":true,"b":"yes","c":{"d":1},"e":{"d":1}}`; err != nil || string(file.Documents[0].JSON) != want {
		t.Errorf("got %+v, %v; want %s", file.Documents, err, want)
	}
}

func TestNodesFromJSONHoldItsStrings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "name")
		text, _ := json.MarshalIndent(map[string]map[string]string{"metadata": {"name": want}}, "", "\t")
		file, err := Parse("f", text)
		if err != nil {
			t.Fatal(err)
		}
		d := file.Documents[0]
		if got := d.Node.Field("metadata").Value.Field("name").Value.YNode().Value; got != want || d.LineOf("metadata.name") != 3 {
			t.Fatalf("got %q on line %d", got, d.LineOf("metadata.name"))
		}
	})
}

func TestLineOf(t *testing.T) {
	file, err := Parse("f", []byte("\nspec:\n  tls: 1\n  tls.crt:\n    path: x\n  list:\n  - a\n  - b: 1\n    c: 2\n"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{"": 2, "spec.tls.crt.path": 5, "spec[tls.crt].path": 5, "spec.list[1].c": 9, "spec.list[1].absent": 8, "spec.listing": 2} {
		if got := file.Documents[0].LineOf(path); got != want {
			t.Errorf("%q is on line %d, want %d", path, got, want)
		}
	}
}

func tree(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRead(t *testing.T) {
	tree(t, map[string]string{"d/a.yaml": object, "d/bad.yml": "[", "d/sub/b.YML": object, "d/.git/c.yaml": object, "d/notes.txt": "["})
	files, err := Read([]string{"d/", "d/a.yaml", "missing", "-"}, strings.NewReader(object))
	if diff := cmp.Diff([]string{"d/a.yaml:1 A/a", "d/sub/b.YML:1 A/a", "<stdin>:1 A/a"}, summary(Documents(files))); diff != "" {
		t.Error(diff)
	}
	if errs := flatten(err); len(errs) != 2 || errs[0].File != "d/bad.yml" || errs[1].File != "missing" {
		t.Errorf("got %v", err)
	}
}

func TestKustomizePointsAtTheSource(t *testing.T) {
	tree(t, map[string]string{
		"base/kustomization.yaml": "resources: [all.yaml]\n",
		"base/all.yaml":           object + "---\n" + strings.Replace(object, "name: a", "name: ab", 1),
		"prod/kustomization.yaml": "\ufeffresources: [../base]\r\nnamePrefix: x-\r\ncommonAnnotations: {path: 'https://example.com'}\r\n",
	})
	documents, err := Kustomize("prod")
	if diff := cmp.Diff([]string{"base/all.yaml:1 A/x-a", "base/all.yaml:6 A/x-ab"}, summary(documents)); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	if text := string(documents[0].JSON); strings.Contains(text, "origin") {
		t.Errorf("tracing left its mark: %s", text)
	}
}

func TestKustomizeFetchesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("fetched %s", r.URL) }))
	defer server.Close()
	plugin := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'URL/p'}"
	for _, kustomization := range []string{
		"resources: [URL/a.yaml]", "Components: ['URL/org/repo//c?ref=v1']", "patches: [{path: URL/p}]", "openapi: {path: URL/o}",
		"configMapGenerator: [{name: c, files: [k=URL/f]}]", "transformers: [plugin.yaml]", `transformers: ["` + plugin + `"]`,
	} {
		fill := strings.NewReplacer("URL", server.URL).Replace
		tree(t, map[string]string{"kustomization.yaml": "resources: [base]", "base/kustomization.yaml": fill(kustomization), "base/plugin.yaml": fill(plugin)})
		if _, err := Kustomize("."); err == nil || !strings.Contains(err.Error(), "is remote") {
			t.Errorf("%s: got %v", kustomization, err)
		}
	}
}
