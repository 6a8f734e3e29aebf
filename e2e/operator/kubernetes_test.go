package operator_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// waitMessage waits until an object is not Ready, with a message that holds part.
func waitMessage(h *harness.Harness, object corev1alpha1.Object, part string) (ready *metav1.Condition) {
	h.Eventually(func() error {
		if err := h.Get(object); err != nil {
			return fmt.Errorf("waiting for %q: %w", part, err)
		}
		ready = meta.FindStatusCondition(object.SyncStatus().Conditions, corev1alpha1.ConditionReady)
		if ready == nil || ready.Status == metav1.ConditionTrue || !strings.Contains(ready.Message, part) {
			return fmt.Errorf("%s reports %+v, want %q", object.GetName(), ready, part)
		}
		return nil
	})
	return ready
}

func TestARetainedSecretThatCannotBeReadHoldsTheDeletionBack(t *testing.T) {
	t.Parallel()
	for name, suffix := range map[string]string{"user": "-user-credentials", "secretdefinition": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			account := newAccount(h, name)
			ns := account.boundNamespace()
			op := h.Operator(account.option(), harness.Watch(ns), harness.Controllers(name), backends(h, name), harness.Flags("--refresh-interval=1s"))
			objects := declare(h, ns, name)
			objects.waitSynced(t, h)
			object := objects[name].object.(corev1alpha1.Object)

			account.allowOnSecrets(ns, "list watch create update delete")
			op.Restart()
			h.Update(object, func() { object.SyncSpec().DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
			h.WaitReason(object, corev1alpha1.ReasonDenied)
			h.Delete(object)
			waitMessage(h, object, "the deletion is waiting")

			account.allowOnSecrets(ns, "*")
			h.WaitGone(object)
			secret := &corev1.Secret{ObjectMeta: harness.Meta(ns, object.GetName()+suffix)}
			if err := h.Get(secret); err != nil || len(secret.OwnerReferences) > 0 {
				t.Errorf("the Secret is not retained: %v, owners %v", err, secret.OwnerReferences)
			}
		})
	}
}

func TestKubernetesFailuresAreNotBlamedOnTheBackend(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, api := h.Namespace(), h.KubernetesProxy()
	h.Operator(harness.Watch(ns), harness.Through(api), backends(h, reconcilers()...), harness.Flags("--refresh-interval=1s"))
	for _, c := range []struct {
		fail            func(...harness.Match) func()
		reason, message string
	}{
		{func(m ...harness.Match) func() { return api.Fail(http.StatusInternalServerError, "etcd is away", m...) }, "KubernetesUnavailable", "the Kubernetes API server failed"},
		{api.Drop, "KubernetesUnavailable", "the Kubernetes API server failed"},
		{func(m ...harness.Match) func() { return api.Fail(http.StatusConflict, "", m...) }, "WriteConflict", "something else in Kubernetes keeps writing"},
	} {
		undoSecrets, undoRecords := c.fail(harness.Writes, harness.Path("/secrets"), harness.Not(harness.Path("/apis/"))), c.fail(harness.Writes, harness.Path("/configmaps"))
		objects := declare(h, ns)
		for name, s := range objects {
			object := s.object.(corev1alpha1.Object)
			ready := waitMessage(h, object, c.message)
			if ready.Reason != c.reason || !meta.IsStatusConditionTrue(object.SyncStatus().Conditions, corev1alpha1.ConditionReconciling) {
				t.Errorf("the %s reports %+v, want %s and Reconciling", name, object.SyncStatus().Conditions, c.reason)
			}
		}
		undoSecrets()
		undoRecords()
		objects.waitSynced(t, h)
	}
}
