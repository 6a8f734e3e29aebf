package cli

import (
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestValidateAndPlanReadTemplatesFromTheirInput(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	s := newShell(t, h, "$NS", h.Namespace(), "$OWN", h.Namespace())
	configMap := func(data string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: config, namespace: $NS}\ndata: " + data + "\n---\n"
	}
	definition := func(template string) string {
		return object("SecretDefinition", "app", "{generate: {password: {type: Password}}, type: kubernetes.io/basic-auth, template: {includeInputs: false, "+template+"}}")
	}
	const from = "from: [{configMap: {name: config, keys: [password]}}]"
	app := definition(from)

	const validate = "validate -n $NS -f -"
	s.pipe(app, validate).want(0, "0 errors, 0 warnings")
	s.pipe(definition(from+", data: {a: '{{ .pasword }}'}"), validate).want(1, "{{ .pasword }}")
	s.pipe(app+configMap("{password: '{{ .password }}'}"), validate).want(0, "0 errors, 0 warnings")
	s.pipe(app+configMap("{password: '{{ .pasword }}'}"), validate).want(1, "{{ .pasword }}", "does not exist")
	s.pipe(app+configMap("{other: a}"), validate).want(1, `ConfigMap "config" has no key "password"`)
	fromSecret := definition("from: [{secret: {name: text}}]")
	s.pipe(fromSecret+secret("text", "{password: a}"), validate).want(1, "credkeel.io/exportable")
	s.pipe(fromSecret+secret("text, annotations: {credkeel.io/exportable: 'true'}", "{password: '{{ planted }}'}"), validate).want(1, "line 1").without("planted")

	const plan = "plan -n $NS --operator-namespace $OWN --watch-namespaces $NS -f -"
	s.pipe(app, plan).want(1, `ConfigMap "config" does not exist`)
	s.apply(configMap("{password: '{{ in_the_cluster }}'}"))
	s.pipe(app, plan).want(1, "in_the_cluster")
	s.pipe(app+configMap("{password: '{{ bcrypt .password }}'}"), plan).want(2, `create Secret "app"`, "0 errors")
}

func TestValidateKnowsTheRolloutsOfItsInput(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t))
	const rollout = "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: web}\n---\n"
	restarts := func(name string) string {
		return rollout + object("SecretDefinition", "app", "{keysMap: {a: {path: secret/data/a}}, restart: [{kind: Rollout, name: "+name+"}]}")
	}
	s.pipe(restarts("web"), "validate -n shop -f -").want(0, "0 errors, 0 warnings")
	s.pipe(restarts("wbe"), "validate -n shop -f -").want(0, `Rollout "wbe"`, "1 warning")
}
