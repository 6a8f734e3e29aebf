package cli

import (
	"net/http"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestDoctor(t *testing.T) {
	t.Parallel()
	h := harness.New(t).PrivateCluster("backends", "secretdefinitions", "users")
	vault := h.Proxy(h.Stack.Vault.URL)
	own, ns, unbound := h.Namespace(), h.Namespace(), h.Namespace()
	s := newShell(t, h, "$OWN", own, "$NS", ns, "$UNBOUND", unbound, "$PATH", h.PutKV(ns, map[string]any{"a": "planted-value"}))
	bind := func(namespace string) string {
		return "kind: RoleBinding\napiVersion: rbac.authorization.k8s.io/v1\nmetadata: {name: credkeel, namespace: " + namespace +
			"}\nroleRef: {kind: ClusterRole, name: cluster-admin}\nsubjects: [{kind: ServiceAccount, name: credkeel, namespace: $OWN}]\n---\n"
	}
	s.apply(bind(own) + bind(ns) + secret("login, namespace: $OWN", "{token: '"+h.Stack.Vault.Token+"'}") +
		object("Backend", "vault, namespace: $OWN", "{defaultFor: [SecretDefinition], vault: {url: '"+vault.URL+"', auth: {token: {secretRef: {name: login}}}}, grants: [{namespaces: ['*'], secrets: {paths: ['**']}}]}") +
		object("SecretDefinition", "a, namespace: $NS", "{dataFrom: [{path: $PATH}]}") +
		object("User", "a, namespace: $NS", "{restart: [{kind: Deployment, name: web}]}") +
		object("User", "a, namespace: $UNBOUND", "{restart: [{kind: StatefulSet, name: db}]}"))

	const line = "doctor -n $OWN --service-account credkeel --controllers secretdefinition,-secretpush,-secretfanout --watch-namespaces $NS"
	var healthy result
	h.Eventually(func() error { return s.succeeds(&healthy, line) })
	healthy.want(0, "ok crd backends.credkeel.io", "ok crd secretdefinitions", "ok rbac $OWN (own)", "ok rbac $NS", "ok rbac $NS (restarts)",
		"ok backend Backend $OWN/vault", "allows the reads of 1 sampled object", "0 failed").without("planted")
	s.run(line+" --strict").want(1, "unknown operator", "0 failed, 1 could not be made")

	undo := vault.Fail(http.StatusForbidden, `{"errors": ["permission denied"]}`, harness.Path("/secret/data/"))
	s.run(line).want(1, "failed backend Backend $OWN/vault it refuses what SecretDefinition $NS/a reads")
	undo()
	onlyReads(t, harness.Writes, vault)

	// From here on the operator is found by its Deployment, wherever that is.
	vault.Drop()
	_, err := h.Kubectl("patch", "crd", "users.broker.credkeel.io", "--type=json",
		`--patch=[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/limits"}]`)
	h.Must(err)
	s.apply(deployment("'--watch-namespaces=$NS,$UNBOUND,zz-absent'", "") + object("Backend", "aws, namespace: $OWN", "{aws: {region: us-east-1, endpoint: '"+h.Stack.AWS.URL+"'}}"))
	sick := s.run("doctor").want(1, "failed operator $OWN/credkeel no replica is available",
		"failed crd groups.iam.credkeel.io not installed",
		"failed crd secretpushes.secrets.credkeel.io not installed, so this kind waits and the others run", "failed crd users.broker.credkeel.io its schema is not this release's",
		"failed rbac $UNBOUND ServiceAccount $OWN/credkeel may not get,list,watch backends.credkeel.io", "failed rbac zz-absent the namespace does not exist",
		"failed rbac $UNBOUND (restarts) ServiceAccount $OWN/credkeel may not get,patch statefulsets.apps db; set the chart's rbac.restart",
		"unknown backend Backend $OWN/aws", "cannot have the operator's identity", "failed backend Backend $OWN/vault")
	sick.want(1, "ok rbac $NS")
	s.run("doctor --own-identity").want(1, "would decide where your credentials go")

	var report struct{ Checks []struct{ Result string } }
	if s.run("doctor -o json").want(1).decode(&report); len(report.Checks) == 0 || report.Checks[0].Result != "failed" {
		t.Errorf("got %+v", report)
	}
	s.run("status").want(0, "$OWN Backend", "$NS SecretDefinition a")
}
