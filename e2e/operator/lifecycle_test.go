package operator_test

import (
	"errors"
	"fmt"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// proxiedBackends fronts each reconciler's backend, and gives the option that
// sends an operator through them.
func proxiedBackends(h *harness.Harness) (map[string]*harness.Proxy, harness.Option) {
	broker, aws, vault := h.Proxy(h.Stack.RabbitMQ.URL), h.Proxy(h.Stack.AWS.URL), h.Proxy(h.Stack.Vault.URL)
	return map[string]*harness.Proxy{"user": broker, "group": aws, "secretdefinition": vault},
		harness.Options(h.WithRabbitMQ(broker.URL), h.WithAWS(aws.URL), h.WithVault(vault.URL))
}

func TestABackendThatIsDownAtStartStopsNothingElse(t *testing.T) {
	t.Parallel()
	for _, down := range reconcilers() {
		t.Run(down, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			ns := h.Namespace()
			others := declare(h, ns)
			affected := tenant{down: others[down]}
			delete(others, down)
			proxies, through := proxiedBackends(h)
			restore := proxies[down].Drop()

			op := h.Operator(harness.Watch(ns), through, harness.Flags("--refresh-interval=1s"))
			others.waitSynced(t, h)
			h.WaitReason(affected[down].object, corev1alpha1.ReasonBackendUnavailable)
			h.Must(errors.Join(op.Probe("/healthz"), op.Probe("/readyz")))

			restore()
			affected.waitSynced(t, h)
		})
	}
}

func TestShutdownIsCleanWhileBackendsHang(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	objects := declare(h, ns)
	proxies, through := proxiedBackends(h)
	for _, proxy := range proxies {
		proxy.Hang()
	}

	op := h.Operator(harness.Watch(ns), through)
	h.Eventually(func() error {
		for name, proxy := range proxies {
			if proxy.Count() == 0 {
				return fmt.Errorf("the %s backend has not been called", name)
			}
		}
		return nil
	})
	op.Stop()

	op.Restart(backends(h, reconcilers()...))
	objects.waitSynced(t, h)
}

func TestOnlyTheLeaderWorks(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	account := newAccount(h, reconcilers()...)
	ns := account.boundNamespace()
	replica := harness.Options(harness.Watch(ns), account.option(), harness.Flags("--leader-elect", "--leader-election-id=lead"))
	lease := &coordinationv1.Lease{ObjectMeta: harness.Meta(account.namespace, "lead")}
	holder := func() string {
		h.Must(h.Get(lease))
		return *lease.Spec.HolderIdentity
	}

	leader := h.Operator(replica, backends(h, reconcilers()...))
	first := declare(h, ns)
	first.waitSynced(t, h)
	leaderID := holder()

	proxies, through := proxiedBackends(h)
	proxies["Kubernetes"] = h.KubernetesProxy()
	standby := h.Operator(replica, through, harness.Through(proxies["Kubernetes"]))
	declare(h, ns).waitSynced(t, h)
	h.Must(standby.Probe("/healthz"))
	for name, proxy := range proxies {
		if writes := proxy.Requests(harness.Writes, harness.Not(isDryRun)); len(writes) > 0 {
			t.Errorf("the standby wrote to %s: %v", name, writes)
		}
	}

	leader.Stop()
	if holder() == leaderID {
		t.Error("the leader kept its lease, so the standby must wait for it to run out")
	}
	declare(h, ns).waitSynced(t, h)
	// The successor must know the leader's users and groups for its own.
	first.remove(t, h)
}
