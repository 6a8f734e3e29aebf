// Package tutorial_test follows the tutorial, and the guides that build on it, as a reader would.
package tutorial_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// terminal is one shell, at the top of a checkout in which `make build stack` is running.
type terminal struct {
	*harness.Harness

	t *testing.T
	// rename gives a page's names to this test alone, since the backends are shared.
	rename *strings.Replacer
	input  io.Writer
	output *bufio.Reader
}

// open starts a terminal on a cluster of its own. renames are pairs of a page's text and its replacement.
func open(t *testing.T, renames ...string) *terminal {
	h := harness.New(t).PrivateCluster("*")
	checkout := t.TempDir()
	for link, target := range map[string]string{
		"bin/credkeel": h.Binary, ".cache/bin": filepath.Dir(h.Tool("kubectl")), "config": filepath.Join(h.Root, "config"),
	} {
		link = filepath.Join(checkout, link)
		h.Must(os.MkdirAll(filepath.Dir(link), 0o700))
		h.Must(os.Symlink(target, link))
	}
	h.Must(h.Stack.SaveExports(filepath.Join(checkout, ".cache", "stack.env")))

	// The shell ends with its input, and takes along its process group, which holds the operator.
	shell := exec.CommandContext(h.Context(), "sh", "-eu")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Dir, shell.Env = checkout, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + checkout, "TMPDIR=" + checkout}
	input, err := shell.StdinPipe()
	h.Must(err)
	output, err := shell.StdoutPipe()
	h.Must(err)
	h.Must(shell.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = shell.Wait() // It kills itself.
		if logs, _ := filepath.Glob(filepath.Join(checkout, "*", "operator.log")); t.Failed() && len(logs) > 0 {
			log, _ := os.ReadFile(logs[0])
			t.Logf("the operator's log:\n%s", log)
		}
	})
	term := &terminal{h, t, strings.NewReplacer(renames...), input, bufio.NewReader(output)}
	term.run("trap 'kill -KILL 0' EXIT; exec 2>&1")
	return term
}

// run returns what some commands print, and fails the test at the first that fails.
func (term *terminal) run(commands string) string {
	term.t.Helper()
	const done = "--- done\n"
	_, err := fmt.Fprintf(term.input, "{\n%s\n} </dev/null\nprintf '%%s' '%s'\n", commands, done)
	term.Must(err)
	var printed string
	for !strings.HasSuffix(printed, done) {
		line, err := term.output.ReadString('\n')
		if printed += line; err != nil {
			term.t.Fatalf("these commands failed:\n%s\nThey printed:\n%s", commands, printed)
		}
	}
	term.t.Logf("$ %s\n%s", commands, printed)
	return strings.TrimSuffix(printed, done)
}

var fenced = regexp.MustCompile("(?ms)^```(sh|text)\n(.*?)^```")

// follow runs the sh blocks of a page's numbered steps, from first to last. A text block is what the
// commands before it must print.
func (term *terminal) follow(page string, first, last int) {
	term.t.Helper()
	text, err := os.ReadFile(filepath.Join(term.Root, "docs", page))
	term.Must(err)
	for step := first; step <= last; step++ {
		_, section, _ := strings.Cut(string(text), fmt.Sprintf("\n## %d. ", step))
		section, _, _ = strings.Cut(section, "\n## ")
		blocks := fenced.FindAllStringSubmatch(term.rename.Replace(section), -1)
		if len(blocks) == 0 {
			term.t.Fatalf("%s has no commands in step %d", page, step)
		}
		var printed string
		for _, block := range blocks {
			if block[1] == "sh" {
				printed = term.run(block[2])
			} else if line := missing(block[2], printed); line != "" {
				term.t.Errorf("step %d of %s shows the line\n%s\nbut its commands printed:\n%s", step, page, line, printed)
			}
		}
	}
}

// missing returns the first line of shown that is not among the printed ones, in order. An ellipsis
// stands for any text, and the width of a column makes no difference.
func missing(shown, printed string) string {
	squeeze := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	rest := strings.Split(printed, "\n")
	for line := range strings.Lines(shown) {
		if line = squeeze(line); line == "" || line == "…" {
			continue
		}
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*") + "$")
		for len(rest) > 0 && !pattern.MatchString(squeeze(rest[0])) {
			rest = rest[1:]
		}
		if len(rest) == 0 {
			return line
		}
		rest = rest[1:]
	}
	return ""
}

func TestOutputThatDiffersFromThePageIsNoticed(t *testing.T) {
	const printed = "NAME   AGE\none    3s\ntwo    4s\n"
	for shown, want := range map[string]string{
		"NAME AGE\n…\ntwo …\n": "",
		"three …\n":            "three …",
		"one\n":                "one",
		"two …\none …\n":       "one …",
	} {
		if got := missing(shown, printed); got != want {
			t.Errorf("of %q, %q is missing, want %q", shown, got, want)
		}
	}
}
