package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func BenchmarkConverge(b *testing.B) {
	convergeEach(b, 1)
	b.Run("UsersByPlainClient", usersByPlainClient)
}

func convergeEach(b *testing.B, scale int) {
	for _, work := range []struct {
		name   string
		create func(*rig, int) load
		n      int
	}{
		{"SecretDefinitions", (*rig).definitions, 1000 * scale},
		{"Users", (*rig).users, 1000 * scale},
		{"Groups", (*rig).groups, 250 * scale},
	} {
		b.Run(work.name, func(b *testing.B) {
			r := newRig(b)
			loads := []load{work.create(r, work.n)}
			r.againstFloor(func() time.Duration {
				took := r.converge(loads)
				b.ReportMetric(r.cpu(), "s-cpu")
				b.ReportMetric(float64(r.backendCalls())/float64(work.n), "calls/object")
				b.ReportMetric(r.apiWrites()/float64(work.n), "writes/object")
				r.reportMemory()
				r.operator.Stop()
				return took
			})
		})
	}
}

// BenchmarkTogether runs the three loads in one process, and then restarts it on them, without
// and with 10,000 more unrelated Secrets.
func BenchmarkTogether(b *testing.B) {
	r := newRig(b)
	const objects = 2250
	took := r.converge([]load{r.definitions(1000), r.users(1000), r.groups(250)})
	b.ReportMetric(took.Seconds(), "s")
	r.apiWrites() // The peak is to include the last events, and scrapes of the metrics.
	r.reportMemory()

	restart := func(options ...harness.Option) float64 {
		r.operator.Restart(options...)
		r.waitForReconciles(objects)
		return r.memory("VmHWM")
	}
	before := r.backendCalls(harness.Writes)
	plain := restart()
	b.ReportMetric(r.apiWrites()+float64(r.backendCalls(harness.Writes)-before), "writes-after-restart")
	crowded := restart(harness.Watch(r.namespace, crowd, r.crowdedNamespace(10_000)))
	b.ReportMetric(crowded-plain, "MiB-per-10k-Secrets")
}

func (r *rig) waitForReconciles(n float64) {
	r.Eventually(func() error {
		if done := r.reconciles(); done < n {
			return fmt.Errorf("%.0f of %.0f reconciles", done, n)
		}
		time.Sleep(time.Second)
		return nil
	})
}

// BenchmarkTenfold comes late, as what it leaves in the cluster slows the API server.
func BenchmarkTenfold(b *testing.B) { convergeEach(b, 10) }

// BenchmarkEditLatency times edits of Users, from the API write to the broker's answer, while
// 10,000 of them are drift-checked every ten seconds.
func BenchmarkEditLatency(b *testing.B) {
	const users, edits = 10_000, 300
	r := newRig(b)
	r.converge([]load{r.users(users)})
	r.operator.Restart(harness.Flags("--refresh-interval=10s"))
	r.waitForReconciles(users)

	arrived := make(chan string, edits)
	r.broker.After(func(request harness.Request) { arrived <- request.Path }, harness.Writes)
	cpu, reconciles := r.cpu(), r.reconciles()
	var latencies []time.Duration
	for i := range edits {
		edited := user(r.namespace, i)
		var started time.Time
		r.Update(edited, func() { edited.Spec.Tags, started = []string{"monitoring"}, time.Now() })
		for !strings.HasSuffix(<-arrived, edited.Name) {
			continue
		}
		latencies = append(latencies, time.Since(started))
		time.Sleep(100 * time.Millisecond) // Spreads the edits over several rounds of checks.
	}
	b.ReportMetric(1000*(r.cpu()-cpu)/(r.reconciles()-reconciles), "ms-cpu/check")
	slices.Sort(latencies)
	b.ReportMetric(float64(latencies[edits/2].Milliseconds()), "ms-p50")
	b.ReportMetric(float64(latencies[edits*99/100-1].Milliseconds()), "ms-p99")
}

// BenchmarkLargestGroup uses the strict server, because moto returns all members in one page.
func BenchmarkLargestGroup(b *testing.B) {
	r, account := newRig(b), strictiam.Start(b)
	account.Before(func(strictiam.Call) *strictiam.Fault {
		time.Sleep(backendDelay)
		return nil
	})
	group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(r.namespace, "everyone")}
	for i := range 5000 {
		group.Spec.Users = append(group.Spec.Users, fmt.Sprint("member-", i))
	}
	account.AddUsers(group.Spec.Users...)
	r.Create(group)
	took := r.converge([]load{{&iamv1alpha1.GroupList{}, 1}}, r.WithAWS(account.URL))
	if found, _ := account.Group(r.namespace + ".everyone"); len(found.Members) != len(group.Spec.Users) {
		b.Fatalf("the group is Ready with %d members", len(found.Members))
	}
	b.ReportMetric(took.Seconds(), "s")
	r.reportMemory()
}
