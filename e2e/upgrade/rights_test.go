package upgrade_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// TestUpgrade has the other kinds under the chart's roles, and their own suites run as an administrator.
func TestTheChartsRolesSufficeForTheOptionalKinds(t *testing.T) {
	t.Parallel()
	in := newInstallation(t, harness.New(t), "{watchNamespaces: [shop], crds: {enabled: false}}")
	in.applyChart(in.Root)
	in.run(in.Binary)

	granting := func(backend *unstructured.Unstructured, grant string) *unstructured.Unstructured {
		grants, _, _ := unstructured.NestedSlice(in.Object("Backend", "grants", "{grants: [{namespaces: [shop], "+grant+"}]}").Object, "spec", "grants")
		in.Must(unstructured.SetNestedSlice(backend.Object, grants, "spec", "grants"))
		return backend
	}
	aws := granting(in.AWSBackend(), `iamUsers: {names: ["shop.*"], accessKeys: true}, iamRoles: {names: ["shop.*"]}`)
	in.Must(unstructured.SetNestedField(aws.Object, "arn:aws:eks:eu-west-1:111122223333:cluster/blue", "spec", "aws", "podIdentityClusterARN"))
	in.add(aws, granting(in.BrokerBackend(), `vhosts: {names: ["shop.*"]}`), granting(in.VaultBackend(), `secrets: {writePaths: ["secret/data/shop/**"]}`))
	in.Must(in.Vault().Sys().PutPolicy(in.Name, in.Expand(`path "secret/+/shop/*" { capabilities = ["create", "read", "update", "patch", "delete"] }`)))
	for _, namespace := range []string{in.Name, in.Home} {
		in.Create(&corev1.ConfigMap{ObjectMeta: harness.Meta(namespace, "templates"), Data: map[string]string{"login": "app:{{ .password }}"}})
	}

	const content = `generate: {password: {type: Password}}, template: {from: [{configMap: {name: templates}}]}`
	in.declare("Vhost", "main", `{}`)
	in.declare("IAMUser", "uploader", `{accessKey: {}}`)
	in.declare("IAMRole", "orders", `{serviceAccounts: [orders]}`)
	in.declare("SecretDefinition", "drawn", `{exportable: true, `+content+`}`)
	in.declare("SecretPush", "drawn", `{secretRef: {name: drawn}, path: secret/data/shop/drawn, deletionPolicy: Delete}`)
	in.declare("SecretFanout", "copied", `{namespaces: [shop], secret: {`+content+`}}`)
	in.settle()
	in.deleteAll()

	in.checkNothingForbidden()
	in.waitLeft("ConfigMap credkeel-cluster", "ConfigMap templates", "Secret broker")
}
