package secretdefinition

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestBeforeADefinitionIsApplied(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"generated values": generatedInCommands,
		"shared Secrets":   sharedInCommands,
		"senseless specs":  refusedCombinations,
	})
}

func (f *fixture) manifestOf(name, spec string) string {
	return fmt.Sprintf("apiVersion: secrets.credkeel.io/v1alpha1\nkind: SecretDefinition\nmetadata: {namespace: %s, name: %s}\nspec: %s\n---\n", f.ns, name, spec)
}

// command runs credkeel, and returns what it prints with single spaces.
func (f *fixture) command(input string, args ...string) string {
	command := exec.CommandContext(f.Context(), f.Binary, args...)
	command.Env, command.Stdin = []string{"KUBECONFIG=" + f.Stack.Kubernetes.Kubeconfig}, strings.NewReader(input)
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
	f.checkSays(f.command(f.manifestOf(d.Name, "{"+drawPassword+" }"), plan...), "0 changes for 0 objects, 1 unchanged, 0 errors")
	f.checkSays(f.command(f.manifestOf("new", "{"+drawPassword+" }"), plan...), `generate password and create Secret "new-generated"`, `create Secret "new"`)
	f.checkAbsent("new-generated")

	for spec, want := range (texts{
		`{generate: {k: {type: SSHKey}}, template: {data: {a: '{{ index . "k.pub" }}'}}}`: "0 errors, 0 warnings",
		`{generate: {password: {type: UUID}}, template: {data: {a: "{{ .pasword }}"}}}`:   "pasword",
		`{generate: {a: {type: Password, alphabet: a-z0-9}}}`:                             "no ranges",
		`{generate: {a: {type: UUID}}, ownership: Keys, exportable: true}`:                "nothing but keys",
	}) {
		f.checkSays(f.command(f.manifestOf("a", spec), "validate", "-f", "-"), want)
	}
}

func sharedInCommands(f *fixture) {
	secret := f.open()
	sharer := func(name, key string) string {
		return f.manifestOf(name, fmt.Sprintf("{name: %s, ownership: Keys, generate: {%s: {type: UUID}}}", secret.Name, key))
	}
	f.checkSays(f.command(sharer("a", "one")+sharer("b", "two"), "validate", "-f", "-"), "0 errors")
	f.checkSays(f.command(sharer("a", "one")+sharer("b", "one"), "validate", "-f", "-"), `the key "one"`, "also claimed")
	f.checkSays(f.command(sharer("a", "one")+sharer("b", "theirs"), "plan", "-f", "-", "--operator-namespace", f.operator.Namespace),
		fmt.Sprintf("update Secret %q (add key one)", secret.Name), "was not written by this object")
	f.checkUntouched(secret)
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
