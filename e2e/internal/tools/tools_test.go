package tools

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func emptyCache(t *testing.T) Cache {
	t.Helper()
	c := Cache{Root: t.TempDir(), Dir: t.TempDir()}
	if err := os.Mkdir(filepath.Join(c.Dir, "bin"), 0o755); err != nil {
		t.Fatal(err)
	}
	return c
}

// release serves files as micromamba's release page does; a name is a suffix of
// this platform's asset.
func release(t *testing.T, files map[string]string) string {
	t.Helper()
	asset, err := micromambaAsset()
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	for suffix, content := range files {
		mux.HandleFunc("/"+asset+suffix, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestFetchingMicromamba(t *testing.T) {
	const program = "#!/bin/sh\n"
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(program)))
	for name, tc := range map[string]struct {
		files   map[string]string
		wantErr string
	}{
		"a bare sum":                {files: map[string]string{"": program, ".sha256": sum + "\n"}},
		"a sum with its file name":  {files: map[string]string{"": program, ".sha256": sum + "  micromamba\n"}},
		"an altered program":        {files: map[string]string{"": program + "x", ".sha256": sum}, wantErr: "not the published"},
		"a page in place of a sum":  {files: map[string]string{"": program, ".sha256": "<html>\n<body>"}, wantErr: "not the published"},
		"a release without its sum": {files: map[string]string{"": program}, wantErr: "404"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("PATH", t.TempDir())
			c := emptyCache(t)
			path, err := c.packageManager(t.Context(), io.Discard, release(t, tc.files))
			if tc.wantErr != "" {
				message := fmt.Sprint(err)
				if !strings.Contains(message, tc.wantErr) || !strings.Contains(message, "install micromamba, mamba or conda") || strings.Contains(message, "\n") {
					t.Errorf("error is %q, want one line with %q that says what to install", message, tc.wantErr)
				}
				if left, _ := os.ReadDir(filepath.Join(c.Dir, "bin")); len(left) > 0 {
					t.Errorf("an unverified download was kept: %v", left)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if got, _ := os.ReadFile(path); string(got) != program {
				t.Errorf("%s holds %q, want %q", path, got, program)
			}
			if again, err := c.packageManager(t.Context(), io.Discard, release(t, nil)); again != path {
				t.Errorf("second call gives %q, %v; want the program fetched before", again, err)
			}
		})
	}
}

func TestAManagerOnPathIsPreferredToFetching(t *testing.T) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		want := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(want, nil, 0o755); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PATH", filepath.Dir(want))
		if got, err := emptyCache(t).packageManager(t.Context(), io.Discard, release(t, nil)); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestOnlyWhatIsNotCurrentIsInstalled(t *testing.T) {
	c := emptyCache(t)
	product := c.Bin("tool")
	for _, step := range []struct {
		why, pin     string
		remove, fail bool
		wantInstall  bool
	}{
		{why: "nothing is there", pin: "v1", wantInstall: true},
		{why: "the pin is the same", pin: "v1"},
		{why: "the pin changed", pin: "v2", wantInstall: true},
		{why: "the product was removed", pin: "v2", remove: true, wantInstall: true},
		{why: "an upgrade fails halfway", pin: "v3", fail: true, wantInstall: true},
		{why: "what the failure left is not trusted", pin: "v2", wantInstall: true},
	} {
		if step.remove {
			if err := os.Remove(product); err != nil {
				t.Fatal(err)
			}
		}
		installed := false
		err := c.once("tool", step.pin, product, func() error {
			installed = true
			if step.fail {
				return errors.New("interrupted")
			}
			return os.WriteFile(product, nil, 0o644)
		})
		if installed != step.wantInstall || (err != nil) != step.fail {
			t.Fatalf("%s: installed is %t with error %v", step.why, installed, err)
		}
	}
}
