package secretdefinition

import (
	"os/exec"
	"strings"
	"testing"
)

func TestBeforeADefinitionIsApplied(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"plan and validate": generatedInCommands,
		"senseless specs":   refusedCombinations,
	})
}

// command runs credkeel with a definition of this name and spec as its input.
func (f *fixture) command(name, spec string, args ...string) string {
	command := exec.CommandContext(f.Context(), f.Binary, args...)
	command.Env = []string{"KUBECONFIG=" + f.Stack.Kubernetes.Kubeconfig}
	command.Stdin = strings.NewReader("{apiVersion: secrets.credkeel.io/v1alpha1, kind: SecretDefinition, metadata: {namespace: " + f.ns + ", name: " + name + "},\n spec: " + spec + "}")
	output, _ := command.CombinedOutput() // What it says tells more than its exit code.
	return strings.Join(strings.Fields(string(output)), " ")
}

func (f *fixture) checkSays(output string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			f.t.Errorf("%q lacks %q", output, part)
		}
	}
}

func generatedInCommands(f *fixture) {
	d, _ := f.drawn("")
	plan := []string{"plan", "-f", "-", "--operator-namespace", f.operator.Namespace}
	if output := f.command(d.Name, "{"+drawPassword+"}", plan...); strings.Contains(output, `Secret "`) || !strings.Contains(output, "0 with changes") {
		f.t.Errorf("want no change to a synced definition, got %s", output)
	}
	f.checkSays(f.command("new", "{"+drawPassword+"}", plan...), `generate password and create Secret "new-generated"`, `create Secret "new"`)
	f.checkAbsent("new-generated")

	for spec, want := range (texts{
		`{generate: {k: {type: SSHKey}}, template: {data: {a: '{{ index . "k.pub" }}'}}}`: "0 errors, 0 warnings",
		`{generate: {password: {type: UUID}}, template: {data: {a: "{{ .pasword }}"}}}`:   "pasword",
		`{generate: {a: {type: Password, alphabet: a-z0-9}}}`:                             "no ranges",
		`{generate: {a: {type: UUID}}, ownership: Keys, exportable: true}`:                "nothing but keys",
	}) {
		f.checkSays(f.command("a", spec, "validate", "-f", "-"), want)
	}
}

func refusedCombinations(f *fixture) {
	const keys = "\nkeysMap: {a: {path: secret/data/a}}"
	for spec, want := range (texts{
		`generate: {a: {type: UUID}}` + keys:                        "both generate and keysMap",
		`generate: {a: {type: UUID, length: 3}}`:                    "only for type Password",
		`{refreshPolicy: Once, dynamic: {path: db/creds/a}}`:        "would run out",
		`{whenMissing: Delete, dynamic: {path: db/creds/a}}`:        "never missing",
		`{whenMissing: Delete, dataFrom: [{path: a, find: {}}]}`:    "a listing cannot prove",
		"whenMissing: Delete\nrefreshPolicy: Once" + keys:           "never reads",
		"ownership: Keys\nexportable: true" + keys:                  "nothing but keys",
		"ownership: Keys\nimmutable: true" + keys:                   "nothing but keys",
		"ownership: Keys\ntype: kubernetes.io/tls" + keys:           "nothing but keys",
		"ownership: Keys\nannotations: {replicate-to: mine}" + keys: "nothing but keys",
	}) {
		if err := f.Client.Create(f.Context(), f.draft("%s", spec)); err == nil || !strings.Contains(err.Error(), want) {
			f.t.Errorf("%s: got %v, want a refusal with %q", spec, err, want)
		}
	}
}
