package harness

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/process"
)

// Operator is a `credkeel run` process. It is killed when its test ends, and its
// log is shown if that test failed. A report of the race detector fails the test.
type Operator struct {
	// Namespace is the operator's own.
	Namespace string
	// MetricsURL and ProbeURL are http://host:port, and change on a restart.
	MetricsURL, ProbeURL string

	h      *Harness
	launch launch
	log    string
	// earlierLog is the length of what was logged before the last start.
	earlierLog int
	process    *process.Process
}

// Operator starts an operator and waits until it is ready.
func (h *Harness) Operator(opts ...Option) *Operator {
	h.t.Helper()
	o := h.Launch(opts...)
	o.WaitReady()
	return o
}

// Launch starts an operator without waiting, as for one that should refuse to run.
func (h *Harness) Launch(opts ...Option) *Operator {
	h.t.Helper()
	dir, err := os.MkdirTemp(h.host.Dir, "operator-")
	h.Must(err)
	o := &Operator{h: h, log: filepath.Join(dir, "log"), launch: launch{binary: h.Binary, token: h.Stack.Kubernetes.Token}}
	o.start(opts)
	h.t.Cleanup(func() {
		o.Kill()
		o.reportRaces()
		if h.t.Failed() {
			h.t.Logf("end of the log of the operator in %s:\n%s", o.Namespace, process.Tail(o.log, 100))
		}
	})
	return o
}

// noMetadataServer keeps a GCP Backend without credentials on loopback, unless a test gives it a server.
const noMetadataServer = "GCE_METADATA_HOST=127.0.0.1:1"

func (o *Operator) start(opts []Option) {
	h, l := o.h, &o.launch
	h.t.Helper()
	Options(opts...)(l)
	if l.namespace == "" {
		l.namespace = h.Namespace()
	}
	ports, err := process.FreePorts(h.Context(), 2)
	h.Must(err)
	o.Namespace, o.MetricsURL, o.ProbeURL = l.namespace, "http://"+ports[0].Addr(), "http://"+ports[1].Addr()

	dir := filepath.Dir(o.log)
	cluster, kubeconfig := h.Stack.Kubernetes, filepath.Join(dir, "kubeconfig")
	if l.proxy != nil {
		cluster.URL, cluster.CAPEM = l.proxy.URL, string(l.proxy.ca.CertPEM)
	}
	h.Must(cluster.WriteKubeconfig(kubeconfig, l.token))

	args := l.args
	if args == nil {
		args = []string{"run", "--namespace=" + l.namespace}
	}
	flags := lastOfEach(slices.Concat(
		[]string{"--kubeconfig=" + kubeconfig},
		l.flags,
		// These win over a chart's rendered arguments, which name every interface.
		[]string{"--metrics-bind-address=" + ports[0].Addr(), "--health-probe-bind-address=" + ports[1].Addr()},
	))
	scoped := slices.ContainsFunc(slices.Concat(args, flags), func(flag string) bool { return strings.HasPrefix(strings.TrimLeft(flag, "-"), "watch-namespaces") })
	if !scoped && !h.private {
		h.t.Fatal("a cluster-wide operator would take over other tests' objects: add Watch, or use a PrivateCluster")
	}
	env := append([]string{"HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + h.Stack.AWS.URL, noMetadataServer}, l.env...)
	if coverage := os.Getenv("GOCOVERDIR"); coverage != "" {
		env = append(env, "GOCOVERDIR="+coverage)
	}
	o.process, err = process.Start(o.log, env, slices.Concat([]string{l.binary}, args, flags)...)
	h.Must(err)
}

// lastOfEach drops a --name=value that a later one overrides, since a repeated
// list flag would add up instead.
func lastOfEach(flags []string) []string {
	var kept []string
	for i, flag := range flags {
		name, _, _ := strings.Cut(flag, "=")
		if !slices.ContainsFunc(flags[i+1:], func(later string) bool { return strings.HasPrefix(later, name+"=") }) {
			kept = append(kept, flag)
		}
	}
	return kept
}

// WaitReady waits for the readiness probe.
func (o *Operator) WaitReady() {
	o.h.t.Helper()
	ctx, cancel := context.WithTimeout(o.h.Context(), Timeout)
	defer cancel()
	o.h.Must(o.process.Await(ctx, func(context.Context) error { return o.Probe("/readyz") }))
}

// Probe asks /healthz or /readyz.
func (o *Operator) Probe(path string) error {
	_, err := o.get(o.ProbeURL + path)
	return err
}

// PID is the process id.
func (o *Operator) PID() int { return o.process.PID() }

// Kill ends the process without warning. Any goroutine may call it, such as a
// proxy's hook.
func (o *Operator) Kill() { o.process.Kill() }

// Stop sends SIGTERM and requires a clean exit.
func (o *Operator) Stop() {
	o.h.t.Helper()
	o.h.Must(o.process.Signal(syscall.SIGTERM))
	if code := o.Wait(); code != 0 {
		o.h.t.Fatalf("the operator exited with %d after SIGTERM, want 0", code)
	}
}

// Wait waits for the process to end and returns its exit code.
func (o *Operator) Wait() int {
	o.h.t.Helper()
	select {
	case <-o.process.Exited():
	case <-time.After(Timeout):
		o.h.t.Fatalf("the operator is still running after %s", Timeout)
	}
	return o.process.ExitCode()
}

// Restart kills the process if it still runs, starts it as before but for opts,
// and waits until it is ready. The log carries on.
func (o *Operator) Restart(opts ...Option) {
	o.h.t.Helper()
	o.Relaunch(opts...)
	o.WaitReady()
}

// Relaunch is Restart without the wait, for a process that may be killed at once.
func (o *Operator) Relaunch(opts ...Option) {
	o.h.t.Helper()
	o.Kill()
	o.earlierLog = len(o.Log())
	o.start(opts)
}

// Running reports whether the process has not ended.
func (o *Operator) Running() bool {
	select {
	case <-o.process.Exited():
		return false
	default:
		return true
	}
}

// Log is everything the operator has printed.
func (o *Operator) Log() string {
	o.h.t.Helper()
	data, err := os.ReadFile(o.log)
	o.h.Must(err)
	return string(data)
}

// Logged returns nil if one line of the log holds all of parts.
func (o *Operator) Logged(parts ...string) error {
	o.h.t.Helper()
	for line := range strings.Lines(o.Log()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			return nil
		}
	}
	return fmt.Errorf("no line of the log holds %q", parts)
}

func (o *Operator) get(url string) (string, error) {
	ctx, cancel := context.WithTimeout(o.h.Context(), Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, resp.Status, body)
	}
	return string(body), err
}
