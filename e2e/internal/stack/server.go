package stack

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/process"
)

// startTimeout allows for a small machine that is also compiling.
const startTimeout = 5 * time.Minute

// server is one program to keep running in dir.
type server struct {
	dir   string
	argv  []string
	env   []string
	ready func(context.Context) error
}

// run starts a server that lasts as long as the Host.
func (h *Host) run(ctx context.Context, s server) error {
	return (&Restartable{host: h, server: s}).Start(ctx)
}

// Restartable is a server that can be killed and started again at the same
// address. Only the process that started it has one: a loaded Stack has none.
type Restartable struct {
	host    *Host
	server  server
	ports   []process.Port
	process *process.Process
}

// Start starts the server and waits until it is ready. One that finds its port taken gets a few
// more tries.
func (r *Restartable) Start(ctx context.Context) error {
	for tries := 1; ; tries++ {
		err := r.start(ctx)
		if err == nil || tries == 5 || ctx.Err() != nil || !strings.Contains(err.Error(), "address already in use") {
			return err
		}
		r.process.Kill()
		time.Sleep(time.Second)
	}
}

// start passes on nothing of the caller's environment, and so none of their credentials or proxies.
func (r *Restartable) start(ctx context.Context) error {
	h, s := r.host, r.server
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
	r.process = p
	h.mu.Lock()
	h.cleanup = append(h.cleanup, p.Kill)
	h.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return p.Await(ctx, s.ready)
}

// Kill ends the server without warning, and keeps its ports for the next Start.
func (r *Restartable) Kill(ctx context.Context) error {
	r.process.Kill()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, port := range r.ports {
		// A child of the program may hold the port a moment longer.
		for err := port.Keep(ctx); err != nil; err = port.Keep(ctx) {
			if ctx.Err() != nil {
				return err
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil
}

// Wipe removes the data directory of a server that was killed.
func (r *Restartable) Wipe() error { return os.RemoveAll(filepath.Join(r.server.dir, "data")) }
