package operator_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// sharedBackend makes the default Backend of a kind, which grants everything. Its login is the Secret named login.
func sharedBackend(h *harness.Harness, op *harness.Operator, kind, system string) *corev1alpha1.Backend {
	h.Must(h.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {username: %q, password: %q, token: %q}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: shared}
spec:
  defaultFor: [%s]
  grants: [{namespaces: ["*"], secrets: {paths: ["**"]}, users: {names: ["*"], vhosts: ["/"]}}]
  %s
`, h.Stack.RabbitMQ.Username, h.Stack.RabbitMQ.Password, h.Stack.Vault.Token, kind, system), "--namespace="+op.Namespace))
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(op.Namespace, "shared")}
	h.WaitReady(backend)
	return backend
}

func notExported(op *harness.Operator, name string, labels ...string) error {
	if _, found := op.Metric(name, labels...); found {
		return fmt.Errorf("%s%q is exported", name, labels)
	}
	return nil
}

func TestABackendThatCannotKeepItsIntervalsSaysSo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	op := h.Operator(harness.Watch(ns), harness.Controllers("secretdefinition"), harness.Flags("--refresh-interval=1s"))
	backend := sharedBackend(h, op, "SecretDefinition", fmt.Sprintf("vault: {url: %q, auth: {token: {secretRef: {name: login}}}}", h.Stack.Vault.URL))
	for range 10 {
		declare(h, ns, "secretdefinition").waitSynced(t, h)
	}
	for _, c := range []struct {
		qps  int32
		late bool
	}{{2, true}, {0, false}} {
		h.Update(backend, func() { backend.Spec.QPS = &c.qps })
		h.Eventually(func() error {
			h.WaitReady(backend)
			count, found := op.Metric("credkeel_backend_late_objects", "backend="+op.Namespace+"/shared")
			conditions := backend.Status.Conditions
			if !found || (count > 0) != c.late || meta.IsStatusConditionTrue(conditions, "Late") != c.late || strings.Contains(conditions[0].Message, "raise spec.qps") != c.late {
				return fmt.Errorf("at %d requests a second, %v objects are late and the Backend reports %+v", c.qps, count, conditions)
			}
			return nil
		})
	}
}

func TestAnOutageAndAWaitingRevocationAreReported(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, broker := h.Namespace(), h.Proxy(h.Stack.RabbitMQ.URL)
	op := h.Operator(harness.Watch(ns), harness.Controllers("user"), harness.Flags("--refresh-interval=1s"))
	backend := sharedBackend(h, op, "User", fmt.Sprintf("rabbitmq: {url: %q, secretRef: {name: login}}", broker.URL))
	objects := declare(h, ns, "user")
	objects.waitSynced(t, h)
	user, label := objects["user"].object.(*brokerv1alpha1.User), "backend="+op.Namespace+"/shared"
	setMode := func(mode corev1alpha1.Mode) { h.Update(backend, func() { backend.Spec.Mode = mode }) }

	for i, c := range []struct {
		reason string
		hinder func() (undo func())
	}{
		{corev1alpha1.ReasonBackendUnavailable, func() func() { return broker.Drop() }},
		{corev1alpha1.ReasonSuspended, func() func() {
			setMode(corev1alpha1.ModeSuspend)
			return func() { setMode(corev1alpha1.ModeEnforce) }
		}},
	} {
		undo := c.hinder()
		h.WaitReason(user, c.reason)
		h.Must(notExported(op, "credkeel_revocation_waiting"))
		if c.reason == corev1alpha1.ReasonSuspended {
			h.Must(notExported(op, "credkeel_object_failing", "kind=User"))
		} else {
			h.Must(op.MetricIs(1, "credkeel_object_failing", "kind=User", label, "reason="+c.reason))
		}

		h.Update(user, func() {
			metav1.SetMetaDataAnnotation(&user.ObjectMeta, brokerv1alpha1.RevokeAtAnnotation, fmt.Sprint(i))
		})
		waitMessage(h, user, "a revocation is waiting")
		h.Must(op.MetricIs(1, "credkeel_revocation_waiting", "kind=User", "namespace="+ns, "name="+user.Name))
		undo()
		h.WaitReady(user)
		h.Must(errors.Join(notExported(op, "credkeel_revocation_waiting"), notExported(op, "credkeel_object_failing", "kind=User")))
	}

	h.Delete(backend)
	h.WaitReason(user, corev1alpha1.ReasonBackendNotFound)
	h.Must(op.MetricIs(1, "credkeel_object_failing", "kind=User", label))
}
