package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func BenchmarkConverge(b *testing.B) {
	convergeEach(b, 1)
	// These show what the operator's requests cost without the operator.
	for _, k := range definitionsAndUsers() {
		b.Run(k.name+"sByPlainClient", func(b *testing.B) {
			recorded, s := newSite(b, k).record(), newSite(b, k)
			s.againstFloor(s.replay(recorded, 1000))
		})
	}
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
	n := sized(250)
	took := r.converge([]load{r.definitions(4 * n), r.users(4 * n), r.groups(n)})
	b.ReportMetric(took.Seconds(), "s")
	r.apiWrites() // The peak is to include the last events, and scrapes of the metrics.
	r.reportMemory()

	restart := func(options ...harness.Option) float64 {
		r.operator.Restart(options...)
		r.waitForReconciles(float64(9 * n))
		return r.memory("VmHWM")
	}
	before := r.backendCalls(harness.Writes)
	plain := restart()
	b.ReportMetric(r.apiWrites()+float64(r.backendCalls(harness.Writes)-before), "writes-after-restart")
	crowded := restart(harness.Watch(r.namespace, crowd, r.crowdedNamespace(sized(10_000))))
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
	const users = 10_000
	r := newRig(b)
	r.converge([]load{r.users(users)})
	r.operator.Restart(harness.Flags("--refresh-interval=10s"))
	r.waitForReconciles(users)

	cpu, reconciles := r.cpu(), r.reconciles()
	r.timeEdits(r.namespace, 300, 100*time.Millisecond)
	b.ReportMetric(1000*(r.cpu()-cpu)/(r.reconciles()-reconciles), "ms-cpu/check")
}

// timeEdits reports the time from the API write to the broker's answer, for edits of a namespace's first Users.
func (r *rig) timeEdits(namespace string, edits int, between time.Duration) {
	arrived := make(chan string, edits)
	r.broker.After(func(request harness.Request) { arrived <- request.Path }, harness.Writes)
	var latencies []time.Duration
	for i := range edits {
		edited := user(namespace, i)
		var started time.Time
		r.Update(edited, func() { edited.Spec.Tags, started = []string{"monitoring"}, time.Now() })
		for !strings.HasSuffix(<-arrived, edited.Name) {
			continue
		}
		latencies = append(latencies, time.Since(started))
		time.Sleep(between) // Spreads the edits over several rounds of checks.
	}
	slices.Sort(latencies)
	r.b.ReportMetric(float64(latencies[edits/2].Milliseconds()), "ms-p50")
	r.b.ReportMetric(float64(latencies[edits*99/100-1].Milliseconds()), "ms-p99")
}

// BenchmarkLargestGroup uses the strict server, because moto returns all members in one page.
func BenchmarkLargestGroup(b *testing.B) {
	r := newRig(b)
	account := r.strictIAM()
	group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(r.namespace, "everyone")}
	for i := range 5000 {
		group.Spec.Users = append(group.Spec.Users, fmt.Sprint("member-", i))
	}
	account.AddUsers(group.Spec.Users...)
	r.Create(group)
	took := r.converge([]load{{&iamv1alpha1.GroupList{}, r.namespace, 1}}, r.WithAWS(account.URL))
	if found, _ := account.Group(r.namespace + ".everyone"); len(found.Members) != len(group.Spec.Users) {
		b.Fatalf("the group is Ready with %d members", len(found.Members))
	}
	b.ReportMetric(took.Seconds(), "s")
	r.reportMemory()
}
