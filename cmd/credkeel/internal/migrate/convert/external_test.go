package convert

import (
	"flag"
	"strings"
	"testing"
	"text/template"

	"pgregory.net/rapid"
)

// world is what the objects of these tests refer to.
const world = `
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: local, namespace: shop, labels: {push: "yes"}},
 spec: {provider: {vault: {server: "https://v", path: kv, auth: {tokenSecretRef: {name: t}}}}}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: old, namespace: shop},
 spec: {provider: {vault: {server: "https://v", version: v1, auth: {tokenSecretRef: {name: t}}}}}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: pin, namespace: shop}, spec: {length: 6, digits: 6, symbols: 0}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: word, namespace: shop}, spec: {symbols: 0}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: SSHKey, metadata: {name: key, namespace: shop}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: ClusterGenerator, metadata: {name: id}, spec: {kind: UUID, generator: {uuidSpec: {}}}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: ClusterGenerator, metadata: {name: ecr},
 spec: {kind: ECRAuthorizationToken, generator: {ecrAuthorizationTokenSpec: {region: eu-west-1}}}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: VaultDynamicSecret, metadata: {name: sts, namespace: shop},
 spec: {path: aws/sts/shop, method: POST, parameters: {ttl: 900, tags: [a, b]}, provider: {server: "https://w", auth: {tokenSecretRef: {name: t}}}}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultConnection, metadata: {name: default, namespace: vso}, spec: {address: "https://v"}}
` + clusterStore + defaultAuth

const (
	clusterStore = `---
{apiVersion: external-secrets.io/v1, kind: ClusterSecretStore, metadata: {name: all},
 spec: {provider: {vault: {server: "https://v", path: kv, auth: {kubernetes: {role: r}}}}}}
`
	defaultAuth = `---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultAuth, metadata: {name: default, namespace: vso}, spec: {method: kubernetes, kubernetes: {role: r}}}
`
	everywhere = "{kind: ClusterSecretStore, name: all}"
	extract    = "dataFrom: [{extract: {key: db}}]"
)

func manifestOf(apiVersion, kind, name, spec string) string {
	return "---\n{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: " + name + ", namespace: shop}, spec: {" + spec + "}}\n"
}

func external(spec string) string {
	return manifestOf("external-secrets.io/v1", "ExternalSecret", "a", "secretStoreRef: {name: local}, "+spec)
}

func generatorEntry(kind, name string) string {
	return "{sourceRef: {generatorRef: {kind: " + kind + ", name: " + name + "}}}"
}

func pushing(name, store, data string) string {
	return manifestOf("external-secrets.io/v1alpha1", "PushSecret", name, "secretStoreRefs: ["+store+"], selector: {secret: {name: a}}, data: ["+data+"]")
}

func pushEntry(key, path, property string) string {
	return "{match: {secretKey: '" + key + "', remoteRef: {remoteKey: '" + path + "', property: '" + property + "'}}}"
}

func vaultSecret(kind, spec, destination string) string {
	return manifestOf("secrets.hashicorp.com/v1beta1", kind, "a", spec+", destination: {name: a, create: true, "+destination+"}")
}

// A conversion is about what the first object becomes, or else why it stays.
type conversion struct{ in, want, not string }

func checkAll(t *testing.T, cases map[string]conversion) {
	t.Helper()
	for name, c := range cases {
		if got := outcome(t, c.in); !strings.Contains(got, c.want) || c.not != "" && strings.Contains(got, c.not) {
			t.Errorf("%s: got %s\nwant %s and not %q", name, got, c.want, c.not)
		}
	}
}

func TestExternalSecrets(t *testing.T) {
	with := func(spec string) string { return external(spec) + world }
	from := func(entries ...string) string { return "dataFrom: [" + strings.Join(entries, ", ") + "]" }
	checkAll(t, map[string]conversion{
		"find from the top":           {in: with(from("{find: {}}")), want: `"path":"kv/data","optional":true,"find":{}`},
		"find with no mount":          {in: with(from("{find: {}, sourceRef: {storeRef: {name: old}}}")), want: "give the store its mount"},
		"a transform that computes":   {in: with(from(`{extract: {key: db}, rewrite: [{transform: {template: "{{ .value | upper }}"}}]}`)), want: "the transform"},
		"a merge":                     {in: with(from("{find: {}, rewrite: [{merge: {}}]}")), want: "rewrite[0].merge cannot be carried over"},
		"two stores":                  {in: with(from("{extract: {key: a}}", "{extract: {key: b}, sourceRef: {storeRef: {name: old}}}")), want: `"path":"b"`},
		"two Backends":                {in: with(from("{extract: {key: a}}", generatorEntry("VaultDynamicSecret", "sts"))), want: "split it in two"},
		"a listing deletes no Secret": {in: with("target: {deletionPolicy: Delete}, " + from("{find: {}}")), want: "emptied, and not deleted", not: "whenMissing"},
		"no Secret":                   {in: with("target: {creationPolicy: None}, " + extract), want: `creationPolicy "None"`},
		"a merge has no labels":       {in: with("target: {creationPolicy: Merge, template: {type: x, metadata: {labels: {a: b}}}}, " + extract), want: "no longer kept up", not: `"labels"`},
		"keys from a template":        {in: with("target: {template: {templateFrom: [{literal: 'a: b'}]}}, " + extract), want: "a literal"},
		"a template in a Secret":      {in: with("target: {template: {templateFrom: [{secret: {name: t, items: [{key: a}]}}]}}, " + extract), want: "credkeel.io/exportable"},

		"only digits":               {in: with(from(generatorEntry("Password", "pin"))), want: `{"type":"Password","length":6,"alphabet":"0123456789"}`, not: "backendRef"},
		"letters and digits":        {in: with(from(generatorEntry("Password", "word"))), want: `{"type":"Password","length":24}`},
		"a password that was drawn": {in: with(from(generatorEntry("Password", "word"))), want: "no longer drawn anew"},
		"one key twice":             {in: with(from(generatorEntry("Password", "word"), generatorEntry("Password", "pin"))), want: `give the key "password"`},
		"an SSH key beside imports": {in: with(from("{extract: {key: a}}", generatorEntry("SSHKey", "key"))), want: "gains the key privateKey.pub"},
		"an unknown generator":      {in: with(from(generatorEntry("Webhook", "w"))), want: `the generator kind "Webhook"`},
		"parameters become text":    {in: with(from(generatorEntry("VaultDynamicSecret", "sts"))), want: `"method":"POST","parameters":{"tags":"a,b","ttl":"900"}`},
		"a registry's plain keys":   {in: with(from(generatorEntry("ClusterGenerator", "ecr"))), want: "loses the key expires_at"},
		"a registry's expiry": {
			in:   with(`target: {template: {data: {a: '{{ index . "expires_at" }}'}}}, ` + from(generatorEntry("ClusterGenerator", "ecr"))),
			want: `template "a" reads expires_at`,
		},
		"a Secret that is pushed": {in: external(extract) + pushing("p", "{name: local}", pushEntry("", "p", "")) + world, want: `"exportable":true`},
	})
}

func TestClusterExternalSecrets(t *testing.T) {
	cluster := func(audience, spec string) string {
		return manifestOf("external-secrets.io/v1", "ClusterExternalSecret", "a", audience+", externalSecretSpec: {"+spec+"}") + world
	}
	const all, plain = "namespaceSelector: {}", "secretStoreRef: " + everywhere + ", " + extract
	checkAll(t, map[string]conversion{
		"every namespace":       {in: cluster(all, plain), want: `"namespaces":["*"]`},
		"names in two ways":     {in: cluster("namespaces: [b], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: a}}", plain), want: `"namespaces":["a","b"]`},
		"values of one label":   {in: cluster("namespaceSelectors: [{matchLabels: {t: a}}, {matchLabels: {t: b}}]", plain), want: `{"key":"t","operator":"In","values":["a","b"]}`},
		"one wide selector":     {in: cluster("namespaceSelectors: [{matchLabels: {t: a, u: b}}]", plain), want: `"matchLabels":{"t":"a","u":"b"}`},
		"different labels":      {in: cluster("namespaceSelectors: [{matchLabels: {t: a}}, {matchLabels: {u: b}}]", plain), want: "in several ways"},
		"none":                  {in: cluster("namespaces: []", plain), want: "selects no namespace"},
		"the children's labels": {in: cluster(all+", externalSecretName: b, externalSecretMetadata: {labels: {x: z}}", plain), want: `"name":"b","dataFrom":[{"path":"kv/data/db"}],"labels":{"x":"z"}`},
		"a store in each":       {in: cluster(all, "secretStoreRef: {name: local}, "+extract), want: `SecretStore "local" of each namespace`},
		"a value for each":      {in: cluster(all, "dataFrom: ["+generatorEntry("ClusterGenerator", "id")+"]"), want: "gives all the same"},
		"a registry token":      {in: cluster(all, "dataFrom: ["+generatorEntry("ClusterGenerator", "ecr")+"]"), want: `"registryToken":{"type":"ECR"}`},
		"a merge":               {in: cluster(all, "target: {creationPolicy: Merge}, "+plain), want: "owns the whole"},
		"no refresh":            {in: cluster(all, "refreshPolicy: CreatedOnce, "+plain), want: "is not refreshed"},
	})
}

func TestPushSecrets(t *testing.T) {
	push := func(data ...string) string { return pushing("p", "{name: local}", strings.Join(data, ", ")) }
	checkAll(t, map[string]conversion{
		"fields of one secret": {in: push(pushEntry("a", "s", "x"), pushEntry("b", "kv/s", "y")) + world, want: `"path":"kv/data/s","fields":{"x":"a","y":"b"},"adopt":true`, not: "p-s"},
		"names that clash":     {in: push(pushEntry("", "a/s", ""), pushEntry("", "b/s", ""), pushEntry("", "T_t", "")) + world, want: `"Name":"p-t-t"`, not: `"p-s"`},
		"another's fields":     {in: push(pushEntry("a", "s", "x")) + pushing("q", everywhere, pushEntry("b", "s", "y")) + world, want: `PushSecret shop/q writes to "kv/data/s" too`},
		"a key that is JSON":   {in: push(pushEntry("a", "s", "")) + world, want: `key "a" has no property`},
		"a Secret in a field":  {in: push(pushEntry("", "s", "x")) + world, want: `property "x" takes the whole Secret`},
		"both whole and part":  {in: push(pushEntry("", "s", ""), pushEntry("a", "s", "x")) + world, want: "choose one"},
		"KV version 1":         {in: pushing("p", "{name: old}", pushEntry("", "kv/s", "")) + world, want: "KV version 1"},
		"a store by label":     {in: pushing("p", `{labelSelector: {matchLabels: {push: "yes"}}}`, pushEntry("", "s", "")) + world, want: `"backendRef":{"name":"local"`},
		"one that fails":       {in: strings.Replace(push(pushEntry("", "s", "")), "spec:", `status: {conditions: [{type: Ready, status: "False"}]}, spec:`, 1) + world, want: "not Ready"},
		"a pattern for a path": {in: pushing("p", everywhere, pushEntry("", "*", "")) + world, want: "would be a pattern"},
	})
}

func TestWhatTheVaultOperatorHasIssued(t *testing.T) {
	const pki = "mount: pki, role: web, commonName: a.example.com"
	checkAll(t, map[string]conversion{
		"a static role":       {in: vaultSecret("VaultDynamicSecret", "mount: db, path: static-creds/a, allowStaticCreds: true", "") + world, want: "loses the key ttl", not: "--allow-changes"},
		"a write to config":   {in: vaultSecret("VaultDynamicSecret", "mount: transit, path: encrypt/a, params: {a: b}", "") + world, want: "only where an engine issues"},
		"some of the fields":  {in: vaultSecret("VaultDynamicSecret", "mount: db, path: creds/a", "transformation: {includes: [user]}") + world, want: "filters out some"},
		"a TLS Secret":        {in: vaultSecret("VaultPKISecret", pki, "type: kubernetes.io/tls") + world, want: `"includeInputs":true`},
		"only the TLS keys":   {in: vaultSecret("VaultPKISecret", pki+", ttl: 30d", `type: kubernetes.io/tls, transformation: {excludes: ["."]}`) + world, want: `"ttl":"720h0m0s"`, not: "template"},
		"an issuer":           {in: vaultSecret("VaultPKISecret", pki+", issuerRef: next", "") + world, want: `"path":"pki/issuer/next/issue/web"`},
		"another format":      {in: vaultSecret("VaultPKISecret", pki+", format: der", "") + world, want: `format "der"`},
		"a serial in the key": {in: vaultSecret("VaultPKISecret", pki, `transformation: {templates: {a: {text: '{{ get .Secrets "serial_number" }}'}}}`) + world, want: "reads serial_number"},
	})
}

func TestGrantsNameWhatIsInUse(t *testing.T) {
	shared := func(spec string) string {
		return manifestOf("external-secrets.io/v1", "ExternalSecret", "a", "secretStoreRef: "+everywhere+", "+spec)
	}
	dynamic := func(spec string) string {
		return defaultAuth + vaultSecret("VaultDynamicSecret", spec, "") + strings.TrimSuffix(world, defaultAuth)
	}
	checkAll(t, map[string]conversion{
		"reading":       {in: clusterStore + shared(extract), want: `"secrets":{"paths":["kv/data/**"]}`},
		"finding":       {in: clusterStore + shared("dataFrom: [{find: {path: apps}}]"), want: `"findPaths":["kv/data/apps/**"]`},
		"pushing":       {in: clusterStore + pushing("p", everywhere, pushEntry("", "s", "")), want: `"writePaths":["kv/data/s"],"adopt":true`},
		"what is left":  {in: clusterStore + pushing("p", everywhere, pushEntry("a", "s", "")), want: "paths", not: "adopt"},
		"a lease":       {in: dynamic("mount: db, path: creds/a"), want: `"dynamicPaths":["db/creds/a"]}`},
		"a static role": {in: dynamic("mount: db, path: static-creds/a"), want: `"unleasedPaths":["db/static-creds/a"]`, not: "dynamicPaths"},
		"a POST":        {in: dynamic("mount: aws, path: sts/a, params: {ttl: 1h}"), want: `"postPaths":["aws/sts/a"],"parameters":["ttl"]`, not: "dynamicPaths"},
	})
}

// A wrong value would become the password, so a Recovery gives the right one or none.
func TestARecoveryIsRightOrEmpty(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	pieces := []string{":", "@", "a", "\n", "{{ .password }}", `{{ index . "password" | urlquery }}`, "{{ .user }}", "{{ .password | len }}", "{{ if .user }}x{{ end }}"}
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "template")
		text, values := strings.Join(parts, ""), rapid.StringMatching(`[a:@+ ]{1,4}`)
		password := values.Draw(t, "password")
		var out strings.Builder
		if err := template.Must(template.New("").Parse(text)).Execute(&out, map[string]string{"password": password, "user": values.Draw(t, "user")}); err != nil {
			t.Fatal(err)
		}
		got := recoverInput("password", map[string]string{"key": text}, false)(map[string][]byte{"key": []byte(out.String())})
		alone := strings.Count(text, "{{") == 1 && strings.Contains(text, "password") && !strings.Contains(text, "len")
		if got != password && (got != "" || alone) {
			t.Fatalf("got %q from %q", got, &out)
		}
	})
}
