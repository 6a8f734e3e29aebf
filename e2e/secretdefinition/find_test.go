package secretdefinition

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestWholeAndRewrite(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"a whole secret":          wholeSecret,
		"rewritten fields":        rewrittenFields,
		"find by flags is denied": findByFlags,
	})
}

func wholeSecret(f *fixture) {
	stored := fields{"z": planted + "&", "a": fields{"y": nil, "x": 1.5}}
	v1 := f.mount("kv", texts{"version": "1"}) + "/config"
	_, err := f.Vault().Logical().Write(v1, stored)
	f.Must(err)
	d := f.define("keysMap: {v1: {path: %s, whole: true}, v2: {path: %s, whole: true}}", v1, f.put(stored))
	const want = `{"a":{"x":1.5,"y":null},"z":"` + planted + `&"}`
	f.waitData(d.Name, texts{"v1": want, "v2": want})

	before := f.secret(d.Name)
	f.Reconcile(d)
	f.checkUntouched(before)

	f.Update(d, func() { d.Annotations[secretsv1alpha1.ValueFormatAnnotation] = "external-secrets" })
	f.Reconcile(d)
	escaped := strings.Replace(want, "&", `\u0026`, 1)
	f.waitData(d.Name, texts{"v1": escaped, "v2": escaped})
}

func rewrittenFields(f *fixture) {
	path := f.put(fields{"legacy_db-host": planted, "port": "1"})
	d := f.define(`dataFrom: [{path: %s, rewrite: [{regexp: ^legacy_}, {regexp: "[ -]", with: _}], prefix: APP_}]`, path)
	f.waitData(d.Name, texts{"APP_db_host": planted, "APP_port": "1"})

	before := f.secret(d.Name)
	f.overwrite(path, fields{"legacy_db-host": planted, "db host": planted})
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, `"db host" and "legacy_db-host"`)
	f.checkUntouched(before)
}

func findByFlags(f *fixture) {
	folder := harness.Name("folder")
	f.PutKV(folder+"/db", fields{"v": planted})
	f.waitFailure(f.define("dataFrom: [{path: secret/data/%s, find: {}}]", folder), corev1alpha1.ReasonDenied, "use a Backend object")
	if asked := f.proxy.Count(harness.Path(folder)); asked > 0 {
		f.t.Errorf("Vault got %d requests", asked)
	}
}

func TestFindOverTime(t *testing.T) {
	f := alone(t)
	s := listableVault(f)
	f.share(s)
	s.put(f.ns+"/db-a", planted, nil)
	s.put(f.ns+"/eu/db", planted, nil)
	const spec = "{backendRef: {name: store}, dataFrom: [{path: secret/data/%s, find: {}, key: v}]}"
	d := f.define(spec, f.ns)
	f.waitData(d.Name, texts{"db-a": planted, "eu_db": planted})

	twin := f.draft(spec, f.ns)
	twin.Annotations = texts{secretsv1alpha1.ValueFormatAnnotation: "external-secrets"}
	f.Create(twin)
	f.waitData(twin.Name, texts{f.ns + "_db-a": planted, f.ns + "_eu_db": planted})
	if reads := s.asked("/v1/secret/data/" + f.ns + "/db-a"); reads != 1 {
		t.Errorf("two definitions read one secret %d times", reads)
	}

	before := f.secret(d.Name)
	f.Reconcile(d)
	f.checkUntouched(before)

	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.operator.Namespace, "store")}
	f.Update(backend, func() { backend.Spec.Grants[0].Secrets.Paths = []string{"secret/data/{namespace}/db*"} })
	f.waitData(d.Name, texts{"db-a": planted})

	before = f.secret(d.Name)
	s.remove(f.ns + "/db-a")
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonNotFound, "mark the entry optional")
	f.checkUntouched(before)
	f.Update(d, func() { d.Spec.DataFrom[0].Optional = true })
	f.waitData(d.Name, texts{})

	f.Update(backend, func() { backend.Spec.Grants[0].Secrets.FindPaths = nil })
	f.waitFailure(d, corev1alpha1.ReasonDenied, "listing of")
}

// wantFromCommand runs the binary on a manifest, checks the exit code and a part of the output, and returns that.
func (f *fixture) wantFromCommand(manifest string, code int, part string, args ...string) string {
	f.t.Helper()
	command := exec.CommandContext(f.Context(), f.Binary, append(args, "-n", f.ns, "--operator-namespace", f.operator.Namespace, "-f", "-")...)
	command.Stdin, command.Env = strings.NewReader(manifest), []string{"KUBECONFIG=" + f.Stack.Kubernetes.Kubeconfig}
	output, err := command.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		f.Must(err)
	}
	if got := command.ProcessState.ExitCode(); got != code || !strings.Contains(string(output), part) {
		f.t.Errorf("credkeel %s exits with %d, want %d and %q:\n%s", args[0], got, code, part, output)
	}
	return string(output)
}

func TestTheFindSampleFromValidateToTheSecret(t *testing.T) {
	f := alone(t)
	s := listableVault(f)
	f.share(s)
	f.PutKV(f.ns+"/db-orders", fields{"password": planted})
	f.PutKV(f.ns+"/db-ungranted/x", fields{"password": planted})
	sample, err := os.ReadFile(filepath.Join(f.Root, "config", "samples", "secretdefinition-find.yaml"))
	f.Must(err)
	manifest := strings.Replace(string(sample), "shop/apps", f.ns, 1) + "  backendRef: {name: store}\n"
	edited := func(from, to string) string { return strings.Replace(manifest, from, to, 1) }

	f.wantFromCommand(manifest, 0, "0 errors", "validate")
	f.wantFromCommand(edited(`"^db-"`, `"*db"`), 1, `dataFrom[0].find.name "*db"`, "validate")
	f.wantFromCommand(edited("${1}.password", "$1_password"), 1, "write ${1}_password", "validate")
	f.wantFromCommand(edited("key: password", `version: "1"`), 1, "version cannot be set with find", "validate")
	backend := fmt.Sprintf(`
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: store, namespace: %s}
spec:
  vault: {url: %q, auth: {token: {secretRef: {name: login}}}}
  grants: [{namespaces: ["*"], secrets: {paths: ["**"]}}]
`, f.operator.Namespace, s.spec.Vault.URL)
	f.wantFromCommand(manifest+backend, 1, "listing of", "validate")

	plan := []string{"plan", "--watch-namespaces", f.ns}
	f.wantFromCommand(manifest, 2, "create Secret", plan...)
	f.checkAbsent("database-passwords")
	f.Must(f.Apply(manifest, "-n", f.ns))
	f.waitData("database-passwords", texts{"orders.password": planted})
	f.wantFromCommand(manifest, 0, "0 changes", plan...)
	f.PutKV(f.ns+"/db-stock", fields{"password": planted})
	if output := f.wantFromCommand(manifest, 2, "stock.password", plan...); strings.Contains(output, "ungranted") || strings.Contains(output, planted) {
		t.Errorf("the plan shows too much:\n%s", output)
	}
}
