// Package bench measures the built binary on the local servers. docs/reference/performance.md has the
// method and the figures. Nothing here runs under `make test`.
package bench

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/process"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	backendDelay     = 10 * time.Millisecond
	unrelatedSecrets = 3000
	workers          = 16
	patience         = 45 * time.Minute
)

var (
	size     = flag.Float64("size", 1, "multiplies the loads of Together, Kinds, Namespaces, Mixed and Takeover")
	profiles = flag.String("profiles", "", "a directory for the operator's processor, heap and goroutine profiles, which cost it time and memory")
)

func sized(n int) int { return int(float64(n) * *size) }

// crowd is the namespace of the unrelated Secrets, which all benchmarks of a run share.
var crowd string

// rig is a fresh namespace, with a slow proxy before each backend.
type rig struct {
	*harness.Harness
	b                  *testing.B
	namespace          string
	vault, broker, aws *harness.Proxy
	operator           *harness.Operator
	// pprof is the address of the profiles of the operator that was launched last.
	pprof string
}

func newRig(b *testing.B) *rig {
	r := newRigOn(b, harness.New(b))
	if crowd == "" {
		crowd = r.crowdedNamespace(sized(unrelatedSecrets))
	}
	return r
}

// newRigOn uses a broker of its own, since the operator lists whatever earlier benchmarks left on one.
func newRigOn(b *testing.B, h *harness.Harness) *rig {
	h = h.PrivateBroker()
	r := &rig{Harness: h, b: b, namespace: h.Namespace()}
	r.vault, r.broker, r.aws = slowProxy(h, h.Stack.Vault.URL), slowProxy(h, h.Stack.RabbitMQ.URL), slowProxy(h, h.Stack.AWS.URL)
	r.unpack()
	b.ReportMetric(0, "ns/op")
	return r
}

func slowProxy(h *harness.Harness, url string) *harness.Proxy {
	proxy := h.Proxy(url)
	proxy.After(func(harness.Request) { time.Sleep(backendDelay) })
	return proxy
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

// unpack gives the operator a copy of the binary that was written as a container runtime writes
// it, 32 KiB at a time. Linux caches a file in pieces as large as the writes were and maps whole
// pieces, so the same binary written in one go would count up to 25 MiB more as resident.
func (r *rig) unpack() {
	content, err := os.ReadFile(r.Binary)
	r.Must(err)
	r.Binary = filepath.Join(r.b.TempDir(), "credkeel")
	file, err := os.OpenFile(r.Binary, os.O_CREATE|os.O_WRONLY, 0o755)
	r.Must(err)
	for piece := range slices.Chunk(content, 32<<10) {
		_, err := file.Write(piece)
		r.Must(err)
	}
	r.Must(file.Close())
}

// converge starts the operator, and returns how long it took to make every object Ready.
func (r *rig) converge(loads []load, options ...harness.Option) time.Duration {
	return r.untilReady(loads, func() { r.operator = r.launch(options...) })
}

// untilReady returns the time from the call of start until every object is Ready.
func (r *rig) untilReady(loads []load, start func()) time.Duration {
	wait := r.watchReady(loads...)
	return r.timed(func() {
		if start(); r.pprof != "" {
			r.operator.WaitReady()
			r.saveProfile("profile", "seconds=5")
		}
		wait()
	})
}

func (r *rig) launch(options ...harness.Option) *harness.Operator {
	return r.Launch(harness.Watch(r.namespace, crowd), r.profiled(),
		r.WithVault(r.vault.URL), r.WithRabbitMQ(r.broker.URL), r.WithAWS(r.aws.URL), harness.Options(options...))
}

// strictIAM starts a slow IAM that, unlike moto, pages its answers and stays quick with thousands of groups.
func (r *rig) strictIAM() *strictiam.Server {
	account := strictiam.Start(r.b)
	account.GroupQuota(math.MaxInt)
	account.Before(func(strictiam.Call) *strictiam.Fault {
		time.Sleep(backendDelay)
		return nil
	})
	return account
}

func (r *rig) profiled() harness.Option {
	if *profiles == "" {
		return harness.Options()
	}
	ports, err := process.FreePorts(r.Context(), 1)
	r.Must(err)
	r.pprof = ports[0].Addr()
	return harness.Options(harness.Flags("--pprof-bind-address="+r.pprof), harness.Env("GODEBUG=memprofilerate=16384"))
}

func (r *rig) saveProfile(name, query string) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, "http://"+r.pprof+"/debug/pprof/"+name+"?"+query, nil)
	r.Must(err)
	reply, err := http.DefaultClient.Do(request)
	r.Must(err)
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	r.Must(err)
	r.Must(os.WriteFile(filepath.Join(*profiles, strings.ReplaceAll(r.b.Name(), "/", "-")+"."+name), content, 0o644))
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
	if r.pprof != "" {
		r.saveProfile("heap", "gc=1")
		r.saveProfile("goroutine", "")
	}
}

func (r *rig) metric(name string, labels ...string) float64 {
	sum, _ := r.operator.Metric(name, labels...)
	return sum
}

// cpu is the operator's processor time so far, in seconds.
func (r *rig) cpu() float64 { return r.metric("process_cpu_seconds_total") }

func (r *rig) reconciles() float64 { return r.metric("credkeel_reconcile_duration_seconds_count") }

func (r *rig) backendCalls(match ...harness.Match) int {
	return r.vault.Count(match...) + r.broker.Count(match...) + r.aws.Count(match...)
}

// apiWrites counts the operator's writes to the API server, once its events have gone out too.
func (r *rig) apiWrites() float64 {
	requests := func(method string) float64 { return r.metric("rest_client_requests_total", "method="+method) }
	// Scrapes in quick succession would keep the operator busy, and its events waiting.
	for previous := -1.0; ; time.Sleep(3 * time.Second) {
		created := requests("POST")
		if created == previous {
			return created + requests("PUT") + requests("PATCH") + requests("DELETE")
		}
		previous = created
	}
}
