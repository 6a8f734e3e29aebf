package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// edit is a change to a sample, and the breaks that it must be reported as, one to a line.
type edit struct{ name, old, new, want string }

// plant makes each edit to sample, and has compare judge the result.
func plant(t *testing.T, sample string, edits []edit, compare func(t *testing.T, before, after string) ([]string, error)) {
	for _, e := range edits {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(sample, e.old) {
				t.Fatalf("the sample lacks %q", e.old)
			}
			got, err := compare(t, sample, strings.ReplaceAll(sample, e.old, e.new))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(e.want, strings.Join(got, "\n")); diff != "" {
				t.Errorf("breaks (-want +got):\n%s", diff)
			}
		})
	}
}

// unpack writes the files of a sample, each of which starts with a line "== path".
func unpack(t *testing.T, sample string) string {
	dir := t.TempDir()
	for _, file := range strings.Split(sample, "\n== ")[1:] {
		name, content, _ := strings.Cut(file, "\n")
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestNothingToCompareIsAnError(t *testing.T) {
	empty := unpack(t, "\n== go.mod\nmodule example.com/m\n== values.yaml\n== values.schema.json\n")
	silent := func(...string) (string, error) { return "", nil }
	for name, compare := range map[string]func() ([]string, error){
		"Go API":  func() ([]string, error) { return GoAPI(t.Context(), empty, empty) },
		"CRDs":    func() ([]string, error) { return CRDs(empty, empty) },
		"chart":   func() ([]string, error) { return Chart(empty, empty) },
		"flags":   func() ([]string, error) { return Flags(silent, silent) },
		"metrics": func() ([]string, error) { return Metrics("", "") },
	} {
		if _, err := compare(); err == nil {
			t.Errorf("%s: got no error", name)
		}
	}
}
