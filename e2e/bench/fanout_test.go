package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// BenchmarkFanout keeps a Secret of 64 KiB in 1,000 namespaces, cluster-wide.
func BenchmarkFanout(b *testing.B) {
	const namespaces, size = 1000, 64 << 10
	h := harness.New(b).PrivateCluster("backends", "secretdefinitions", "secretfanouts")
	r := &rig{Harness: h, b: b, namespace: h.Namespace(), vault: h.Proxy(h.Stack.Vault.URL)}
	r.unpack()
	b.ReportMetric(0, "ns/op")
	team := func(i int) *corev1.Namespace {
		return &corev1.Namespace{ObjectMeta: harness.Meta("", fmt.Sprint("team-", i))}
	}
	r.each(namespaces, func(i int) error { return r.Client.Create(r.Context(), team(i)) })

	path := r.PutKV(harness.Name("bundle"), map[string]any{"ca.crt": strings.Repeat("x", size)})
	fanout := &secretsv1alpha1.SecretFanout{ObjectMeta: harness.Meta(r.namespace, "ca")}
	fanout.Spec.Namespaces = []string{"team-*"}
	fanout.Spec.Secret.DataFrom = []secretsv1alpha1.DataSource{{Source: secretsv1alpha1.Source{Path: path}}}
	r.Create(fanout)

	wait, started := r.watchReady(load{&secretsv1alpha1.SecretFanoutList{}, r.namespace, 1}), time.Now()
	r.operator = r.Launch(harness.Controllers("secretdefinition"), harness.InNamespace(r.namespace), r.WithVault(r.vault.URL), harness.Flags("--refresh-interval=10s"))
	wait()
	b.ReportMetric(time.Since(started).Seconds(), "s")

	reads := func() int { return r.vault.Count(harness.Path("/v1/" + path)) }
	awaitReads := func(n int) {
		want := reads() + n
		r.Eventually(func() error {
			if reads() < want {
				return fmt.Errorf("%d of %d reads of the store", reads(), want)
			}
			return nil
		})
	}
	requests := func() float64 { return r.metric("rest_client_requests_total") }
	const refreshes = 3
	awaitReads(1)
	writes := r.apiWrites()
	awaitReads(1)
	before, cpu := requests(), r.cpu()
	awaitReads(refreshes)
	b.ReportMetric((requests()-before)/refreshes, "requests/refresh")
	b.ReportMetric(1000*(r.cpu()-cpu)/refreshes, "ms-cpu/refresh")
	b.ReportMetric(r.apiWrites()-writes, "idle-writes")

	before, started = requests(), time.Now()
	r.Create(team(namespaces))
	fresh := &corev1.Secret{ObjectMeta: harness.Meta(team(namespaces).Name, fanout.Name)}
	r.Eventually(func() error { return r.Get(fresh) })
	b.ReportMetric(float64(time.Since(started).Milliseconds()), "ms-new-namespace")
	r.apiWrites() // The count is to include status and the event.
	b.ReportMetric(requests()-before, "requests/new-namespace")
	r.reportMemory()
}
