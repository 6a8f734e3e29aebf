package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// BenchmarkNamespaces serves 1,000 named namespaces of one SecretDefinition each, with every kind
// on, under a ServiceAccount that has only Roles.
func BenchmarkNamespaces(b *testing.B) {
	const account = "credkeel"
	h := harness.New(b).PrivateCluster("*")
	r := &rig{Harness: h, b: b, namespace: h.Namespace(), vault: slowProxy(h, h.Stack.Vault.URL)}
	r.unpack()
	b.ReportMetric(0, "ns/op")

	r.Create(rights(r.namespace, r.namespace, account)...)
	teams, prefix, vault := make([]string, sized(1000)), harness.Name("team"), r.Vault().Logical()
	r.each(len(teams), func(i int) error {
		teams[i] = fmt.Sprint(prefix, "-", i)
		d := definition(teams[i], 0)
		for _, object := range append([]client.Object{&corev1.Namespace{ObjectMeta: harness.Meta("", teams[i])}, d}, rights(teams[i], r.namespace, account)...) {
			if err := r.Client.Create(r.Context(), object); err != nil {
				return err
			}
		}
		_, err := vault.Write(d.Spec.KeysMap["a"].Path, map[string]any{"data": fields})
		return err
	})

	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	secrets, token := r.watch(ctx, &corev1.SecretList{}, ""), r.Token(r.namespace, account)
	wait, started := r.watchReady(load{&secretsv1alpha1.SecretDefinitionList{}, "", len(teams)}), time.Now()
	r.operator = r.Launch(harness.Watch(teams...), harness.InNamespace(r.namespace), harness.As(token), r.profiled(),
		r.WithVault(r.vault.URL), r.WithRabbitMQ(), r.WithAWS())
	if first := <-secrets; first.Type != watch.Added {
		b.Fatalf("no Secret was made: %v", first)
	}
	b.ReportMetric(time.Since(started).Seconds(), "s-first-Secret")
	cancel()
	wait()
	b.ReportMetric(time.Since(started).Seconds(), "s")
	r.operator.WaitReady()
	b.ReportMetric(time.Since(started).Seconds(), "s-all-watched")
	r.Must(r.operator.MetricIs(float64(len(teams)), "credkeel_namespace_readable"))
	if r.operator.Logged("A kind waits") == nil {
		b.Fatal("a kind is not watched")
	}

	const idle = time.Minute // a round of drift checks, and two of checks of the rights
	r.apiWrites()
	requests, cpu := r.metric("rest_client_requests_total"), r.cpu()
	time.Sleep(idle)
	b.ReportMetric((r.metric("rest_client_requests_total")-requests)/idle.Seconds(), "idle-requests/s")
	b.ReportMetric(1000*(r.cpu()-cpu)/idle.Seconds(), "idle-millicores")
	b.ReportMetric(r.metric("go_goroutines"), "goroutines")
	b.ReportMetric(r.metric("go_memstats_stack_inuse_bytes")/(1<<20), "MiB-stacks")
	r.reportMemory()

	all := r.memory("VmHWM")
	r.operator.Restart(harness.Watch(teams[0]))
	r.waitForReconciles(1)
	b.ReportMetric(1024*(all-r.memory("VmHWM"))/float64(len(teams)-1), "KiB/namespace")
}

// rights lets a ServiceAccount run every kind in a namespace.
func rights(namespace, accountNamespace, account string) []client.Object {
	meta := harness.Meta(namespace, account)
	return []client.Object{
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"", "events.k8s.io"}, Resources: []string{"secrets", "configmaps", "events"}, Verbs: []string{"*"}},
			{APIGroups: strings.Fields("credkeel.io broker.credkeel.io iam.credkeel.io secrets.credkeel.io"), Resources: []string{"*"}, Verbs: []string{"*"}},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: account},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: accountNamespace, Name: account}},
		},
	}
}
