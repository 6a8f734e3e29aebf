package cli

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
	"github.com/credkeel/credkeel/e2e/internal/shop"
)

// pruneAll syncs the objects, and plans their deletion while the operator is stopped.
func pruneAll(t *testing.T, s *shop.Shop, flags string, objects ...*unstructured.Unstructured) result {
	operator := s.Operator(harness.Watch(s.Name), harness.InNamespace(s.Home), harness.Flags(strings.Fields("--refresh-interval=1h "+flags)...))
	for _, object := range objects {
		s.Put(object)
	}
	for _, object := range objects {
		_, err := s.Kubectl("wait", "--for=jsonpath={.metadata.finalizers}", "--namespace="+s.Name,
			object.GetKind()+"."+object.GroupVersionKind().Group+"/"+object.GetName())
		s.Must(err)
		s.Settle(operator, object)
	}
	operator.Stop()
	proxies := []*harness.Proxy{s.BrokerProxy, s.VaultProxy}
	for _, proxy := range proxies {
		proxy.Reset()
	}
	s.Account.ResetCalls()
	planned := newShell(t, s.Harness, "$NS", s.Name, "$OWN", s.Home).run("plan --prune -n $NS -f - --operator-namespace $OWN --watch-namespaces $NS " + flags)
	for _, proxy := range proxies {
		if writes := proxy.Requests(harness.Writes, harness.Not(harness.Path("/login"))); len(writes)+len(s.Account.Writes()) > 0 {
			t.Errorf("plan wrote to a backend: %v %v", writes, s.Account.Writes())
		}
	}
	return planned
}

func TestPruneOfMembershipsRolesAndLeases(t *testing.T) {
	t.Parallel()
	s := shop.New(t, harness.New(t))
	aws := s.AWSBackend()
	spec := aws.Object["spec"].(map[string]any)
	spec["aws"].(map[string]any)["oidcProviderARN"] = "arn:aws:iam::111122223333:oidc-provider/oidc.example/id/A"
	spec["grants"].([]any)[0].(map[string]any)["iamRoles"] = map[string]any{"names": []any{"*"}}
	s.Put(aws)
	s.Put(s.VaultBackend())
	pruneAll(t, s, "", s.Object("Group", "devs", `{deletionPolicy: Retain, membershipPolicy: Additive}`), s.Object("Membership", "bob", `{user: bob, groups: [shop.devs]}`),
		s.Object("IAMRole", "app", `{serviceAccounts: [app]}`), s.Object("SecretDefinition", "leased", `{dynamic: {path: shop/rabbitmq/creds/app}}`)).
		want(2, "0 errors. Prunes 4 objects.").want(2, "SecretDefinition $NS/leased (pruned)", "~ revoke").
		want(2, "Membership $NS/bob (pruned)", `~ remove member "bob"`).want(2, "IAMRole $NS/app (pruned)", `~ delete IAM role "$NS.app"`)
}

func TestPruneOfKindsThatDropIn(t *testing.T) {
	t.Parallel()
	s := shop.New(t, harness.New(t))
	originals.Install(s.Harness)
	s.Put(s.AWSBackend())
	s.BrokerBackend()
	pruneAll(t, s, "--drop-in=user,group", s.Object("drop-in User", "app", `{rabbitmqClusterReference: {connectionSecret: {name: broker}}}`),
		s.Object("drop-in Group", "devs", `{name: shop.devs, users: [alice]}`)).
		want(2, "0 errors. Prunes 2 objects.").want(2, "Group $NS/devs (pruned)", `delete group "$NS.devs"`).want(2, "User $NS/app (pruned)", "~ delete user")
}

func TestWhatPlanMayNotListIsNeverTakenForNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, own := h.Namespace(), h.Namespace()
	s := newShell(t, h, "$NS", ns, "$OTHER", h.Namespace(), "$OWN", own, "$BROKER", h.Stack.RabbitMQ.URL)
	const grants, line = "grants: [{namespaces: ['*'], users: {names: ['*']}}]", planAsOperator + "--cluster-name c -f - "
	s.apply(brokerBackend(grants) + object("User", "near, namespace: $NS", "{}") + object("User", "far, namespace: $OTHER", "{}"))
	s.run(line+"--prune -n nowhere").want(1, "does not watch namespace nowhere")

	for _, namespace := range []string{own, ns} {
		s.apply(fmt.Sprintf(`apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: ci, namespace: %[1]s}
rules: [{apiGroups: ['', credkeel.io, broker.credkeel.io, iam.credkeel.io, secrets.credkeel.io], resources: ['*'], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: ci, namespace: %[1]s}
roleRef: {kind: Role, name: ci}
subjects: [{kind: ServiceAccount, name: ci, namespace: $OWN}]`, namespace))
		h.Eventually(func() error {
			_, err := h.Kubectl("auth", "can-i", "list", "secrets", "-n", namespace, "--as", "system:serviceaccount:"+own+":ci")
			return err
		})
	}
	s.env = append(s.env, "KUBECONFIG="+h.Kubeconfig(h.Token(own, "ci")))
	s.run(line+"--prune -n $NS").want(2, "User $NS/near (pruned)")
	s.run(line+"--prune -A").want(1, "looking for what to prune", "forbidden", "$OTHER").without("kind Group")
	s.pipe(brokerBackend("grants: []"), line).want(2, "denies User $NS/near", "EffectUnknown", "$OTHER")
	s.pipe(brokerBackend("grants: []"), "plan --operator-namespace $OWN --cluster-name c -f -").want(2, "EffectUnknown")
}

func TestEveryChangeToABackendIsShown(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	s := newShell(t, h, "$NS", h.Namespace(), "$OTHER", h.Namespace(), "$OWN", h.Namespace(), "$BROKER", h.Stack.RabbitMQ.URL)
	limited := brokerBackend("removalLimit: {count: 1, per: 10m}")
	s.apply(limited)
	s.pipe(strings.Replace(limited, "$BROKER", "http://127.0.0.1:1", 1), planAsOperator+"-f -").
		want(1, `spec.rabbitmq.url: "$BROKER" -> "http://127.0.0.1:1"`, "--trust-backends")

	released := strings.Replace(limited, "$OWN", "$OWN, annotations: {credkeel.io/release-at: now}", 1)
	s.pipe(released, planAsOperator+"-f -").want(2, "release the removals")
	s.apply(released)
	s.pipe(released, planAsOperator+"-f -").want(0, "1 unchanged")
}
