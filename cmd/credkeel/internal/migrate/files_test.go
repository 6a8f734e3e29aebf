package migrate

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type failer interface{ Fatal(...any) }

func must(t failer, err error) {
	if err != nil && !errors.Is(err, ErrIncomplete) {
		t.Fatal(err)
	}
}

func options(report *bytes.Buffer) Options {
	return Options{Kinds: Kinds(), OperatorNamespace: "credkeel-system", Report: terminal.New(report)}
}

func convertText(t *testing.T, text string) (out, report string) {
	t.Helper()
	file, err := manifest.Parse("in.yaml", []byte(text))
	must(t, err)
	var printed, reported bytes.Buffer
	must(t, Files(t.Context(), []*manifest.File{file}, &printed, options(&reported)))
	return printed.String(), reported.String()
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func TestSamples(t *testing.T) {
	for _, name := range []string{"operators", "vault", "features", "leftovers", "ack"} {
		t.Run(name, func(t *testing.T) {
			in, golden := read(t, "testdata/"+name+".yaml"), "testdata/"+name+".golden"
			out, report := convertText(t, in)
			if *update {
				must(t, os.WriteFile(golden, []byte(out+"\n"+report), 0o600))
			}
			if diff := cmp.Diff(read(t, golden), out+"\n"+report); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			for _, comment := range regexp.MustCompile(`# .*`).FindAllString(in, -1) {
				if n := strings.Count(out, comment); n != 1 {
					t.Errorf("%q appears %d times", comment, n)
				}
			}
			if again, _ := convertText(t, out); again != out {
				t.Errorf("a second run changes more:\n%s", cmp.Diff(out, again))
			}
			crlf := strings.NewReplacer("\n", "\r\n").Replace
			if got, _ := convertText(t, "\ufeff"+crlf(in)); got != crlf(out) {
				t.Errorf("with a BOM and CRLF:\n%s", cmp.Diff(crlf(out), got))
			}
		})
	}
}

const (
	user       = "apiVersion: rabbitmq.com/v1beta1\nkind: User\nmetadata: {name: orders}\nspec:\n  rabbitmqClusterReference: {name: broker}\n"
	permission = `{"apiVersion": "rabbitmq.com/v1beta1", "kind": "Permission", "metadata": {"name": "orders"}, "spec": {"vhost": %s,
		"userReference": {"name": "orders"}, "permissions": {"read": %s}, "rabbitmqClusterReference": {"name": "broker"}}}` + "\n"
)

func permissionFor(vhost, pattern string) string {
	quote := func(text string) []byte {
		quoted, _ := json.Marshal(text)
		return quoted
	}
	return fmt.Sprintf(permission, quote(vhost), quote(pattern))
}

func TestPatternsSurviveFolding(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	awkward := rapid.SampledFrom([]string{"no", "y", "~", "1e3", "0x1F", "<<", "=", "- a", "a: b", " #", "\n", "a\n", "\ta\nb", "2001-01-01", "1:30"})
	texts := rapid.OneOf(awkward, rapid.StringOf(rapid.RuneFrom([]rune("a1 \n\t#:-'\"\\{}[]*&é"))))
	rapid.Check(t, func(r *rapid.T) {
		patterns := rapid.SliceOfN(texts, 1, 6).Draw(r, "patterns")
		in, want := user, []brokerv1alpha1.Permission(nil)
		for i, pattern := range patterns {
			in += "---\n" + permissionFor(fmt.Sprint(i), pattern)
			want = append(want, brokerv1alpha1.Permission{VHost: brokerv1alpha1.Name(fmt.Sprint(i)), Read: pattern})
		}
		out, report := convertText(t, in)
		file, err := manifest.Parse("out", []byte(out))
		must(r, err)
		var got brokerv1alpha1.User
		must(r, json.Unmarshal(file.Documents[0].JSON, &got))
		if diff := cmp.Diff(want, got.Spec.Permissions); diff != "" || len(file.Documents) != 1 {
			r.Fatal(diff, out, report)
		}
	})
}

func TestInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	patch := "apiVersion: iam.services.k8s.aws/v1alpha1\nkind: Group\nmetadata: {name: g}\nspec: {name: g, users: [alice]}\n"
	files := map[string]string{
		"base/kustomization.yaml":     "resources: [user.yaml, access/shop.yaml, access/more.json]\n",
		"base/user.yaml":              user,
		"base/access/shop.yaml":       "---\n" + permissionFor("shop", ".*"),
		"base/access/more.json":       permissionFor("more", ".*"),
		"staging/kustomization.yaml":  "resources: [../base, permission.yaml]\npatches: [{path: patch.yaml, target: {group: iam.services.k8s.aws}}]\n",
		"staging/permission.yaml":     permissionFor("staging-only", ".*"),
		"staging/patch.yaml":          patch,
		"elsewhere/kustomization.yml": "resources: [user.yaml]\n",
		"elsewhere/user.yaml":         user,
	}
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(text), 0o640))
	}
	input, err := manifest.Read([]string{"."}, nil)
	must(t, err)
	var report bytes.Buffer
	if err := Files(t.Context(), input, nil, options(&report)); !errors.Is(err, ErrIncomplete) {
		t.Fatalf("got %v:\n%s", err, &report)
	}

	built, err := manifest.Kustomize("base")
	must(t, err)
	if text := string(built[0].JSON); len(built) != 1 || !strings.Contains(text, `"shop"`) || !strings.Contains(text, `"more"`) || strings.Contains(text, "staging") {
		t.Errorf("want the base's permissions and not the overlay's, got %d objects starting with %s", len(built), text)
	}
	if text := read(t, "elsewhere/user.yaml"); strings.Contains(text, "permissions") || !strings.Contains(text, "broker.credkeel.io") {
		t.Errorf("a namesake in another kustomization became:\n%s", text)
	}
	for _, name := range []string{"staging/permission.yaml", "staging/patch.yaml"} {
		if got := read(t, name); got != files[name] || !strings.Contains(report.String(), name+":1") {
			t.Errorf("%s became:\n%s\n%s", name, got, &report)
		}
	}
	if !strings.Contains(report.String(), "staging/kustomization.yaml: note") {
		t.Errorf("the patch's target is not reported:\n%s", &report)
	}
	if info, err := os.Stat("base/user.yaml"); err != nil || info.Mode() != 0o640 {
		t.Errorf("got %v, %v; want the mode kept", info, err)
	}
}
