// Package cli tests the commands that people and CI run, through the built binary.
package cli

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// shell runs credkeel in a directory of its own, with nothing of the test's environment.
type shell struct {
	*harness.Harness
	t   *testing.T
	dir string
	env []string
	// fill replaces placeholders in whatever is written or applied.
	fill *strings.Replacer
}

func newShell(t *testing.T, h *harness.Harness, placeholders ...string) *shell {
	s := &shell{Harness: h, t: t, dir: t.TempDir(), fill: strings.NewReplacer(placeholders...)}
	s.env = []string{"HOME=" + s.dir, "KUBECONFIG=" + h.Stack.Kubernetes.Kubeconfig, "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + h.Stack.AWS.URL}
	return s
}

func (s *shell) write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	s.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.Must(os.WriteFile(path, []byte(s.fill.Replace(text)), 0o600))
}

func (s *shell) apply(text string) {
	s.t.Helper()
	s.Must(s.Apply(s.fill.Replace(text)))
}

type result struct {
	*shell
	code           int
	stdout, stderr string
}

func (s *shell) run(line string) result { return s.pipe("", line) }

func (s *shell) pipe(stdin, line string) result {
	s.t.Helper()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(s.Context(), s.Binary, strings.Fields(s.fill.Replace(line))...)
	command.Dir, command.Env = s.dir, s.env
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(s.fill.Replace(stdin)), &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		s.Must(err)
	}
	s.t.Logf("$ credkeel %s\n%s%s", s.fill.Replace(line), &stderr, &stdout)
	return result{s, command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// succeeds is for waiting until a change of RBAC has taken effect.
func (s *shell) succeeds(last *result, line string) error {
	if *last = s.run(line); last.code != 0 {
		return errors.New(last.stderr + last.stdout)
	}
	return nil
}

// want checks the exit code, and that the parts were printed in this order.
func (r result) want(code int, parts ...string) result {
	r.t.Helper()
	if r.code != code {
		r.t.Errorf("the exit code is %d, want %d", r.code, code)
	}
	rest := strings.Join(strings.Fields(r.stderr+r.stdout), " ")
	for _, part := range parts {
		_, after, found := strings.Cut(rest, r.fill.Replace(part))
		if !found {
			r.t.Errorf("the output lacks %q, or has it too early", r.fill.Replace(part))
			continue
		}
		rest = after
	}
	return r
}

func (r result) without(parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.stdout+r.stderr, r.fill.Replace(part)) {
			r.t.Errorf("the output holds %q", part)
		}
	}
}

func (r result) decode(into any) {
	r.t.Helper()
	r.Must(json.Unmarshal([]byte(r.stdout), into))
}

// object writes a manifest of four lines and a separator. The name may be followed by more metadata.
func object(kind, name, spec string) string {
	group := map[string]string{"User": "broker.", "Vhost": "broker.", "Group": "iam.", "Membership": "iam.", "IAMUser": "iam.", "IAMRole": "iam.", "SecretDefinition": "secrets."}[kind]
	return "apiVersion: " + group + "credkeel.io/v1alpha1\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: " + spec + "\n---\n"
}

func secret(name, data string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\nstringData: " + data + "\n---\n"
}

// deployment stands for an installed operator in $OWN. Nothing runs its pods.
func deployment(args, env string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: credkeel, namespace: $OWN, labels: {app.kubernetes.io/name: credkeel}}
spec:
  replicas: 0
  selector: {matchLabels: {app: credkeel}}
  template:
    metadata: {labels: {app: credkeel}}
    spec:
      serviceAccountName: credkeel
      containers: [{name: credkeel, image: credkeel, args: [run, --leader-elect, --refresh-interval, 1m, ` + args + `], env: [` + env + `]}]
---
`
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t))
	s.run("completion bash").want(0, "__start_credkeel")
	s.run("__complete status --context=").want(0, "credkeel-local")
	s.run("__complete status --output=").want(0, "table json csv")
	s.run("status --context=nowhere").want(1, `context "nowhere" does not exist`)
	s.run("status -o yaml").want(1, "choose one of table, json, csv")
}
