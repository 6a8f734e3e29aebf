package convert

import (
	"encoding/json"
	"flag"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
)

func TestConvert(t *testing.T) {
	object := func(apiVersion, kind, rest string) string {
		return "---\n{apiVersion: " + apiVersion + ", kind: " + kind + ", " + rest + "}\n"
	}
	const named = "metadata: {name: a, namespace: shop}, "
	var (
		store = func(kind, auth string) string {
			return object("external-secrets.io/v1", kind, named+"spec: {provider: {vault: {server: 'https://v', path: kv, "+auth+"}}}")
		}
		group = func(rest string) string { return object("iam.services.k8s.aws/v1alpha1", "Group", rest) }
		vault = func(kind, rest string) string { return object("secrets.hashicorp.com/v1beta1", kind, rest) }
		auth  = vault("VaultAuth", "metadata: {name: default, namespace: vso}, spec: {method: jwt, mount: j, jwt: {role: r, serviceAccount: s}}")
		link  = vault("VaultConnection", "metadata: {name: default, namespace: vso}, spec: {address: 'https://v', caCertSecretRef: ca}") +
			object("v1", "Secret", `metadata: {name: ca, namespace: vso}, stringData: {ca.crt: "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----\nAA==\n-----END PRIVATE KEY-----\n"}`)
		static     = vault("VaultStaticSecret", named+"spec: {type: kv-v1, mount: kv/, path: /p, destination: {name: s, create: true}}")
		restarting = func(rest string) string {
			return strings.Replace(static, "spec: {", "spec: {rolloutRestartTargets: [{kind: Deployment, name: web}, "+rest+", ", 1) + auth + link
		}
	)
	// want and not are about what the first object becomes, or else why it stays.
	for name, c := range map[string]struct{ in, want, not string }{
		"a tenant's store may not borrow the operator": {in: store("SecretStore", "auth: {kubernetes: {role: r}}"), want: "lends to no tenant"},
		"a tenant's ServiceAccount serves it alone": {
			in: store("SecretStore", "auth: {kubernetes: {role: r, serviceAccountRef: {name: s}}}"), want: `"grants":[{"namespaces":["shop"],"secrets":{"paths":["kv/data/**"]}}]`,
		},
		"a Secret in each namespace": {in: store("ClusterSecretStore", "auth: {tokenSecretRef: {name: t}}"), want: "a local Backend"},
		"an unknown login":           {in: store("SecretStore", "auth: {ldap: {}}"), want: "auth.ldap cannot be carried over"},
		"a client certificate":       {in: store("SecretStore", "auth: {cert: {clientCert: {name: c}, secretRef: {name: k}}}"), want: `add the key tls.key to Secret \"c\"`},
		"the default VaultAuth":      {in: auth + link + static, want: `"namespaces":["vso","shop"]`, not: "PRIVATE"},
		"KV version 1 and _raw":      {in: static + auth + link, want: `"path":"kv/p"}],"labels":{},"annotations":{}},"Notes":["the Secret loses the key _raw"`},
		"workloads to restart, each once": {
			in:   restarting("{kind: StatefulSet, name: web}, {kind: Deployment, name: web}, {kind: DaemonSet, name: log}]"),
			want: `"restart":[{"kind":"Deployment","name":"web"},{"kind":"StatefulSet","name":"web"},{"kind":"DaemonSet","name":"log"}]`,
		},
		"the right to restart":        {in: restarting("]"), want: "rbac.restart"},
		"an Argo rollout":             {in: restarting("{kind: argo.Rollout, name: web}]"), want: `{"kind":"Rollout","name":"web"}`},
		"restarts that were off":      {in: restarting("], hmacSecretData: false"), want: "rolloutRestartTargets is dropped", not: `"restart"`},
		"a number for a name":         {in: group(named + "spec: {name: 7}"), want: "needs quotes"},
		"a namespace's policy":        {in: group(named+"spec: {name: g}") + object("v1", "Namespace", "metadata: {name: shop, annotations: {iam.services.k8s.aws/deletion-policy: retain}}"), want: `"Retain"`},
		"a namespace that is unknown": {in: group(named + "spec: {name: g}"), want: "write deletionPolicy: Retain"},
		"a misspelt policy retains":   {in: group("metadata: {name: a, annotations: {services.k8s.aws/deletion-policy: retian}}, spec: {name: g}"), want: `"Retain"`, not: "Namespace"},
		"a Backend of the store's name": {
			in:   store("SecretStore", "auth: {tokenSecretRef: {name: t}}") + object("credkeel.io/v1alpha1", "Backend", named+"spec: {vault: {url: 'https://other'}}"),
			want: "leads elsewhere",
		},
		"an adopted group keeps all": {in: group(`metadata: {name: a, annotations: {services.k8s.aws/adoption-policy: adopt, services.k8s.aws/adoption-fields: '{"name": "g"}'}}, spec: {}`), want: `"name":"g"`, not: "policies"},
		"an adoption has no spec":    {in: group(`metadata: {name: a, annotations: {services.k8s.aws/adoption-fields: '{"name": "g"}'}}`), want: `"name":"g"`},
	} {
		if got := outcome(t, c.in); !strings.Contains(got, c.want) || c.not != "" && strings.Contains(got, c.not) {
			t.Errorf("%s: got %s\nwant %s and not %q", name, got, c.want, c.not)
		}
	}
}

func convertText(t *testing.T, text string) (items []*Item) {
	t.Helper()
	file, err := manifest.Parse("in.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range file.Documents {
		items = append(items, NewItem(d.GroupVersionKind, d.JSON))
	}
	Convert(items, Options{
		Sources: Select(Names()...), OperatorNamespace: "own",
		Check:  func(client.Object) error { return nil },
		Review: func(_, _ client.Object) error { return nil },
		Fetch:  func(schema.GroupKind, string, string) []byte { return nil },
	})
	return items
}

// outcome returns the specs and notes that the first object gets, as JSON, or else why it stays.
func outcome(t *testing.T, text string) string {
	t.Helper()
	first := convertText(t, text)[0]
	if first.Problem != nil {
		return first.Problem.Error()
	}
	var all []byte
	for _, object := range first.Objects() {
		var shown struct {
			Metadata struct{ Name string }
			Spec     json.RawMessage
			Notes    []string
		}
		text, _ := json.Marshal(object)
		if err := json.Unmarshal(text, &shown); err != nil {
			t.Fatal(err)
		}
		shown.Notes = first.Notes
		text, _ = json.Marshal(shown)
		all = append(all, text...)
	}
	return string(all)
}

func TestAPIPath(t *testing.T) {
	for _, c := range []struct{ version, mount, key, want string }{
		{"", "kv", "shop/db", "kv/data/shop/db"},
		{"v2", "team/kv/", "team/kv/shop", "team/kv/data/shop"},
		{"v2", "kv", "kv/data/shop", "kv/data/shop"},
		{"v2", "kv", "data/shop", "kv/data/data/shop"},
		{"v2", "", "kv/shop/db", "kv/data/shop/db"},
		{"v2", "", "team/kv/data/db", "team/kv/data/db"},
		{"v1", "kv", "kv/shop", "kv/shop"},
		{"v1", "", "/kv/shop", "kv/shop"},
	} {
		if got := (&vaultProvider{Version: c.version, Path: c.mount}).apiPath(c.key); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestUnwrapSecrets(t *testing.T) {
	for in, want := range map[string]string{
		`.Secrets.a {{ .Secrets.a }}`:                            `.Secrets.a {{ .a }}`,
		`{{ printf "}} .Secrets" (get .Secrets "b") }}`:          `{{ printf "}} .Secrets" (get . "b") }}`,
		`{{ range $k, $v := .Secrets }}{{ $.Secrets.a }}{{end}}`: `{{ range $k, $v := . }}{{ $.a }}{{end}}`,
		`{{ (fromJson .Secrets.a).host }}`:                       `{{ (fromJson .a).host }}`,
		`{{ .Secrets.db.host }}`:                                 `{{ (fromJson .db).host }}`,
		`{{ .Metadata.version }}`:                                "",
	} {
		if got, err := unwrapSecrets(in); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%s: got %s, %v", in, got, err)
		}
	}
}

func TestFieldPatternsMatchWhatTheirExpressionsDo(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		expression := rapid.StringMatching(`\^?(a|b|\\\.|\.\*){1,4}\$?`).Draw(t, "expression")
		patterns, err := fieldPatterns([]string{expression})
		if err != nil {
			t.Fatal(err)
		}
		glob := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(patterns[0]), `\*`, ".*") + "$")
		for _, field := range rapid.SliceOfN(rapid.StringMatching(`[ab.]{1,5}`), 20, 20).Draw(t, "fields") {
			if glob.MatchString(field) != regexp.MustCompile(expression).MatchString(field) {
				t.Fatalf("%q and %q disagree about %q", expression, patterns[0], field)
			}
		}
	})
}
