// Package harness drives the credkeel binary against real servers.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		t.Parallel()
//		h := harness.New(t)
//		ns := h.Namespace()
//		h.Operator(harness.Controllers("user"), harness.Watch(ns), h.WithRabbitMQ())
//		user := &brokerv1alpha1.User{ObjectMeta: harness.Meta(ns, "orders")}
//		h.Create(user)
//		h.WaitReady(user)
//	}
//
// Methods that return no error fail the test instead.
package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/credkeel/credkeel/e2e/internal/stack"
)

// binaryVariable names the environment variable that holds the binary's path.
const binaryVariable = "CREDKEEL_BIN"

// Main runs a package's tests against the stack in $CREDKEEL_STACK and the
// binary in $CREDKEEL_BIN. It starts or builds whichever is not given.
func Main(m *testing.M) {
	log.SetLogger(logr.Discard())
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "harness:", err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	host, err := stack.NewHost()
	if err != nil {
		return 0, err
	}
	defer host.Close()
	if os.Getenv(binaryVariable) == "" {
		if err := build(host); err != nil {
			return 0, err
		}
	}
	if os.Getenv(stack.FileVariable) == "" {
		if err := start(host); err != nil {
			return 0, err
		}
	}
	return m.Run(), nil
}

func build(host *stack.Host) error {
	binary := filepath.Join(host.Dir, "credkeel")
	cmd := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-o", binary, "./cmd/credkeel")
	cmd.Dir, cmd.Env = host.Tools.Root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building credkeel: %w\n%s", err, out)
	}
	return os.Setenv(binaryVariable, binary)
}

func start(host *stack.Host) error {
	servers, err := host.Start(context.Background(), os.Stderr)
	if err != nil {
		return err
	}
	file := filepath.Join(host.Dir, "stack.json")
	if err := servers.Save(file); err != nil {
		return err
	}
	return os.Setenv(stack.FileVariable, file)
}
