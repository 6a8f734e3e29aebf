package stack

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/credkeel/credkeel/e2e/internal/process"
	"github.com/credkeel/credkeel/e2e/internal/tools"
)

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
