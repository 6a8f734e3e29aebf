package faults

import (
	"strings"
	"sync"
	"sync/atomic"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// lifecycle returns the steps that take a new object of each of the sorts from creation to deletion.
func (w *world) lifecycle(of ...sort) []func() {
	var objects []corev1alpha1.Object
	each := func(change func(corev1alpha1.Object)) func() {
		return func() {
			for _, object := range objects {
				change(object)
			}
		}
	}
	create := func() {
		newest := w.tenants[len(w.tenants)-1] // It outlasts the round.
		for _, s := range of {
			objects = append(objects, w.create(s, newest))
		}
	}
	return []func(){create, each(w.rename), each(w.rotate), each(w.remove)}
}

// killWhen kills the operator once a chosen write is carried out, before it hears so. Calls
// of chosen do not overlap.
func (w *world) killWhen(chosen func(harness.Request) bool) (undo func()) {
	// Once undo returns no kill is under way, and none follows from a write that is.
	var mu sync.Mutex
	armed := true
	var undos []func()
	for _, proxy := range []*harness.Proxy{w.toAPI, w.toBroker, w.toVault, w.toIAM} {
		undos = append(undos, proxy.After(func(r harness.Request) {
			mu.Lock()
			defer mu.Unlock()
			if armed && chosen(r) {
				w.operator.kill()
			}
		}, isWork))
	}
	return func() {
		mu.Lock()
		defer mu.Unlock()
		armed = false
		for _, undo := range undos {
			undo()
		}
	}
}

// isWork matches the writes that a reconcile makes. Vault issues credentials on a read.
func isWork(r harness.Request) bool {
	if r.Query.Has("dryRun") || isLogin(r) {
		return false
	}
	for _, routine := range []string{"/events", "coordination.k8s.io", "/leases/lookup"} {
		if strings.Contains(r.Path, routine) {
			return false
		}
	}
	return harness.Writes(r) || strings.HasSuffix(r.Path, leasedPath)
}

// killAfterSomeWrites kills once in each step of a lifecycle, and goes on without waiting for the repair.
func (w *world) killAfterSomeWrites() {
	// The twins are not deleted, since that would clear away what the earlier steps got wrong.
	twins := w.lifecycle(sorts()...)
	twins[len(twins)-1] = func() {}
	for i, step := range w.lifecycle(sorts()...) {
		var left atomic.Int64
		left.Store(1 + w.random.Int64N(6))
		undo := w.killWhen(func(harness.Request) bool { return left.Add(-1) == 0 })
		twins[i]()
		step()
		w.await("the kill", func() error {
			if left.Load() <= 0 {
				return nil
			}
			return w.objectsSettled() // The step took fewer writes than were drawn.
		})
		undo()
	}
}

// killAfterEachWrite takes one object at a time through its lifecycle. A write to the same place
// is fatal only so often, since each attempt at a Group renews its record.
func (w *world) killAfterEachWrite() {
	const timesEach = 2
	w.judgeSoFar()
	for _, s := range sorts() {
		for i, step := range w.lifecycle(s) {
			seen, kills := map[string]int{}, 0
			undo := w.killWhen(func(r harness.Request) bool {
				if seen[r.String()]++; seen[r.String()] > timesEach {
					return false
				}
				kills++
				return true
			})
			step()
			w.await("the step to be done in spite of kills", w.asDeclared)
			undo()
			w.note("%s, step %d: %d kills", s, i+1, kills)
		}
	}
}
