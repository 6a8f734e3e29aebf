package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

type finding struct {
	File, Severity, Field, Reason, Message string
	Line                                   int
}

func TestValidateAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t).PrivateCluster("*"))
	const vault = "vault: {url: 'https://vault.example.com', auth: {token: {secretRef: {name: login}}}}"
	good := []string{
		object("User", "empty", "{}"),
		object("User", "nulls", "{tags: null, limits: ~, permissions: []}"),
		object("User", "yaml-one-one", "{adopt: yes, limits: {connections: 0x10}}"),
		object("User", "with-status", "{}\nstatus: {observedGeneration: many}"),
		object("User", "defaults, labels: {a: b}", "{backendRef: {name: b}, refreshInterval: 1m30s}"),
		object("Group", "g", "{users: [alice], policies: ['arn:aws:iam::aws:policy/ReadOnlyAccess']}"),
		object("Membership", "m", "{user: carol, groups: [g]}"),
		object("SecretDefinition", "s", "{keysMap: {tls.crt: {path: secret/data/a, key: k, version: '3'}}}"),
		object("Backend", "b", "{"+vault+"}"),
	}
	bad := []string{
		object("User", "Upper", "{}"),
		object("User", "label, labels: {a: 'b c'}", "{}"),
		object("User", "label-type, labels: {a: 1}", "{}"),
		object("User", "metadata, lables: {}", "{}"),
		object("User", "finalizer, finalizers: ['a b']", "{}"),
		object("User", "unknown", "{usrname: a}"),
		object("User", "case", "{Username: a}"),
		object("User", "bool", "{username: no}"),
		object("User", "enum", "{mode: enforce}"),
		object("User", "fraction", "{limits: {connections: 1.5}}"),
		object("User", "overflow", "{limits: {connections: 4294967296}}"),
		object("User", "null-item", "{tags: [null]}"),
		object("User", "reserved", "{tags: [protected]}"),
		object("User", "twice", "{permissions: [{vhost: a}, {vhost: a}]}"),
		object("User", "both", "{backendRef: {name: b}, rabbitmqClusterReference: {name: c}}"),
		object("User", "short", "{refreshInterval: 4s}"),
		object("User", "long", "{username: "+strings.Repeat("a", 2000)+"}"),
		object("Group", "pattern", "{name: 'a b'}"),
		object("Membership", "required", "{groups: [g]}"),
		object("SecretDefinition", "nothing", "{}"),
		object("SecretDefinition", "dots", "{dataFrom: [{path: secret/../sys}]}"),
		object("SecretDefinition", "number", "{keysMap: {a: {path: p, version: 3}}}"),
		object("Backend", "none", "{}"),
		object("Backend", "set", "{defaultFor: [SecretDefinition, SecretDefinition], "+vault+"}"),
		object("Backend", "mismatch", "{defaultFor: [User], "+vault+"}"),
		object("Users", "kind", "{}"),
	}
	all := slices.Concat(good, bad)
	for i, text := range all {
		s.write(fmt.Sprint("all/", i, ".yaml"), text)
	}
	namespace := s.Namespace()
	var report struct{ Findings []finding }
	s.run("validate -o json -f all -n " + namespace).want(1).decode(&report)

	for i, text := range all {
		var ours []finding
		for _, f := range report.Findings {
			if f.File == fmt.Sprint("all/", i, ".yaml") {
				ours = append(ours, f)
			}
		}
		sent := &unstructured.Unstructured{}
		s.Must(yaml.Unmarshal([]byte(text), sent))
		sent.SetNamespace(namespace)
		theirs := s.Client.Create(s.Context(), sent, client.DryRunAll, client.FieldValidation("Strict"))
		if refused := i >= len(good); (theirs != nil) != refused || (len(ours) > 0) != refused {
			t.Errorf("%s\nthe API server says %v\nvalidate says %v", text, theirs, ours)
			continue
		}
		for _, f := range ours {
			if strings.HasPrefix(f.Field, "spec") && !strings.Contains(theirs.Error(), f.Field) {
				t.Errorf("validate blames %s, and the API server says %v", f.Field, theirs)
			}
		}
	}
}

const backends = `apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: vault, namespace: credkeel-system}
spec:
  defaultFor: [SecretDefinition]
  vault: {url: "https://vault.example.com", auth: {token: {secretRef: {name: login}}}}
  grants:
  - {namespaces: [shop], secrets: {paths: ["secret/data/{namespace}/**"]}}
  - {namespaceSelector: {matchLabels: {tier: gold}}, secrets: {paths: ["secret/data/gold/*"]}}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: broker, namespace: credkeel-system}
spec:
  defaultFor: [User]
  rabbitmq: {url: "https://broker.example.com", secretRef: {name: login}}
  grants: [{namespaces: [shop], users: {names: ["app-*"], vhosts: [shop]}}]
`

func TestValidateJudgesGrantsAndClaimsWithoutACluster(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t))
	s.env = nil
	s.write("backends.yaml", backends)
	namespace := func(labels string) string {
		return "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: " + labels + "}\n"
	}
	gold := object("SecretDefinition", "a", "{dataFrom: [{path: secret/data/gold/x}]}")
	imports := object("User", "a", "{importCredentialsSecret: {name: mine}}")
	const line = "validate -n shop -f backends.yaml -f -"

	s.pipe(object("SecretDefinition", "a", "{dataFrom: [{path: /secret/data/shop//db}]}"), line).want(0, "Checked 3 objects: 0 errors, 0 warnings.")
	s.pipe(gold+namespace("{tier: gold}"), line).want(0, "0 errors, 0 warnings")
	s.pipe(gold+namespace("{}"), line).want(1, `<stdin>:1: error: SecretDefinition shop/a: Denied: path "secret/data/gold/x" is outside`)
	s.pipe(gold, line).want(0, "warning", "Namespace shop is not in the input")
	s.pipe(gold, "validate -f -").want(0, "Grants were not checked for 1 object")
	s.pipe(imports, line).want(0, "warning", "may hold another username")
	s.pipe(imports+secret("mine", "{username: admin, password: planted}"), line).want(1, `username "admin" is outside`).without("planted")
	s.pipe(object("User", "a", "{username: app-a, permissions: [{vhost: billing}]}"), line).want(1, `vhost "billing" is outside`)

	s.pipe(object("User", "a", "{username: x}")+object("User", "b, namespace: other", "{username: x}")+
		object("User", "elsewhere", "{username: x, backendRef: {name: other}}")+
		object("Group", "a", "{name: Devs}")+object("Group", "b", "{name: devs}")+
		object("SecretDefinition", "a-user-credentials", "{dataFrom: [{path: p}]}")+
		object("SecretDefinition", "t", "{template: {data: {a: '{{ .a'}}}")+
		object("Group", "a", "{}"), "validate -f -").want(1,
		`:6: error: User other/b: Conflict: broker user "x" is also claimed by User default/a`,
		`:21: error: Group default/b: Conflict: IAM group "devs"`,
		`:26: error`, `Secret "a-user-credentials" is also claimed by User default/a`,
		":31: error: SecretDefinition default/t: InvalidSpec",
		":36: error", "also declared at <stdin>:16", "5 errors")
}

func TestValidateNamesFileAndLine(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t))
	const user = "apiVersion: broker.credkeel.io/v1alpha1\nkind: User\nmetadata:\n  name: a\nspec:\n  permissions:\n  - vhost: shop\n    raed: x\n"
	s.write("base/user.yaml", "\ufeff"+strings.ReplaceAll("---\n# empty\n---\n"+user, "\n", "\r\n"))
	s.write("base/kustomization.yaml", "resources: [user.yaml]\n")
	s.write("prod/kustomization.yaml", "resources: [../base]\nnamespace: shop\nnamePrefix: prod-\n")
	s.write("list.json", "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n{\"apiVersion\": \"iam.credkeel.io/v1alpha1\", \"kind\": \"Group\", \"metadata\": {\"name\": \"g\"},\n\"spec\": {\"\\u001b[2J\": 1}}]}")

	s.run("validate -k prod").want(1, "base/user.yaml:11: error: User shop/prod-a: spec.permissions[0].raed: unknown field")
	s.run("validate -f base list.json missing.yaml").want(1,
		"base/kustomization.yaml:1: warning", "use -k base", "base/user.yaml:11: error", `list.json:3: error: Group default/g: spec.\x1b[2J`, "missing.yaml: error: no such file").without("\x1b")
	s.pipe(strings.Replace(user, "raed", "vhost", 1), "validate -f -").want(1, `<stdin>:8: error: User default/a: the key "vhost" is written twice`)
	s.pipe("", "validate -f -").want(1, "the input holds no objects")
	s.run("validate").want(1, "name the manifests with -f")
	s.run("validate -n shop -f "+s.Root+"/config/samples/user.yaml -k "+s.Root+"/config/default").want(0, "Checked 1 object: 0 errors")
	s.run("validate -n shop -f "+s.Root+"/config/samples").want(0, "0 errors, 0 warnings")
}
