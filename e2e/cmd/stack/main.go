// Command stack starts the local servers. Given a command, it runs that with
// CREDKEEL_STACK and KUBECONFIG set and then stops them; otherwise it stays up
// until interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/credkeel/credkeel/e2e/internal/stack"
)

func main() {
	file := flag.String("file", "", "where to write the servers' addresses and credentials (default: a temporary file)")
	title := flag.String("title", "", "a line to print before the command runs")
	flag.Parse()
	log.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *file, *title, flag.Args())
	stop()
	if exit, ok := errors.AsType[commandFailed](err); ok {
		os.Exit(int(exit))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "stack:", err)
		os.Exit(1)
	}
}

// commandFailed is the exit code of a command that has said what went wrong.
type commandFailed int

func (c commandFailed) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func run(ctx context.Context, file, title string, command []string) error {
	host, err := stack.NewHost()
	if err != nil {
		return err
	}
	defer host.Close()
	servers, err := host.Start(ctx, os.Stderr)
	if err != nil {
		return err
	}
	if file == "" {
		file = filepath.Join(host.Dir, "stack.json")
	}
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	if err := servers.Save(file); err != nil {
		return err
	}
	defer os.Remove(file)

	if len(command) == 0 {
		exports := strings.TrimSuffix(file, ".json") + ".env"
		if err := servers.SaveExports(exports); err != nil {
			return err
		}
		defer os.Remove(exports)
		fmt.Printf("\nFor tests:\n    export %s=%q\nFor kubectl, vault and the tutorial:\n    . %q\n\nLogs are under %s. Ctrl-C stops everything.\n",
			stack.FileVariable, file, exports, host.Dir)
		<-ctx.Done()
		return nil
	}
	if title != "" {
		fmt.Fprintln(os.Stderr, "==>", title)
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), stack.FileVariable+"="+file, "KUBECONFIG="+servers.Kubernetes.Kubeconfig)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return commandFailed(max(exit.ExitCode(), 1))
	}
	return err
}
