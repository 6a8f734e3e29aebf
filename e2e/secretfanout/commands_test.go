package secretfanout

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func (f *fixture) manifest(fan *fanout) string {
	manifest, err := yaml.Marshal(map[string]any{
		"apiVersion": secretsv1alpha1.GroupVersion.String(), "kind": "SecretFanout", "metadata": harness.Meta(fan.Namespace, fan.Name), "spec": fan.Spec,
	})
	f.Must(err)
	return string(manifest)
}

func (f *fixture) plan(scope string) string {
	return "plan -f - --operator-namespace " + f.home + " --vault.auth-method token --vault.url " + f.vault.URL + " " + scope
}

// command runs credkeel on an input, and checks the exit code and what is printed.
func (f *fixture) command(input, line string, code int, parts ...string) string {
	f.t.Helper()
	command := exec.CommandContext(f.Context(), f.Binary, strings.Fields(line)...)
	command.Env = []string{"HOME=" + f.t.TempDir(), "KUBECONFIG=" + f.Stack.Kubernetes.Kubeconfig, "VAULT_TOKEN=" + f.Stack.Vault.Token}
	command.Stdin = strings.NewReader(input)
	out, err := command.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		f.Must(err)
	}
	printed := strings.Join(strings.Fields(string(out)), " ")
	if command.ProcessState.ExitCode() != code || strings.Contains(printed, planted) {
		f.t.Errorf("credkeel %s exited with %d, want %d and no value:\n%s", line, command.ProcessState.ExitCode(), code, out)
	}
	for _, part := range parts {
		if !strings.Contains(printed, part) {
			f.t.Errorf("credkeel %s did not print %q:\n%s", line, part, out)
		}
	}
	return printed
}

func TestCommands(t *testing.T) {
	f := start(t, 3)
	a, b, c := f.tenants[0], f.tenants[1], f.tenants[2]
	fan, path := f.synced("namespaces: [%s, %s]", a, b)
	quoted := `Secret "` + fan.Name + `"`
	validate := "validate -f - --operator-namespace " + f.home
	plan := f.plan("--watch-namespaces " + strings.Join(f.tenants, ","))

	f.command(f.manifest(fan), validate, 0, "0 errors, 0 warnings")
	f.command(f.manifest(fan), plan, 0)
	f.command("", "status --access -n "+f.home, 0, "SecretFanout/"+fan.Name, fan.Name+" secret "+path, fan.Name+" copy "+a)

	kept := f.secret(a, fan.Name)
	fan.Spec.Namespaces = []string{b, c}
	if out := f.command(f.manifest(fan), plan, 2, "delete "+quoted+" in namespace "+a, "create "+quoted+" in namespace "+c); strings.Contains(out, b) {
		t.Errorf("the plan names a namespace in which nothing changes: %s", out)
	}
	f.checkUntouched(kept)
	f.checkAbsent(fan.Name, c)

	fan.Spec.Namespaces = []string{"Team-*"}
	f.command(f.manifest(fan), validate, 1, `namespaces[0] is "Team-*"`)
	fan.Spec.Namespaces, fan.Spec.Secret.Type = []string{"*"}, "kubernetes.io/tls"
	f.command(f.manifest(fan), validate, 1, "needs the key tls.crt")
	fan.Namespace = ""
	f.command(f.manifest(fan), validate, 0, "the object names no namespace")
	fan.Namespace = a
	f.command(f.manifest(fan), validate, 1, "served only in the operator's namespace")
}
