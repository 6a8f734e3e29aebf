package operator_test

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// newPush returns a push that a backend given by flags denies, which shows that it was looked at.
func newPush(namespace string) *secretsv1alpha1.SecretPush {
	return &secretsv1alpha1.SecretPush{
		ObjectMeta: harness.Meta(namespace, "push"),
		Spec:       secretsv1alpha1.SecretPushSpec{SecretRef: corev1alpha1.SecretRef{Name: "source"}, Path: "secret/data/push"},
	}
}

func TestAnOptionalKindWaitsForItsCRDAndItsRights(t *testing.T) {
	t.Parallel()
	h := harness.New(t).PrivateCluster("backends", "secretdefinitions")
	account := newAccount(h)
	account.rules = append(account.rules, rule("secrets.credkeel.io", "secretdefinitions secretdefinitions/status", "*"))
	first, second := account.boundNamespace(), account.boundNamespace()
	allowPushes := func(namespace string) {
		role := &rbacv1.Role{ObjectMeta: harness.Meta(namespace, account.namespace)}
		h.Update(role, func() { role.Rules = append(role.Rules, rule("secrets.credkeel.io", "*", "*")) })
	}

	op := h.Operator(harness.Controllers("secretdefinition", "-secretfanout"), harness.Watch(first, second), h.WithVault(), account.option())
	declare(h, first, "secretdefinition").waitSynced(t, h)

	h.InstallCRDs("config/crd/bases/secrets.credkeel.io_secretpushes.yaml")
	early, late := newPush(first), newPush(second)
	h.Create(early, late)
	h.Eventually(func() error { return op.Logged("SecretPush", "may read it", "forbidden") })
	declare(h, second, "secretdefinition").waitSynced(t, h)

	allowPushes(first)
	h.WaitReason(early, corev1alpha1.ReasonDenied)
	allowPushes(second)
	h.WaitReason(late, corev1alpha1.ReasonDenied)
	h.Eventually(func() error { return op.Logged("SecretPush", "is being watched") })

	for _, message := range []string{"waits for its CRD", "may read it"} {
		if count := strings.Count(op.Log(), message); count != 1 {
			t.Errorf("the log says %q %d times, want once", message, count)
		}
	}
}

func TestAKindThatIsLeftOutIsNotWatched(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, api := h.Namespace(), h.KubernetesProxy()
	op := h.Operator(harness.Controllers("*", "-secretpush"), harness.Watch(ns), h.WithVault(), harness.Through(api))
	declare(h, ns, "secretdefinition").waitSynced(t, h)
	op.Stop()

	if api.Count(harness.Path("/secretfanouts")) == 0 {
		t.Error("a kind that was not left out is not watched")
	}
	if requests := api.Requests(harness.Path("/secretpushes")); len(requests) > 0 {
		t.Errorf("requests for the kind that was left out: %v", requests)
	}
}
