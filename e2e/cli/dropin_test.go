package cli

import (
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

func TestAKindThatDropsIn(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	originals.Install(h)
	ns := h.Namespace()
	operator := h.Operator(harness.Watch(ns), h.WithVault(), harness.Flags("--drop-in=secretdefinition"))
	s := newShell(t, h, "$NS", ns, "$OWN", operator.Namespace, "$PATH", h.PutKV(ns, map[string]any{"a": "planted-value"}))
	s.apply(deployment("--drop-in=secretdefinition, --watch-namespaces=$NS, --vault.auth-method=token",
		"{name: VAULT_ADDR, value: '"+h.Stack.Vault.URL+"'}, {name: VAULT_TOKEN, value: '"+h.Stack.Vault.Token+"'}"))
	const original = "apiVersion: secrets-manager.tuenti.io/v1alpha1\nkind: SecretDefinition\nmetadata: {name: a, namespace: $NS}\n" +
		"spec: {name: a, keysMap: {a: {path: $PATH, key: a}}}\n"

	s.pipe(original, "plan --operator-namespace $OWN -f -").want(2, `create Secret "a"`)
	s.apply(original)
	_, err := h.Kubectl("wait", "--for=condition=Ready", "--namespace="+ns, "secretdefinitions.secrets-manager.tuenti.io/a")
	h.Must(err)
	s.pipe(original, "plan --operator-namespace $OWN -f -").want(0, "1 unchanged")
	s.run("status -n $NS --access").want(0, "SecretDefinition.secrets-manager.tuenti.io/a flags/vault Synced a secret $PATH")
	s.run("doctor -n $OWN").want(1, "crd secretdefinitions.secrets-manager.tuenti.io", "allows the reads of 1 sampled object").without("secrets.credkeel.io ")
}

func TestValidateAKindThatDropsIn(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t))
	s.env = nil
	s.write("backends.yaml", backends)
	original := func(kind, name, spec string) string {
		group := map[string]string{"User": "rabbitmq.com/v1beta1", "Group": "iam.services.k8s.aws/v1alpha1", "SecretDefinition": "secrets-manager.tuenti.io/v1alpha1"}[kind]
		return "apiVersion: " + group + "\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: " + spec + "\n---\n"
	}
	const line = "validate -n shop -f backends.yaml -f -"
	good := original("User", "a", "{importCredentialsSecret: {name: mine}, rabbitmqClusterReference: {name: broker}}") +
		original("Group", "a", "{name: devs, policyRefs: [{from: {name: reader}}]}") +
		original("SecretDefinition", "a", "{name: a, keysMap: {a: {path: secret/data/shop/db, key: a}}}")
	bad := original("Group", "b", "{name: Devs}") + original("User", "b", "{tag: [], rabbitmqClusterReference: {name: broker}}") +
		original("SecretDefinition", "b", "{name: b, keysMap: {a: {path: secret/data/billing/db, key: a}}}") + object("Group", "own", "{}") +
		"apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"

	s.pipe(good+bad, line).want(0, "Skipped 7 other documents")
	s.pipe(good, line+" --drop-in *").want(0, "Checked 5 objects: 0 errors, 0 warnings.")
	s.pipe(good+bad, line+" --drop-in *").want(1, `Conflict: IAM group "devs"`, "spec.tag: unknown field",
		`Denied: path "secret/data/billing/db"`, "Group shop/own: Denied: the operator does not serve this kind", "4 errors")
}
