package kubernetes

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// prints runs a command on a manifest. It checks and returns the output, with each run of spaces as one.
func prints(t *testing.T, h *harness.Harness, manifest, args string, wants ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), h.Binary, strings.Fields(args)...)
	command.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + h.Stack.Kubernetes.Kubeconfig, "AWS_EC2_METADATA_DISABLED=true"}
	command.Stdin = strings.NewReader(manifest)
	raw, err := command.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		h.Must(err)
	}
	output := strings.Join(strings.Fields(string(raw)), " ")
	for _, want := range wants {
		if !strings.Contains(output, want) {
			t.Errorf("the output of %s lacks %q: %s", args, want, output)
		}
	}
	return output
}

func document(version, kind, metadata, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n---\n", version, kind, metadata, rest)
}

func definition(name, spec string) string {
	return document("secrets.credkeel.io/v1alpha1", "SecretDefinition", "name: "+name, "spec: {"+spec+"}")
}

func TestValidate(t *testing.T) {
	t.Parallel()
	backend := func(namespace, spec string) string {
		return document("credkeel.io/v1alpha1", "Backend", "name: cluster, namespace: "+namespace, "spec: {"+spec+"}")
	}
	shared := backend("credkeel-system", "kubernetes: {}, defaultFor: [SecretDefinition], grants: [{namespaces: [shop], secrets: {paths: ['platform/*', 'shop/*']}}]")
	const reads = "dataFrom: [{path: platform/db}]"
	manifest, wants := shared, []string{"Checked 12 objects: 10 errors"}
	for name, c := range map[string]struct{ spec, want string }{
		"fine":    {"readableBy: ['team-*'], " + reads, ""},
		"outside": {"dataFrom: [{path: billing/db}]", `"billing/db" is outside`},
		"version": {"dataFrom: [{path: platform/db, version: '1'}]", "keeps no versions"},
		"all":     {"dataFrom: [{path: /, find: {}}]", "give one namespace"},
		"own":     {"dataFrom: [{path: shop/own}]", "is the Secret that this object writes"},
		"keys":    {"ownership: Keys, readableBy: [a], " + reads, "writes nothing but keys"},
		"commas":  {"readableBy: ['a,b'], " + reads, "readableBy[0]"},
	} {
		manifest, wants = manifest+definition(name, c.spec), append(wants, c.want)
	}
	manifest += backend("a", "kubernetes: {}") + backend("b", "kubernetes: {secretRef: {name: login}}") + backend("c", "kubernetes: {url: 'https://127.0.0.1:1'}") +
		document("secrets.credkeel.io/v1alpha1", "SecretPush", "name: push", "spec: {secretRef: {name: db}, path: platform/db}")
	prints(t, harness.New(t), manifest, "validate -n shop -f -", append(wants, "operator's identity", "add its url", "needs a login", "is only read")...)
}

func TestPlanStatusAndDoctor(t *testing.T) {
	f := tenants(t).start()
	live, withdrawn := f.offer("db-live", f.shop, data{"a": "planted"}), f.offer("db-withdrawn", f.shop, data{"a": "planted"})
	f.WaitReady(f.define(f.shop, "readableBy: ['team-*'], "+whole, pathOf(live)))
	gathering := f.define(f.shop, "dataFrom: [{path: %s/db-, find: {}, rewrite: [{regexp: '-.*'}]}]", f.home)
	f.WaitReady(gathering)

	given := func(name, to string) string {
		return document("v1", "Secret", fmt.Sprintf("name: %s, namespace: %s, annotations: {%s: '%s'}", name, f.home, readableBy, to), "stringData: {b: planted}")
	}
	manifest := given("db-new", f.shop) + given(withdrawn.Name, "") + given("void", "a;b") +
		definition("second", fmt.Sprintf(whole, f.shop+"/first")) +
		definition("first", fmt.Sprintf("readableBy: ['*'], "+whole, f.home+"/db-new")) +
		definition("lost", fmt.Sprintf(whole, f.home+"/void")) +
		definition(gathering.Name, fmt.Sprintf("dataFrom: [{path: %s/db-, find: {}, rewrite: [{regexp: '-.*'}]}]", f.home))
	operator := fmt.Sprintf(" --operator-namespace %s --controllers secretdefinition --watch-namespaces %s,%s", f.op.Namespace, f.home, f.shop)
	output := prints(t, f.Harness, manifest, "plan -f - -n "+f.shop+operator,
		`create Secret "first"`, `create Secret "second"`, "add key new; remove key withdrawn", `holds "a;b"`, "1 error")
	if strings.Contains(output, "planted") {
		t.Errorf("the plan holds a value: %s", output)
	}
	prints(t, f.Harness, "", "status --access -n "+f.shop, "secret "+pathOf(live), "offer team-*")
	prints(t, f.Harness, "", "doctor"+operator, "allows the reads of 1 sampled object")
}
