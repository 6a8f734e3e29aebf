package rabbitref

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// The names are stored in status, so they must not change.
func TestABackendNameLeadsBackToItsTarget(t *testing.T) {
	secret := &corev1alpha1.SecretRef{Name: "admin"}
	for want, ref := range map[string]brokerv1alpha1.RabbitmqClusterReference{
		"RabbitmqCluster:mq":       {Name: "mq"},
		"RabbitmqCluster:infra/mq": {Name: "mq", Namespace: "infra"},
		"Secret:admin":             {ConnectionSecret: secret, Namespace: "shop"},
		"Secret:infra/admin":       {ConnectionSecret: secret, Namespace: "infra"},
	} {
		user := &brokerv1alpha1.User{}
		user.Namespace, user.Spec.RabbitmqClusterReference = "shop", &ref
		target, ok := OfObject(user)
		name := target.BackendName("shop")
		back, elsewhere := InOtherNamespace(name)
		if !elsewhere {
			back, _ = OfBackend(Backend(client.ObjectKey{Namespace: "shop", Name: name}))
		}
		if !ok || name != want || !IsBackendName(name) || back != target {
			t.Errorf("%s is named %q, which leads to %s; want %q", target, name, back, want)
		}
	}
	if target, ok := OfObject(&brokerv1alpha1.User{}); ok {
		t.Errorf("a User with no reference has the target %s", target)
	}
}
