package operator_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// A leader is frozen in a rotation's overlap, and resumed after another has changed everything. It
// then hears nothing from its watches. It learns of the new leader at once, or else not at all.
func TestAResumedLeaderChangesNothing(t *testing.T) {
	t.Parallel()
	for name, cutOff := range map[string]bool{"it can read the lease": false, "it cannot": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			ns, api := h.Namespace(), h.KubernetesProxy()
			var lags []func() func()
			for _, resource := range []string{"users", "groups", "secretdefinitions", "secrets"} {
				lags = append(lags, api.Lag(resource))
			}
			proxies, through := proxiedBackends(h)
			replica := harness.Options(harness.InNamespace(h.Namespace()), harness.Watch(ns), harness.Flags("--leader-elect", "--refresh-interval=1s"))
			old := h.Operator(replica, through, harness.Through(api))
			objects := declare(h, ns)
			objects.waitSynced(t, h)
			h.Operator(replica, backends(h, reconcilers()...))
			user, group := objects["user"].object.(*brokerv1alpha1.User), objects["group"].object.(*iamv1alpha1.Group)
			definition := objects["secretdefinition"].object

			rotate(h, user, "1")
			h.Must(syscall.Kill(old.PID(), syscall.SIGSTOP))
			for _, hold := range lags {
				hold()
			}
			h.Update(group, func() { group.Spec.Users = []string{} })
			h.WaitReady(group)
			h.PutKV(definition.GetName(), map[string]any{"key": "changed"})
			h.Reconcile(definition)
			rotate(h, user, "2")

			if proxies["kubernetes"] = api; cutOff {
				api.Hang(harness.Path("/leases"))
			}
			for _, proxy := range proxies {
				proxy.Reset()
			}
			h.Must(syscall.Kill(old.PID(), syscall.SIGCONT))
			if code := old.Wait(); code != 1 || old.Logged("leader election lost") != nil {
				t.Errorf("the old leader exited with %d, want 1 for its lost lease", code)
			}
			for name, proxy := range proxies {
				if writes := proxy.Requests(harness.Writes, harness.Not(isDryRun), harness.Not(harness.Path("/leases")), harness.Not(harness.Body(`LeaderElection`))); len(writes) > 0 {
					t.Errorf("the old leader wrote to %s: %v", name, writes)
				}
			}

			login, err := h.Secret(ns, user.Name+"-user-credentials")
			h.Must(err)
			h.Must(h.Login(login["username"], login["password"], "/"))
			if data, err := h.Secret(ns, definition.GetName()); err != nil || data["key"] != "changed" {
				t.Errorf("the Secret holds %q (%v), want the changed value", data, err)
			}
			if found, err := h.IAM().GetGroup(h.Context(), &iam.GetGroupInput{GroupName: &group.Name}); err != nil || len(found.Users) > 0 {
				t.Errorf("the withdrawn member is back: %+v, %v", found, err)
			}
		})
	}
}

// rotate returns in the overlap, once the rotation has been reported.
func rotate(h *harness.Harness, user *brokerv1alpha1.User, request string) {
	h.Update(user, func() {
		user.Spec.Rotation = &brokerv1alpha1.Rotation{Overlap: &metav1.Duration{Duration: 5 * time.Second}}
		metav1.SetMetaDataAnnotation(&user.ObjectMeta, brokerv1alpha1.RotateAtAnnotation, request)
	})
	h.Eventually(func() error {
		if err := h.Get(user); err != nil || user.Status.Rotation.Request != request {
			return fmt.Errorf("rotation %s is not done: %+v, %w", request, user.Status.Rotation, err)
		}
		return nil
	})
}
