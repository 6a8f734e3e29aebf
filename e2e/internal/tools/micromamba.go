package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strings"
	"time"
)

// micromambaRelease holds one program per platform, each beside its SHA-256 sum.
const micromambaRelease = "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0"

func micromambaAsset() (string, error) {
	platform, ok := map[string]string{
		"linux/amd64":  "linux-64",
		"linux/arm64":  "linux-aarch64",
		"darwin/amd64": "osx-64",
		"darwin/arm64": "osx-arm64",
	}[runtime.GOOS+"/"+runtime.GOARCH]
	if !ok {
		return "", fmt.Errorf("there is no build for %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	return "micromamba-" + platform, nil
}

// fetchMicromamba writes the program to dest only if it matches its checksum.
func fetchMicromamba(ctx context.Context, release, dest string) error {
	asset, err := micromambaAsset()
	if err != nil {
		return err
	}
	sum, err := download(ctx, release+"/"+asset+".sha256")
	if err != nil {
		return err
	}
	program, err := download(ctx, release+"/"+asset)
	if err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(string(sum)), " ")
	if got := fmt.Sprintf("%x", sha256.Sum256(program)); !strings.EqualFold(got, want) {
		return fmt.Errorf("%s has checksum %s, not the published %.64q", asset, got, want)
	}
	if err := os.WriteFile(dest+".part", program, 0o755); err != nil {
		return err
	}
	return os.Rename(dest+".part", dest)
}

func download(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}
