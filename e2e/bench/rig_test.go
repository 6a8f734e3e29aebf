// Package bench measures the built binary on the local servers. docs/performance.md has the
// method and the figures. Nothing here runs under `make test`.
package bench

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	backendDelay     = 10 * time.Millisecond
	unrelatedSecrets = 3000
	workers          = 16
	patience         = 15 * time.Minute
)

// The unrelated Secrets and the floor are the same for every benchmark of a run.
var (
	prepare sync.Once
	crowd   string
	floor   time.Duration
)

// rig is a fresh namespace, with a slow proxy before each backend.
type rig struct {
	*harness.Harness
	b                  *testing.B
	namespace          string
	vault, broker, aws *harness.Proxy
	operator           *harness.Operator
}

func newRig(b *testing.B) *rig {
	h := harness.New(b)
	slow := func(url string) *harness.Proxy {
		proxy := h.Proxy(url)
		proxy.After(func(harness.Request) { time.Sleep(backendDelay) })
		return proxy
	}
	r := &rig{Harness: h, b: b, namespace: h.Namespace(), vault: slow(h.Stack.Vault.URL), broker: slow(h.Stack.RabbitMQ.URL), aws: slow(h.Stack.AWS.URL)}
	prepare.Do(func() {
		crowd = r.crowdedNamespace(unrelatedSecrets)
		floor = r.measureFloor()
	})
	b.ReportMetric(0, "ns/op")
	return r
}

// each does n things with the same number of workers as the operator has.
func (r *rig) each(n int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	r.Must(group.Wait())
}

func (r *rig) crowdedNamespace(secrets int) string {
	namespace, content := r.Namespace(), map[string][]byte{"value": bytes.Repeat([]byte("x"), 4<<10)}
	r.each(secrets, func(i int) error {
		return r.Client.Create(r.Context(), &corev1.Secret{ObjectMeta: harness.Meta(namespace, fmt.Sprint("unrelated-", i)), Data: content})
	})
	return namespace
}

// measureFloor times a plain client that creates 1,000 Secrets and patches 1,000 objects.
func (r *rig) measureFloor() time.Duration {
	const n = 1000
	namespace := r.Namespace()
	r.each(n, func(i int) error { return r.Client.Create(r.Context(), definition(namespace, i)) })
	started := time.Now()
	r.each(n, func(i int) error {
		object := definition(namespace, i)
		if err := r.Client.Create(r.Context(), &corev1.Secret{ObjectMeta: object.ObjectMeta, StringData: map[string]string{"a": "b"}}); err != nil {
			return err
		}
		patch := client.MergeFrom(object.DeepCopy())
		object.Annotations = map[string]string{"example.com/touched": "true"}
		return r.Client.Patch(r.Context(), object, patch)
	})
	return time.Since(started)
}

// converge starts the operator, and returns how long it took to make every object Ready.
func (r *rig) converge(loads []load, options ...harness.Option) time.Duration {
	var waits []func()
	for _, l := range loads {
		waits = append(waits, r.watchReady(l))
	}
	started := time.Now()
	r.operator = r.Launch(harness.Watch(r.namespace, crowd),
		r.WithVault(r.vault.URL), r.WithRabbitMQ(r.broker.URL), r.WithAWS(r.aws.URL), harness.Options(options...))
	for _, wait := range waits {
		wait()
	}
	return time.Since(started)
}

// memory returns one of the kernel's figures for the operator, in MiB.
func (r *rig) memory(figure string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.operator.PID()))
	r.Must(err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(figure + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	r.Must(err)
	return kib / 1024
}

// reportMemory gives the peak of resident memory, and how much of it is the binary's own pages.
func (r *rig) reportMemory() {
	r.b.ReportMetric(r.memory("VmHWM"), "MiB")
	r.b.ReportMetric(r.memory("RssFile"), "MiB-binary")
}

func (r *rig) backendCalls(match ...harness.Match) int {
	return r.vault.Count(match...) + r.broker.Count(match...) + r.aws.Count(match...)
}

// apiWrites counts the operator's writes to the API server, once its events have gone out too.
func (r *rig) apiWrites() float64 {
	for previous := -1.0; ; time.Sleep(500 * time.Millisecond) {
		writes := 0.0
		for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
			count, _ := r.operator.Metric("rest_client_requests_total", "method="+method)
			writes += count
		}
		if writes == previous {
			return writes
		}
		previous = writes
	}
}
