package operator_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestWhatAWatchMissedIsCaughtUp(t *testing.T) {
	t.Parallel()
	for name, ending := range map[string]string{
		"it is closed":             "",
		"it is cut within a line":  `{"type":"ADDED","object":{"metadata":{"na`,
		"its version is too old":   `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`,
		"an object cannot be read": `{"type":"ADDED","object":{"metadata":{"name":"odd","resourceVersion":"1"},"spec":7}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			ns, api, end := h.Namespace(), h.KubernetesProxy(), make(chan struct{})
			kept, deleted := newDefinition(h, ns), newDefinition(h, ns)
			h.Create(kept.object, deleted.object)
			isWatch := func(r harness.Request) bool { return r.Query.Has("watch") }
			undo := api.Handle(func(w http.ResponseWriter, r *http.Request) {
				_ = http.NewResponseController(w).Flush()
				select {
				case <-end:
					fmt.Fprint(w, ending)
				case <-r.Context().Done():
				}
			}, isWatch, harness.Path("/secretdefinitions"))
			op := h.Operator(harness.Controllers("secretdefinition"), harness.Watch(ns), h.WithVault(), harness.Through(api))
			h.WaitReady(kept.object)
			h.WaitReady(deleted.object)

			h.Must(h.Client.Delete(h.Context(), deleted.object))
			added := declare(h, ns, "secretdefinition")
			undo()
			api.Reset()
			close(end)

			added.waitSynced(t, h)
			h.Eventually(func() error { return op.MetricIs(2, "credkeel_object_ready") })
			h.Reconcile(kept.object)
			lists := api.Count(harness.Path("/secretdefinitions"), func(r harness.Request) bool { return r.Query.Has("limit") })
			if resumable := name == "it is closed" || name == "it is cut within a line"; resumable != (lists == 0) {
				t.Errorf("the kind was listed %d times", lists)
			}
		})
	}
}

func TestANamespaceThatIsSlowToListHoldsUpNoOthersSecrets(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	slow, quick, api := h.Namespace(), h.Namespace(), h.KubernetesProxy()
	answer := api.Hang(harness.Path("/namespaces/" + slow + "/"))
	late, early := declare(h, slow), declare(h, quick, "secretdefinition", "user")

	op := h.Launch(harness.Watch(slow, quick), backends(h, reconcilers()...), harness.Through(api))
	early.waitSynced(t, h)
	if op.Probe("/readyz") == nil {
		t.Error("the operator is ready before it has read every namespace")
	}
	answer()
	late.waitSynced(t, h)
	op.WaitReady()
}
