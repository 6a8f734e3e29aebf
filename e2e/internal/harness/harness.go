package harness

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/e2e/internal/stack"
)

// Timeout bounds every wait. It is generous because only a failing test spends it.
const Timeout = 90 * time.Second

// Harness is one test's handle on the stack.
type Harness struct {
	Stack stack.Stack
	// Client is an uncached client with the administrator's rights.
	Client client.Client
	// Root is the top of the checkout, and Binary the credkeel under test.
	Root, Binary string

	t    testing.TB
	host *stack.Host
	// private is set when no other test uses the control plane.
	private bool
}

// New attaches a test to the stack that Main provided.
func New(t testing.TB) *Harness {
	t.Helper()
	h := &Harness{t: t, Binary: os.Getenv(binaryVariable)}
	var err error
	h.Stack, err = stack.Load(os.Getenv(stack.FileVariable))
	h.Must(err)
	h.host = h.newHost()
	h.Root = h.host.Tools.Root
	h.connect()
	return h
}

// For returns the same harness for a subtest.
func (h *Harness) For(t testing.TB) *Harness {
	sub := *h
	sub.t = t
	return &sub
}

func (h *Harness) newHost() *stack.Host {
	h.t.Helper()
	host, err := stack.NewHost()
	h.Must(err)
	h.t.Cleanup(host.Close)
	return host
}

func (h *Harness) connect() {
	h.t.Helper()
	var err error
	h.Client, err = h.Stack.Kubernetes.Client()
	h.Must(err)
}

// Context is never cancelled, so unlike the test's own it also serves cleanups.
func (h *Harness) Context() context.Context { return context.WithoutCancel(h.t.Context()) }

// Must fails the test on an error.
func (h *Harness) Must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Tool is the path of a pinned program, such as helm or promtool.
func (h *Harness) Tool(name string) string { return h.host.Tools.Bin(name) }

// Name is prefix with a random suffix, fit for Kubernetes and every backend.
func Name(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:8]) }

// Eventually retries check until it returns nil, and fails the test with its
// last error after Timeout.
func (h *Harness) Eventually(check func() error) {
	h.t.Helper()
	deadline := time.Now().Add(Timeout)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 300*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			h.t.Fatalf("still after %s: %v", Timeout, err)
		}
		time.Sleep(pause)
	}
}
