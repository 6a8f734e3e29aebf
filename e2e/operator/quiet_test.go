package operator_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// kinds maps each reconciler to its kind.
func kinds() map[string]string {
	return map[string]string{"user": "User", "group": "Group", "secretdefinition": "SecretDefinition"}
}

// waitRefreshes waits until every kind has been reconciled n more times.
func waitRefreshes(h *harness.Harness, op *harness.Operator, n float64) {
	const metric = "credkeel_reconcile_duration_seconds_count"
	want := map[string]float64{}
	for _, kind := range kinds() {
		before, _ := op.Metric(metric, "kind="+kind)
		want[kind] = before + n
	}
	h.Eventually(func() error {
		for kind := range want {
			if got, _ := op.Metric(metric, "kind="+kind); got < want[kind] {
				return fmt.Errorf("%s was reconciled %v times, want %v", kind, got, want[kind])
			}
		}
		return nil
	})
}

// isDryRun matches a request to Kubernetes that has the form of a write and stores nothing.
func isDryRun(r harness.Request) bool { return r.Query.Has("dryRun") }

// answeredWith matches a response that holds text, as it is or as JSON encodes Secret data.
func answeredWith(text string) harness.Match {
	return func(r harness.Request) bool {
		return bytes.Contains(r.Response, []byte(text)) || bytes.Contains(r.Response, base64.StdEncoding.AppendEncode(nil, []byte(text)))
	}
}

func TestAnIdleOrRestartedOperatorWritesNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	objects := declare(h, ns)
	proxies, through := proxiedBackends(h)
	proxies["Kubernetes"] = h.KubernetesProxy()
	requireNoWrites := func(when string) {
		t.Helper()
		for name, proxy := range proxies {
			if writes := proxy.Requests(harness.Writes, harness.Not(isDryRun)); len(writes) > 0 {
				t.Errorf("%s, the operator wrote to %s: %v", when, name, writes)
			}
			if name != "Kubernetes" && proxy.Count() == 0 {
				t.Errorf("%s, the operator did not check the %s backend for drift", when, name)
			}
			proxy.Reset()
		}
	}

	op := h.Operator(harness.Watch(ns), through, harness.Through(proxies["Kubernetes"]), harness.Flags("--refresh-interval=1s"))
	objects.waitSynced(t, h)
	for _, s := range objects {
		h.WaitEvent(s.object, "Applied") // Events trail the status.
	}
	waitRefreshes(h, op, 2)
	for _, proxy := range proxies {
		proxy.Reset()
	}

	waitRefreshes(h, op, 3)
	requireNoWrites("while idle")

	op.Stop()
	op.Restart()
	waitRefreshes(h, op, 2)
	requireNoWrites("after a restart")
	objects.waitSynced(t, h)
}

func TestUnrelatedSecretsAreNeverFetched(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	own, ns, api := h.Namespace(), h.Namespace(), h.KubernetesProxy()
	private := harness.Name("private")
	plant := func(namespace string) string {
		secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, harness.Name("unrelated")), StringData: map[string]string{"key": private}}
		h.Create(secret)
		return secret.Name
	}
	plant(own)
	plant(ns)

	h.Operator(harness.InNamespace(own), harness.Watch(ns), backends(h, reconcilers()...), harness.Through(api))
	plant(own)
	latest := plant(ns)
	declare(h, ns).waitSynced(t, h)
	h.Eventually(func() error {
		if api.Count(answeredWith(latest)) == 0 {
			return fmt.Errorf("no watch has told the operator of Secret %s", latest)
		}
		return nil
	})

	if requests := api.Requests(answeredWith(private)); len(requests) > 0 {
		t.Errorf("the contents of unrelated Secrets were sent in answer to %v", requests)
	}
}

func TestMetricsFollowObjectsAndHoldNoSecrets(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	objects := declare(h, ns)
	op := h.Operator(harness.Watch(ns), backends(h, reconcilers()...), harness.Flags("--zap-log-level=debug"))
	objects.waitSynced(t, h)
	for name, kind := range kinds() {
		h.Eventually(func() error {
			return op.MetricIs(1, "credkeel_object_ready", "kind="+kind, "namespace="+ns, "name="+objects[name].object.GetName())
		})
	}
	if requests, _ := op.Metric("credkeel_backend_requests_total", "code=2xx"); requests < 3 {
		t.Errorf("%v backend requests were counted, want some for each of three backends", requests)
	}
	login, err := h.Secret(ns, objects["user"].object.GetName()+"-user-credentials")
	h.Must(err)
	synced, err := h.Secret(ns, objects["secretdefinition"].object.GetName())
	h.Must(err)
	output := op.Metrics()

	objects.remove(t, h)
	h.Eventually(func() error {
		if _, found := op.Metric("credkeel_object_ready"); found {
			return fmt.Errorf("deleted objects in %s still have a readiness series", ns)
		}
		return nil
	})

	output += op.Log()
	for what, value := range map[string]string{
		"the generated password": login["password"],
		"the synced value":       synced["key"],
		"the broker's password":  h.Stack.RabbitMQ.Password,
		"the Vault token":        h.Stack.Vault.Token,
		"the AWS secret key":     h.Stack.AWS.SecretAccessKey,
	} {
		if strings.Contains(output, value) {
			t.Errorf("%s is in the log or the metrics", what)
		}
	}
}
