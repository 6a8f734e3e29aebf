package process_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/process"
)

// fifoVariable makes the test binary act as a parent that is about to be killed.
const fifoVariable = "PROCESS_TEST_FIFO"

func TestMain(m *testing.M) {
	if fifo := os.Getenv(fifoVariable); fifo != "" {
		fmt.Fprintln(os.Stderr, parent(fifo))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// parent starts a program with a child of its own. Both hold fifo open for as
// long as they live.
func parent(fifo string) error {
	dir, _, err := process.TempDir()
	if err != nil {
		return err
	}
	script := `exec >"$0"; sleep 600 & echo "$1"; wait`
	p, err := process.Start(filepath.Join(dir, "log"), os.Environ(), "/bin/sh", "-c", script, fifo, dir)
	if err != nil {
		return err
	}
	return fmt.Errorf("the program ended by itself with %d", p.ExitCode())
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), fifoVariable+"="+path), os.Stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	fifo, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer fifo.Close()
	dir, err := bufio.NewReader(fifo).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}

	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()

	deadline := time.Now().Add(time.Minute)
	_ = fifo.SetReadDeadline(deadline) // Without support for it, the test's timeout serves.
	if _, err := io.ReadAll(fifo); err != nil {
		t.Errorf("the program or its child is still running: %v", err)
	}
	for now := range time.Tick(10 * time.Millisecond) {
		if _, err := os.Stat(strings.TrimSpace(dir)); errors.Is(err, fs.ErrNotExist) {
			break
		}
		if now.After(deadline) {
			t.Fatalf("the directory is still there: %s", dir)
		}
	}
}

func TestAwaitShowsWhyAProgramEnded(t *testing.T) {
	p, err := process.Start(filepath.Join(t.TempDir(), "log"), nil, "/bin/sh", "-c", "echo port is taken; exit 3")
	if err != nil {
		t.Fatal(err)
	}
	defer p.Kill()
	err = p.Await(t.Context(), func(context.Context) error { return errors.New("refused") })
	for _, want := range []string{"exit status 3", "port is taken"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error %q lacks %q", err, want)
		}
	}
}
