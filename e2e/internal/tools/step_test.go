package tools

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func writeProgram(t *testing.T, path, script string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestAnInstallersChatterIsShownOnlyWhenItFails(t *testing.T) {
	for _, code := range []int{0, 3} {
		c, programs := emptyCache(t), t.TempDir()
		for _, name := range []string{"micromamba", "go"} {
			writeProgram(t, filepath.Join(programs, name), fmt.Sprintf("echo chatter; echo complaint >&2; exit %d", code))
		}
		t.Setenv("PATH", programs)
		dir := filepath.Join(c.Root, "e2e", "tools")
		writeProgram(t, filepath.Join(dir, "conda.txt"), "vault=1")
		writeProgram(t, filepath.Join(dir, "go.mod"), "")

		var out strings.Builder
		for _, err := range []error{c.installConda(t.Context(), &out), c.build(t.Context(), &out, goTool{name: "etcd", dir: dir})} {
			if shown := strings.Contains(fmt.Sprint(err), "chatter\ncomplaint"); shown != (code != 0) || shown != (err != nil) {
				t.Errorf("after exit code %d the error is %v", code, err)
			}
		}
		if got := out.String(); strings.Count(got, "\n") != 2 || strings.Count(got, "==> ") != 2 {
			t.Errorf("after exit code %d the output is %q, want one line for each step", code, got)
		}
	}
}

// The Makefile runs here with a go that says on every call what a new machine's says, and that
// builds programs which do nothing but tell their arguments.
func TestMakeShowsALineForEachStepAndTheLogOfOneThatFails(t *testing.T) {
	const fakeGo = `
		[ "$1" = env ] && exit
		echo 'go: downloading example.com/module v1.0.0' >&2
		case "$*" in *"$BROKEN"*) echo 'syntax error' >&2; exit 1;; esac
		while [ $# -gt 0 ]; do
			[ "$1" = -o ] && mkdir -p "${2%/*}" && printf '#!/bin/sh\necho "ran $0 $*"' >"$2" && chmod +x "$2"
			shift
		done`
	checkout, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	run := func(target, broken string) (string, error) {
		dir := t.TempDir()
		for _, name := range []string{"Makefile", "config", "e2e"} {
			if err := os.Symlink(filepath.Join(checkout.Root, name), filepath.Join(dir, name)); err != nil {
				t.Fatal(err)
			}
		}
		writeProgram(t, filepath.Join(dir, "path", "go"), fakeGo)
		cmd := exec.CommandContext(t.Context(), "make", target)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + filepath.Join(dir, "path") + ":" + os.Getenv("PATH"), "BROKEN=" + broken}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	for target, last := range map[string]string{"demo": "ran bin/demo", "test": "Running the tests go test"} {
		out, err := run(target, "nothing")
		if err != nil || !strings.HasPrefix(out, "==> ") || !strings.Contains(out, last) {
			t.Errorf("make %s ended with %v, want it to open with a step and to reach %q:\n%s", target, err, last, out)
		}
		for line := range strings.Lines(out) {
			if !strings.HasPrefix(line, "==> ") && !strings.HasPrefix(line, "ran ") {
				t.Errorf("make %s printed %q", target, line)
			}
		}
		for _, broken := range []string{"./e2e/cmd/tools", "./cmd/credkeel"} {
			if out, err := run(target, broken); err == nil || !strings.Contains(out, "syntax error") || strings.Contains(out, last) {
				t.Errorf("make %s ended with %v when %s does not build, want it to stop and say why:\n%s", target, err, broken, out)
			}
		}
	}
}
