package tenancy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func tenantLabel() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"tenant": "true"}}
}

func TestALabelOnboardsATenant(t *testing.T) {
	t.Parallel()
	h := harness.New(t).PrivateCluster("backends", "secretdefinitions")
	kubernetes := h.KubernetesProxy()
	c := &cluster{Harness: h, t: t, shop: h.Namespace()}
	c.operator = h.Operator(harness.Controllers("secretdefinition"), harness.Through(kubernetes), harness.Flags("--refresh-interval=1h"))
	vault := c.share(c.vault(c.operator.Namespace, "vault", c.Stack.Vault.URL), corev1alpha1.KindSecretDefinition)
	db := definition(c.shop, "db", c.stored(c.shop, "v"))
	c.createReady(db)
	if requests := kubernetes.Requests(func(r harness.Request) bool { return r.Path == "/api/v1/namespaces" }); len(requests) > 0 {
		t.Errorf("namespaces were read before any grant had a selector: %v", requests)
	}

	c.Update(vault, func() { vault.Spec.Grants[0].Namespaces, vault.Spec.Grants[0].NamespaceSelector = nil, tenantLabel() })
	c.WaitReason(db, corev1alpha1.ReasonDenied)
	namespace := &corev1.Namespace{ObjectMeta: harness.Meta("", c.shop)}
	c.Update(namespace, func() { namespace.Labels["tenant"] = "true" })
	c.WaitReady(db)
	c.Update(namespace, func() { delete(namespace.Labels, "tenant") })
	c.WaitReason(db, corev1alpha1.ReasonDenied)
}

func TestATerminatingNamespaceWhoseBackendWentFirst(t *testing.T) {
	c := start(t)
	// bank's Backend goes before a restart, which empties the operator's memory.
	orphan := func(namespace string, lose func(*corev1alpha1.Backend), reason string) *brokerv1alpha1.User {
		broker := c.rabbitMQ(namespace, harness.Name("broker"), c.Stack.RabbitMQ.URL)
		app := through(broker, user(namespace, harness.Name("app")))
		c.createReady(broker, app)
		lose(broker)
		c.WaitReason(app, reason)
		return app
	}
	deleteBackend := func(backend *corev1alpha1.Backend) { c.Delete(backend) }
	deleteSecret := func(backend *corev1alpha1.Backend) {
		c.Delete(&corev1.Secret{ObjectMeta: harness.Meta(backend.Namespace, backend.Name)})
	}
	forgotten := orphan(c.bank, deleteBackend, corev1alpha1.ReasonBackendNotFound)
	c.operator.Restart()
	remembered := []*brokerv1alpha1.User{
		orphan(c.shop, deleteBackend, corev1alpha1.ReasonBackendNotFound),
		orphan(c.shop, deleteSecret, corev1alpha1.ReasonBackendUnavailable),
	}

	for _, namespace := range []string{c.shop, c.bank} {
		c.Delete(&corev1.Namespace{ObjectMeta: harness.Meta("", namespace)})
	}
	for _, app := range remembered {
		name := app.Status.Username
		c.WaitGone(app)
		c.wantBrokerUser(name, false)
	}
	name := forgotten.Status.Username
	c.WaitGone(forgotten)
	c.wantBrokerUser(name, true)
	c.Eventually(func() error { return c.operator.Logged("Abandoned", c.bank) })
	c.Must(c.operator.MetricIs(1, "credkeel_abandoned_objects_total", "kind=User"))
}
