package secretpush

import (
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// One operator under two names stands for two clusters that hold the same objects.
func TestTwoClusters(t *testing.T) {
	f := start(t)
	f = f.on(onVault(f.Harness))
	source := f.source(data{"a": "blue"})
	kept, dropped := f.push(source, pushSpec{}), f.push(source, deleting(pushSpec{Adopt: true}))
	f.WaitReady(kept)
	f.WaitReady(dropped)

	f.op.Restart(harness.Flags("--cluster-name=green"))
	f.Update(source, func() { source.Data = asBytes(data{"a": "green"}) })
	f.fails(kept, corev1alpha1.ReasonConflict, `of cluster "blue"`)
	f.fails(dropped, corev1alpha1.ReasonConflict, `of cluster "blue"`)
	f.remove(dropped)
	f.is(kept.Spec.Path, stored{value: `{"a":"blue"}`, mark: markOf("owned", "blue", kept), versions: 1})
	f.is(dropped.Spec.Path, stored{value: `{"a":"blue"}`, mark: markOf("owned", "blue", dropped), versions: 1})

	f.op.Restart(harness.Flags("--take-over-from=blue"))
	f.WaitReady(kept)
	f.is(kept.Spec.Path, stored{value: `{"a":"green"}`, mark: markOf("owned", "green", kept), versions: 2})
}

func TestAKillAfterEachWrite(t *testing.T) {
	f := start(t)
	proxy := f.Proxy(f.Stack.Vault.URL)
	f = f.on(vaultStore{f.Harness, proxy.URL})
	var (
		kills atomic.Int32
		// A write that a restart repeats is spared, or the one after it would never come.
		seen sync.Map
	)
	proxy.After(func(r harness.Request) {
		if r.Status >= http.StatusBadRequest {
			return
		}
		if _, repeated := seen.LoadOrStore(r.String()+string(r.Body), true); !repeated {
			f.op.Kill()
			kills.Add(1)
		}
	}, harness.Writes, harness.Path("/pushed/"))
	restarts := int32(0)
	survive := func(done func() bool) {
		f.Eventually(func() error {
			if kills.Load() > restarts {
				restarts++
				f.op.Relaunch()
			} else if done() {
				return nil
			}
			return errors.New("the operator is still at work")
		})
	}

	push := f.push(f.source(data{"a": "1"}), deleting(pushSpec{}))
	path, mark := push.Spec.Path, markOf("owned", "blue", push)
	survive(func() bool {
		f.Must(f.Get(push))
		if held := f.store.read(path); held.versions > 0 && held.mark == "" {
			t.Fatalf("after %d kills there is content without a mark", restarts)
		}
		return meta.IsStatusConditionTrue(push.Status.Conditions, corev1alpha1.ConditionReady)
	})
	f.is(path, stored{value: `{"a":"1"}`, mark: mark, versions: 1})

	f.Delete(push)
	survive(func() bool { return f.Get(push) != nil })
	if f.is(path, stored{mark: mark, versions: 1}); restarts < 3 {
		t.Errorf("the mark, the content and the deletion took %d kills", restarts)
	}
}

func TestDeletionDuringAnOutage(t *testing.T) {
	f := start(t)
	proxy := f.Proxy(f.Stack.Vault.URL)
	f = f.on(vaultStore{f.Harness, proxy.URL})
	source := f.source(data{"a": "1"})
	retained, deleted := f.push(source, pushSpec{}), f.push(source, deleting(pushSpec{}))
	f.WaitReady(retained)
	f.WaitReady(deleted)

	mend := proxy.Fail(http.StatusServiceUnavailable, "", harness.Path("/pushed/"))
	f.remove(retained)
	f.Delete(deleted)
	f.fails(deleted, corev1alpha1.ReasonBackendUnavailable, "the deletion is waiting")
	mend()
	f.WaitGone(deleted)
	f.is(deleted.Spec.Path, stored{mark: markOf("owned", "blue", deleted), versions: 1})
	f.WaitReady(f.again(retained))
	f.is(retained.Spec.Path, stored{value: `{"a":"1"}`, mark: markOf("owned", "blue", retained), versions: 1})
}
