package bench

import (
	"context"
	"slices"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// newMixedRig has ten namespaces on a control plane of its own, which takes the load with it when
// it ends. The option gives an operator those namespaces and its backends.
func newMixedRig(b *testing.B) (r *rig, namespaces []string, option harness.Option) {
	r = newRigOn(b, harness.New(b).PrivateCluster("*"))
	for range 10 {
		namespaces = append(namespaces, r.Namespace())
	}
	return r, namespaces, harness.Options(harness.Watch(namespaces...), harness.InNamespace(r.namespace), r.WithAWS(r.strictIAM().URL))
}

// BenchmarkMixed compares 50,000 objects of three kinds with 1,000, and times edits among them. As
// with a floor, the time of the 1,000 is the mean of a run before and one after.
func BenchmarkMixed(b *testing.B) {
	const few = 1000
	n := sized(50_000)
	var eachOfFew, eachOfMany, fewMiB, manyMiB float64
	runFew := func(b *testing.B) {
		r, namespaces, option := newMixedRig(b)
		each := r.converge(r.mixed(namespaces, few), option).Seconds() / few
		b.ReportMetric(each*1000, "ms/object")
		r.apiWrites()
		eachOfFew, fewMiB = eachOfFew+each/2, r.memory("VmHWM")
		r.reportMemory()
	}
	b.Run("FewBefore", runFew)
	b.Run("Many", func(b *testing.B) {
		r, namespaces, option := newMixedRig(b)
		loads := r.mixed(namespaces, n)
		took := r.untilReady(loads, func() {
			r.operator = r.launch(option)
			b.Cleanup(r.scrape())
		})
		eachOfMany = took.Seconds() / float64(n)
		b.ReportMetric(took.Seconds(), "s")
		b.ReportMetric(eachOfMany*1000, "ms/object")
		b.ReportMetric(r.cpu(), "s-cpu")
		b.ReportMetric(r.reconciles()/float64(n), "reconciles/object")

		// 300 edits then take over a minute, and so meet every drift check and listing.
		r.timed(func() { r.timeEdits(namespaces[0], min(300, loads[1].n), 200*time.Millisecond) })
		manyMiB = r.memory("VmHWM")
		r.reportMemory()
	})
	b.Run("FewAfter", func(b *testing.B) {
		if eachOfFew == 0 || eachOfMany == 0 {
			b.Fatal("the comparison needs FewBefore and Many")
		}
		runFew(b)
		b.ReportMetric(eachOfMany/eachOfFew, "times-few")
		b.ReportMetric(1024*(manyMiB-fewMiB)/float64(n-few), "KiB/object")
	})
}

// scrape fetches the metrics as often as Prometheus would, until stop is called.
func (r *rig) scrape() (stop func()) {
	ctx, stop := context.WithCancel(r.Context())
	go wait.UntilWithContext(ctx, func(context.Context) {
		_, _ = r.operator.TryMetrics() // The first comes before the operator listens.
		// The proxies' records of a long run would take gigabytes.
		r.vault.Reset()
		r.broker.Reset()
	}, 30*time.Second)
	return stop
}

// BenchmarkTakeover kills the leader of 10,000 objects, whose standby has seen them all become Ready.
// One object of each kind is edited while nobody leads, and one as soon as the standby does.
func BenchmarkTakeover(b *testing.B) {
	r, namespaces, option := newMixedRig(b)
	option = harness.Options(option, harness.Flags("--leader-elect=true"))
	loads := r.mixed(namespaces, sized(10_000))
	allReady, leader := r.watchReady(loads...), r.launch(option)
	lease := &coordinationv1.Lease{ObjectMeta: harness.Meta(r.namespace, "credkeel")}
	r.Eventually(func() error { return r.Get(lease) })
	r.operator = r.launch(option)
	allReady()
	r.operator.WaitReady()

	leader.Kill()
	killed, holder := time.Now(), *lease.Spec.HolderIdentity
	waiting := r.editEachKind(namespaces[0])
	r.poll(func() bool {
		r.Must(r.Get(lease))
		return *lease.Spec.HolderIdentity != holder
	})
	gained := lease.Spec.AcquireTime.Time
	fresh := r.editEachKind(namespaces[1])
	b.ReportMetric(gained.Sub(killed).Seconds(), "s-without-leader")

	unserved := slices.Concat(waiting, fresh)
	edits := len(unserved)
	var first time.Duration
	r.poll(func() bool {
		unserved = slices.DeleteFunc(unserved, func(object corev1alpha1.Object) bool {
			r.Must(r.Get(object))
			return isReady(object)
		})
		if first == 0 && len(unserved) < edits {
			first = time.Since(gained)
		}
		return len(unserved) == 0
	})
	b.ReportMetric(float64(first.Milliseconds()), "ms-first-edit")
	b.ReportMetric(float64(time.Since(gained).Milliseconds()), "ms-last-edit")
	r.reportMemory()
}

// editEachKind makes edits that each need a write to a backend or a Secret.
func (r *rig) editEachKind(namespace string) []corev1alpha1.Object {
	d, u, g := definition(namespace, 0), user(namespace, 0), group(namespace, 0)
	r.Update(d, func() { delete(d.Spec.KeysMap, "e") })
	r.Update(u, func() { u.Spec.Tags = []string{"monitoring"} })
	r.Update(g, func() { g.Spec.InlinePolicies["again"] = g.Spec.InlinePolicies["list"] })
	return []corev1alpha1.Object{d, u, g}
}

// poll looks more often than Eventually, whose pauses would count in a time.
func (r *rig) poll(done func() bool) {
	r.Must(wait.PollUntilContextTimeout(r.Context(), 20*time.Millisecond, harness.Timeout, true, func(context.Context) (bool, error) { return done(), nil }))
}
