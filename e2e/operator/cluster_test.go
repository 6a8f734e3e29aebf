package operator_test

import (
	"net/http"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// The steps share one private control plane, which is slow to start, and so run in order.
func TestClusterWide(t *testing.T) {
	t.Parallel()
	h := harness.New(t).PrivateCluster("backends", "secretdefinitions")

	t.Run("a reconciler without its CRD says so", func(t *testing.T) {
		h := h.For(t)
		for name, crd := range map[string]string{"user": "User.broker.credkeel.io", "group": "Group.iam.credkeel.io"} {
			requireRefusal(t, h.Launch(harness.Controllers("secretdefinition", name)), crd, "--controllers")
		}
	})

	t.Run("a reconciler that is off needs no CRD", func(t *testing.T) {
		h := h.For(t)
		h.Operator(harness.Controllers("secretdefinition"), h.WithVault())
		objects := declare(h, h.Namespace(), "secretdefinition")
		objects.waitSynced(t, h)
		objects.remove(t, h)
	})

	t.Run("Roles alone without a watch list are refused", func(t *testing.T) {
		h := h.For(t)
		op := h.Launch(harness.Controllers("secretdefinition"), newAccount(h, "secretdefinition").option())
		requireRefusal(t, op, "--watch-namespaces")
	})

	h.InstallCRDs("config/crd/bases")

	t.Run("excluded namespaces are never touched and none is listed", func(t *testing.T) {
		h := h.For(t)
		account, api := newAccount(h, reconcilers()...), h.KubernetesProxy()
		meta := harness.Meta("", accountName)
		h.Create(
			&rbacv1.ClusterRole{ObjectMeta: meta, Rules: account.rules},
			&rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: account.subjects(), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}},
		)
		account.awaitRights("")
		first, second := h.Namespace(), h.Namespace()
		before := declare(h, first)

		op := h.Operator(harness.Flags(`--exclude-namespaces= "`+first+`",, `+second+`,`),
			backends(h, reconcilers()...), account.option(), harness.Through(api))
		after := declare(h, second)
		declare(h, h.Namespace()).waitSynced(t, h)
		op.Stop()

		for _, excluded := range []tenant{before, after} {
			excluded.requireUntouched(t, h)
			for _, s := range excluded {
				if requests := api.Requests(answeredWith(s.object.GetName())); len(requests) > 0 {
					t.Errorf("excluded object %s was sent to the operator by %v", s.object.GetName(), requests)
				}
			}
		}
		events := h.Audit(account.namespace, accountName)
		if len(events) == 0 {
			t.Fatal("the audit log has nothing from the operator")
		}
		for _, event := range events {
			ref := event.ObjectRef
			if ref.Resource == "namespaces" || ref.Namespace == first || ref.Namespace == second || event.ResponseStatus.Code == http.StatusForbidden {
				t.Errorf("unwanted request: %s %s (%d)", event.Verb, event.RequestURI, event.ResponseStatus.Code)
			}
		}
	})
}
