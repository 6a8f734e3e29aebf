package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckoutOfAnEarlierCommit(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	full, shallow := t.TempDir(), t.TempDir()
	git := func(args ...string) string {
		t.Helper()
		args = append([]string{"-C", full, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)
		out, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return strings.TrimSpace(string(out))
	}
	git("init")
	for _, content := range []string{"first", "second"} {
		if err := os.WriteFile(filepath.Join(full, "file"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		git("add", "file")
		git("commit", "--message="+content)
	}
	first := git("rev-parse", "HEAD~")
	git("clone", "--depth=1", "file://"+full, shallow)

	cache := t.TempDir()
	if _, err := (Cache{Root: shallow, Dir: cache}).Checkout(t.Context(), first); err == nil || !strings.Contains(err.Error(), "git fetch --unshallow") {
		t.Errorf("in a shallow clone: got %v, want the way out", err)
	}
	// The second call needs no history.
	for _, root := range []string{full, shallow} {
		dir, err := Cache{Root: root, Dir: cache}.Checkout(t.Context(), first)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(filepath.Join(dir, "file")); string(got) != "first" {
			t.Errorf("the file holds %q (%v), want first", got, err)
		}
	}
}
