package operator_test

import (
	"fmt"
	"testing"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestAKillBeforeTheStatusAndANewBackendRefOrphanNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, api, first, second := h.Namespace(), h.KubernetesProxy(), strictiam.Start(t), strictiam.Start(t)
	other := h.PrivateBroker().Stack.RabbitMQ
	h.Must(h.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {username: %q, password: %q, AWS_ACCESS_KEY_ID: %q, AWS_SECRET_ACCESS_KEY: %q}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: user}
spec: {rabbitmq: {url: %q, secretRef: {name: login}}}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: group}
spec: {aws: {region: us-east-1, endpoint: %q, secretRef: {name: login}}}
`, other.Username, other.Password, h.Stack.AWS.AccessKeyID, h.Stack.AWS.SecretAccessKey, other.URL, second.URL), "--namespace="+ns))

	op := h.Operator(harness.Watch(ns), harness.Through(api), h.WithRabbitMQ(), h.WithAWS(first.URL))
	elsewhere := func(object corev1alpha1.Object) {
		object.SyncSpec().BackendRef = &corev1alpha1.BackendRef{Name: object.GetLabels()["backend"], Scope: corev1alpha1.ScopeLocal}
	}

	// An object that was observed has a status, but one that names the other system.
	for _, name := range []string{"new", "observed"} {
		user, group := &brokerv1alpha1.User{ObjectMeta: harness.Meta(ns, name)}, &iamv1alpha1.Group{ObjectMeta: harness.Meta(ns, name)}
		user.Labels, group.Labels = map[string]string{"backend": "user"}, map[string]string{"backend": "group"}
		objects := []corev1alpha1.Object{user, group}
		if name == "observed" {
			for _, object := range objects {
				elsewhere(object)
				object.SyncSpec().Mode = corev1alpha1.ModeObserve
				h.Create(object)
				h.WaitReason(object, corev1alpha1.ReasonDrifted)
			}
		}
		undo := api.Hang(harness.Path("/status"), harness.Not(harness.Path("/backends/")))
		for _, object := range objects {
			if name == "new" {
				h.Create(object)
			} else {
				h.Update(object, func() { *object.SyncSpec() = corev1alpha1.SyncSpec{} })
			}
		}
		inFirst := func(want bool) error {
			if _, err := h.Broker().GetUser(ns + "." + name); (err == nil) != want || (len(first.Groups()) == 1) != want {
				return fmt.Errorf("reading the user gives %w, and the groups are %v; want them there: %t", err, first.Groups(), want)
			}
			return nil
		}
		h.Eventually(func() error { return inFirst(true) })
		op.Kill()
		for _, object := range objects {
			h.Update(object, func() { elsewhere(object) })
		}
		undo()
		op.Restart()

		for _, object := range objects {
			waitMessage(h, object, "leads to another broker or account")
			h.Delete(object)
			h.WaitGone(object)
		}
		h.Must(inFirst(false))
	}
}
