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
