package secretpush

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// credkeel runs a command on a manifest, and returns what it printed with each run of spaces as one.
func credkeel(t *testing.T, h *harness.Harness, manifest string, args ...string) string {
	command := exec.CommandContext(t.Context(), h.Binary, args...)
	command.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + h.Stack.Kubernetes.Kubeconfig, "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + h.Stack.AWS.URL}
	command.Stdin = strings.NewReader(manifest)
	output, err := command.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		h.Must(err)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func object(kind, name, spec string) string {
	group := "secrets."
	if kind == "Backend" {
		group = ""
	}
	return fmt.Sprintf("apiVersion: %scredkeel.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n---\n", group, kind, name, spec)
}

func secret(name, exportable, values string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, annotations: {credkeel.io/exportable: %q}}\nstringData: {%s}\n---\n", name, exportable, values)
}

func TestValidate(t *testing.T) {
	t.Parallel()
	vault := func(name, url string) string {
		return object("Backend", name+", namespace: credkeel-system", "vault: {url: '"+url+"', auth: {token: {secretRef: {name: login}}}}, "+
			"grants: [{namespaces: [shop], secrets: {paths: ['secret/**'], findPaths: ['secret/**'], writePaths: ['secret/data/shop/**']}}]")
	}
	pushOf := func(name, source, path, more string) string {
		return object("SecretPush", name, "backendRef: {name: vault}, secretRef: {name: "+source+"}, path: "+path+more)
	}
	define := func(name, spec string) string {
		return object("SecretDefinition", name, "backendRef: {name: vault}, "+spec)
	}
	fanout := func(namespaces string) string {
		return object("SecretFanout", "all, namespace: credkeel-system", "backendRef: {name: vault}, "+namespaces+", secret: {name: app, dataFrom: [{path: secret/data/shop/db}]}")
	}
	const fine, reads, cycle = " 0 errors", "dataFrom: [{path: secret/data/shop/db}]", `secret "secret/data/shop/db" would flow back into Secret "app" through `
	backend, push := vault("vault", "https://127.0.0.1:1"), pushOf("db", "app", "secret/data/shop/db", "")
	base, labelled := backend+push, "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {tier: web}}\n---\n"

	for name, c := range map[string]struct{ manifest, want string }{
		"the Secret need not be given": {base, fine},
		"nor the Backend":              {push, fine},
		"not exportable":               {base + secret("app", "false", "a: b"), "is not exportable"},
		"a missing key":                {backend + pushOf("db", "app", "secret/data/shop/db", ", fields: {a: typo}") + secret("app", "true", "a: b"), `has no key "typo"`},
		"fields the wrong way round":   {backend + pushOf("db", "app", "secret/data/shop/db", ", fields: {a: 'b/c'}"), "cannot be a key of a Secret"},
		"a value for Vault":            {backend + pushOf("db", "app", "secret/data/shop/db", ", value: a"), "keeps fields"},
		"outside the grant":            {backend + pushOf("db", "app", "secret/data/billing/db", ""), `write to "secret/data/billing/db" is outside`},
		"two for one path":             {base + pushOf("twin", "app", "/secret/data/shop//db", ""), "is also claimed by SecretPush shop/db"},

		"keysMap":                   {base + define("app", "keysMap: {a: {path: /secret/data/shop/db/}}"), cycle + `SecretDefinition "app"`},
		"with no Backend":           {push + define("app", reads), cycle + `SecretDefinition "app"`},
		"another name":              {base + define("def", "name: app, "+reads), cycle + `SecretDefinition "def"`},
		"a shared Secret":           {base + define("part", "name: app, ownership: Keys, "+reads), cycle + `SecretDefinition "part"`},
		"another Secret":            {base + define("reader", reads), fine},
		"another path":              {base + define("app", "dataFrom: [{path: secret/data/shop/DB}]"), fine},
		"find":                      {base + define("app", "dataFrom: [{path: secret/data/shop, find: {name: ^db}}]"), cycle},
		"find by another name":      {base + define("app", "dataFrom: [{path: secret/data/shop, find: {name: ^api}}]"), fine},
		"find next door":            {base + define("app", "dataFrom: [{path: secret/data/sho, find: {}}]"), fine},
		"find by full name":         {base + define("app, annotations: {credkeel.io/value-format: external-secrets}", "dataFrom: [{path: secret/data/shop, find: {name: ^shop/db}}]"), cycle},
		"a template":                {base + define("app", "template: {from: [{secret: {name: mid}}]}") + define("mid", reads), cycle + `SecretDefinition "mid", SecretDefinition "app"`},
		"a fanout":                  {base + fanout("namespaces: ['sh*']"), cycle + `SecretFanout "all"`},
		"a fanout elsewhere":        {base + fanout("namespaces: ['team-*']"), fine},
		"a fanout by label":         {base + labelled + fanout("namespaceSelector: {matchLabels: {tier: web}}"), cycle + `SecretFanout "all"`},
		"a fanout by another label": {base + labelled + fanout("namespaceSelector: {matchLabels: {tier: db}}"), fine},
		"a chain": {
			base + define("mid", reads) + pushOf("next", "mid", "secret/data/shop/next", "") + define("app", "dataFrom: [{path: secret/data/shop/next}]"),
			cycle + `SecretDefinition "mid", SecretPush "next", SecretDefinition "app"`,
		},
		"another Backend of the store": {base + vault("reader", "https://127.0.0.1:1/") + object("SecretDefinition", "app", "backendRef: {name: reader}, "+reads), cycle},
		"a copy from another store":    {base + vault("reader", "https://127.0.0.1:2") + object("SecretDefinition", "app", "backendRef: {name: reader}, "+reads), fine},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := credkeel(t, harness.New(t), c.manifest, "validate", "-n", "shop", "-f", "-"); !strings.Contains(got, c.want) {
				t.Errorf("the output lacks %q: %s", c.want, got)
			}
		})
	}
}

func TestPlanAndStatus(t *testing.T) {
	f := start(t)
	f = f.on(onVault(f.Harness))
	source := f.source(data{"a": "planted-1", "b": "planted-2"})
	push := f.push(source, pushSpec{Fields: data{"x": "a", "y": "b"}})
	f.WaitReason(push, corev1alpha1.ReasonSynced)
	path, ref := push.Spec.Path, "backendRef: {name: "+f.backend.Name+"}, "
	held := f.store.read(path)

	manifest := secret(source.Name, "true", "x: planted-3, z: planted-4") +
		object("SecretPush", push.Name, ref+"secretRef: {name: "+source.Name+"}, path: "+path) +
		object("SecretDefinition", "drawn", "exportable: true, generate: {password: {type: Password}}") +
		object("SecretPush", "drawn", ref+"secretRef: {name: drawn}, path: "+path+"-drawn") +
		object("SecretPush", "lost", ref+"secretRef: {name: lost}, path: "+path+"-lost")
	output := credkeel(t, f.Harness, manifest, "plan", "-n", f.ns, "--operator-namespace", f.op.Namespace, "-f", "-") +
		credkeel(t, f.Harness, "", "status", "-n", f.ns, "--access")
	for _, want := range []string{
		`update secret "` + path + `": add field z; change field x; remove field y`,
		`create secret "` + path + `-drawn"`,
		`Secret "lost" does not exist`,
		"Synced " + source.Name + " push " + path + " keys a, b",
	} {
		if !strings.Contains(output, want) {
			t.Errorf("the output lacks %q: %s", want, output)
		}
	}
	if strings.Contains(output, "planted-") {
		t.Errorf("the output holds a value: %s", output)
	}
	f.is(path, held)
	f.is(path+"-drawn", stored{})
}
