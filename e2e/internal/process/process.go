// Package process runs programs and holds directories that cannot outlive the
// calling process, even when it is killed.
//
// Each is tied to a guard: a shell that blocks reading a pipe from the caller
// and cleans up when the pipe closes, as the kernel does on any exit.
package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// guard runs script once release is called or this process ends. It leads its
// own process group, out of reach of the terminal's Ctrl-C.
func guard(script string, args ...string) (pid int, release func(), err error) {
	cmd := exec.CommandContext(context.Background(), "/bin/sh", append([]string{"-c", "read -r _; " + script, "guard"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var pipe io.Closer
	if pipe, err = cmd.StdinPipe(); err != nil {
		return 0, nil, err
	}
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	return cmd.Process.Pid, sync.OnceFunc(func() {
		_ = pipe.Close()
		_ = cmd.Wait() // A guard that kills its group dies with it.
	}), nil
}

// TempDir makes a directory that lasts until remove is called or this process ends.
func TempDir() (dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp("", "credkeel-"); err != nil {
		return "", nil, err
	}
	// A server that is being killed at the same moment may still add a file.
	_, remove, err = guard(`rm -rf "$1" || { sleep 1; rm -rf "$1"; }`, dir)
	return dir, remove, err
}

// Process is a started program together with its children.
type Process struct {
	cmd     *exec.Cmd
	log     string
	release func()
	exited  chan struct{}
}

// Start runs argv with exactly env, in the directory of the file log, to which
// its output is appended.
func Start(log string, env []string, argv ...string) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	group, release, err := guard("kill -s KILL 0")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = filepath.Dir(log), append([]string{}, env...)
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if err := cmd.Start(); err != nil {
		release()
		return nil, err
	}
	p := &Process{cmd: cmd, log: log, release: release, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ExitCode reports the outcome.
		close(p.exited)
	}()
	return p, nil
}

// PID is the program's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed once the program has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitCode waits for the program to end. It is -1 after a fatal signal.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends sig to the program alone.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Kill ends the program and its children without warning. It may be repeated.
func (p *Process) Kill() {
	p.release()
	<-p.exited
}

// Await polls ready until it succeeds, the program ends or ctx does.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	name := filepath.Base(p.cmd.Path)
	for {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		err := ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-p.exited:
			return fmt.Errorf("%s ended with %s:\n%s", name, p.cmd.ProcessState, Tail(p.log, 30))
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready (%w): %w\n%s", name, ctx.Err(), err, Tail(p.log, 30))
		}
	}
}

// Tail returns the last n lines of a log file.
func Tail(log string, n int) string {
	data, err := os.ReadFile(log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
