package operator_test

import (
	"fmt"
	"net/http"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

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

func TestANamespaceWhoseRoleBindingIsLostIsDroppedAndPickedUpAgain(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	account := newAccount(h, "secretdefinition")
	ns := account.boundNamespace()
	op := h.Operator(harness.Controllers("secretdefinition"), harness.Watch(ns), h.WithVault(), account.option())
	declare(h, ns, "secretdefinition").waitSynced(t, h)

	meta := harness.Meta(ns, account.namespace)
	h.Must(h.Client.Delete(h.Context(), &rbacv1.RoleBinding{ObjectMeta: meta}))
	h.Must(h.Client.Delete(h.Context(), &rbacv1.Role{ObjectMeta: meta}))
	h.Eventually(func() error { return op.MetricIs(0, "credkeel_namespace_readable", "namespace="+ns) })
	h.Eventually(func() error {
		if _, found := op.Metric("credkeel_object_ready"); found {
			return fmt.Errorf("an object in %s still has a series", ns)
		}
		return nil
	})

	added := declare(h, ns, "secretdefinition")
	account.bind(ns)
	added.waitSynced(t, h)
	h.Eventually(func() error { return op.MetricIs(2, "credkeel_object_ready") })
}
