package secretdefinition

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestTemplates(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"render":                  renderTemplates,
		"mistakes and excesses":   badTemplates,
		"plain sample":            plainSample,
		"dockerconfigjson sample": dockerSample,
	})
}

func renderTemplates(f *fixture) {
	d := f.define(`
dataFrom: [{path: %s}]
template:
  data:
    url: "postgres://app:{{ .password | urlescape }}@{{ (fromJson .db).host }}/shop"
    db: "{{ .db | b64enc }}"`, f.put(fields{"password": "p@ss word", "db": fields{"host": "h"}}))
	rendered := texts{"url": "postgres://app:p%40ss%20word@h/shop", "db": "eyJob3N0IjoiaCJ9"}
	f.waitData(d.Name, texts{"url": rendered["url"], "db": rendered["db"], "password": "p@ss word"})

	f.Update(d, func() { d.Spec.Template.IncludeInputs = new(false) })
	f.waitData(d.Name, rendered)
}

func badTemplates(f *fixture) {
	d, _ := f.synced("template: {data: {out: fine}}")
	before := f.secret(d.Name)
	for source, want := range (texts{
		`{{ .absent }}`:                                                      "does not exist",
		`{{ index . .password }}`:                                            "does not exist",
		`{{ range .password }}{{ end }}`:                                     "range needs",
		`{{ fromJson .password }}`:                                           "not JSON",
		`{{ env "VAULT_TOKEN" }}`:                                            `no function "env"`,
		`{{ define "a" }}{{ end }}`:                                          "not allowed",
		`{{ template "a" }}`:                                                 "not allowed",
		`{{ block "a" . }}{{ end }}`:                                         "not allowed",
		`{{ range 9999999999999 }}{{ end }}`:                                 "steps",
		`{{ repeat 999999999999 .password }}`:                                "16 MiB",
		`{{ printf (repeat 99 "%999999[1]d") 1 }}`:                           "16 MiB",
		`{{ $a := .password }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}`: "16 MiB",
	}) {
		f.Update(d, func() { d.Spec.Template.Data["out"] = source })
		f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, `template "out"`, want)
	}
	f.checkUntouched(before)
}

// sample applies a file of config/samples, pointed at a secret of its own in place of path.
func (f *fixture) sample(file, path string, data fields) {
	manifest, err := os.ReadFile(filepath.Join(f.Root, "config", "samples", file))
	f.Must(err)
	f.Must(f.Apply(strings.ReplaceAll(string(manifest), path, f.put(data)), "-n", f.ns))
}

func plainSample(f *fixture) {
	f.sample("secretdefinition.yaml", "secret/data/shop/db", fields{"username": "app", "password": planted})
	f.waitData("database", texts{"username": "app", "password": planted})
}

func dockerSample(f *fixture) {
	const password = planted + `"\`
	f.sample("secretdefinition-dockerconfigjson.yaml", "secret/data/shop/registry", fields{"username": "ci", "password": password})
	f.WaitReady(&definition{ObjectMeta: harness.Meta(f.ns, "registry")})

	secret := f.secret("registry")
	if secret.Type != corev1.SecretTypeDockerConfigJson || len(secret.Data) != 1 {
		f.t.Errorf("got type %s with %d keys", secret.Type, len(secret.Data))
	}
	var config struct{ Auths map[string]texts }
	f.Must(json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config))
	want := texts{"username": "ci", "password": password, "auth": base64.StdEncoding.EncodeToString([]byte("ci:" + password))}
	if diff := cmp.Diff(want, config.Auths["registry.example.com"]); diff != "" {
		f.t.Errorf("login (-want +got):\n%s", diff)
	}
}
