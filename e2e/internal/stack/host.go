package stack

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/process"
	"github.com/credkeel/credkeel/e2e/internal/tools"
)

// startTimeout allows for a small machine that is also compiling.
const startTimeout = 5 * time.Minute

// Host starts servers and owns them and their files until Close, or until this
// process ends.
type Host struct {
	Tools tools.Cache
	// Dir holds each server's data and log.
	Dir string

	mu      sync.Mutex
	cleanup []func()
}

// NewHost returns a Host with nothing running.
func NewHost() (*Host, error) {
	cache, err := tools.Open()
	if err != nil {
		return nil, err
	}
	dir, remove, err := process.TempDir()
	if err != nil {
		return nil, err
	}
	return &Host{Tools: cache, Dir: dir, cleanup: []func(){remove}}, nil
}

// Close ends every server and removes Dir.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, undo := range slices.Backward(h.cleanup) {
		undo()
	}
	h.cleanup = nil
}

// prepare gives a server a directory that holds files.
func (h *Host) prepare(name string, files map[string][]byte) (string, error) {
	dir, err := os.MkdirTemp(h.Dir, name+"-")
	if err != nil {
		return "", err
	}
	for file, content := range files {
		if err := os.WriteFile(filepath.Join(dir, file), content, 0o600); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// server is one program to keep running in dir.
type server struct {
	dir   string
	argv  []string
	env   []string
	ready func(context.Context) error
}

// run starts a server and waits until it is ready. Nothing of the caller's
// environment reaches it, so neither do their credentials or proxies.
func (h *Host) run(ctx context.Context, s server) error {
	env := append([]string{
		"HOME=" + s.dir,
		"TMPDIR=" + s.dir,
		"LANG=C.UTF-8",
		"PATH=" + h.Tools.Conda("bin") + ":" + os.Getenv("PATH"),
	}, s.env...)
	p, err := process.Start(filepath.Join(s.dir, filepath.Base(s.argv[0])+".log"), env, s.argv...)
	if err != nil {
		return err
	}
	h.mu.Lock()
	h.cleanup = append(h.cleanup, p.Kill)
	h.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return p.Await(ctx, s.ready)
}
