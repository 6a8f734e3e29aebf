package faults

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// memoryCap is the chart's default memory limit.
const memoryCap = 512 << 20

// capped starts an operator that the kernel refuses memory past the cap, and that must stay under it.
func capped(t *testing.T, h *harness.Harness, options ...harness.Option) *harness.Operator {
	op := h.Operator(options...)
	if h.Raced() {
		return op // The race detector's own memory is several times the program's.
	}
	h.Must(unix.Prlimit(op.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
	t.Cleanup(func() {
		if !op.Running() {
			t.Fatalf("the operator exited with %d", op.Wait())
		}
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", op.PID()))
		h.Must(err)
		peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
		h.Must(err)
		if t.Logf("peak memory: %d MiB", peak>>10); peak<<10 > memoryCap {
			t.Errorf("that is past the cap of %d MiB", memoryCap>>20)
		}
	})
	return op
}

// refused waits until the Ready condition has the reason and a message that says part.
func refused(h *harness.Harness, op *harness.Operator, object corev1alpha1.Object, reason, part string) {
	h.Eventually(func() error {
		if !op.Running() {
			h.Must(fmt.Errorf("the operator died over %s", describe(object)))
		}
		h.Must(h.Get(object))
		ready := meta.FindStatusCondition(object.SyncStatus().Conditions, corev1alpha1.ConditionReady)
		if ready == nil || ready.Reason != reason || !strings.Contains(ready.Message, part) {
			return fmt.Errorf("%s is %v, want %s with %q", describe(object), ready, reason, part)
		}
		return nil
	})
}

// times joins n items, each made from format and its number.
func times(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func TestEndlessReplies(t *testing.T) {
	t.Parallel()
	for scope, limit := range map[corev1alpha1.Scope]string{corev1alpha1.ScopeShared: "32 MiB", corev1alpha1.ScopeLocal: "4 MiB"} {
		t.Run(string(scope), func(t *testing.T) { endlessReplies(t, scope, limit) })
	}
}

// endlessReplies gives every worker of every reconciler a reply that never ends, all at once.
func endlessReplies(t *testing.T, scope corev1alpha1.Scope, limit string) {
	const workers = 16
	h := harness.New(t)
	ns, filler := h.Namespace(), []byte(strings.Repeat(" ", 64<<10))
	var mend []func()
	endless := func(proxy *harness.Proxy, match harness.Match) string {
		mend = append(mend, proxy.Handle(func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(filler)
			}
		}, match))
		return proxy.URL
	}
	// Logins and health checks pass, so that each object gets as far as its own read.
	backends := []*corev1alpha1.Backend{
		vaultBackend(h, ns, endless(h.Proxy(h.Stack.Vault.URL), harness.Path("/v1/secret/data/")), map[string]string{"token": h.Stack.Vault.Token}),
		brokerBackend(h, ns, endless(h.Proxy(h.Stack.RabbitMQ.URL), harness.Path("/api/users"))),
		iamBackend(h, ns, endless(h.Proxy(strictiam.Start(t).URL, harness.KeepHost()), harness.Action("GetGroup"))),
	}
	options := []harness.Option{harness.Watch(ns), harness.Flags("--refresh-interval=5s")}
	if scope == corev1alpha1.ScopeShared {
		options = append(options, harness.InNamespace(ns))
	}
	op := capped(t, h, options...)

	var objects []corev1alpha1.Object
	for i := range workers {
		name := fmt.Sprint("app-", i)
		h.PutKV(ns+"/"+name, map[string]any{"username": "u", "password": "p"})
		for j, object := range []corev1alpha1.Object{
			&definition{ObjectMeta: harness.Meta(ns, name), Spec: secretsv1alpha1.SecretDefinitionSpec{KeysMap: keys(ns + "/" + name)}},
			&user{ObjectMeta: harness.Meta(ns, name)},
			&group{ObjectMeta: harness.Meta(ns, name)},
		} {
			object.SyncSpec().BackendRef = &corev1alpha1.BackendRef{Name: backends[j].Name, Scope: scope}
			h.Create(object)
			objects = append(objects, object)
		}
	}
	for _, backend := range backends {
		backend.Spec.DefaultFor, backend.Spec.Timeout = nil, duration(time.Minute)
		h.Create(backend)
	}
	for _, object := range objects {
		refused(h, op, object, corev1alpha1.ReasonBackendUnavailable, "longer than the limit of "+limit)
	}
	for _, undo := range mend {
		undo()
	}
	for _, object := range objects {
		h.WaitReady(object)
	}
}

func TestTheSchemaRefusesWhatIsPastALimit(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	const (
		users       = "broker.credkeel.io/v1alpha1, kind: User"
		groups      = "iam.credkeel.io/v1alpha1, kind: Group"
		memberships = "iam.credkeel.io/v1alpha1, kind: Membership"
		definitions = "secrets.credkeel.io/v1alpha1, kind: SecretDefinition"
		oneKey      = "keysMap: {k: {path: p}}, "
	)
	list := func(format, item string) func(int) string {
		return func(n int) string { return fmt.Sprintf(format, times(n, item)) }
	}
	text := func(format string) func(int) string {
		return func(n int) string { return fmt.Sprintf(format, strings.Repeat("x", n)) }
	}
	for _, c := range []struct {
		kind, field string
		limit       int
		spec        func(n int) string
	}{
		{users, "username", 255, text("username: %s")},
		{users, "tags", 32, list("tags: [%s]", "t%d")},
		{users, "tags", 64, text("tags: [%s]")},
		{users, "permissions", 128, list("permissions: [%s]", "{vhost: v%d}")},
		{users, "topicPermissions", 128, list("topicPermissions: [%s]", "{vhost: v, exchange: e%d}")},
		{users, "restart", 32, list("restart: [%s]", "{kind: Deployment, name: w%d}")},
		{groups, "name", 128, text("name: %s")},
		{groups, "users", 5000, list("users: [%s]", "u%d")},
		{groups, "policies", 32, list("policies: [%s]", `"arn:aws:iam::aws:policy/p%d"`)},
		{groups, "inlinePolicies", 64, list("inlinePolicies: {%s}", `p%d: "{}"`)},
		{memberships, "groups", 32, list("user: u, groups: [%s]", "g%d")},
		{definitions, "keysMap", 1024, list("keysMap: {%s}", "k%d: {path: p}")},
		{definitions, "dataFrom", 64, list("dataFrom: [%s]", "{path: p%d}")},
		{definitions, "include", 64, list("dataFrom: [{path: p, include: [%s]}]", "f%d")},
		{definitions, "exclude", 64, list("dataFrom: [{path: p, exclude: [%s]}]", "f%d")},
		{definitions, "template.data", 256, list(oneKey+"template: {data: {%s}}", "k%d: v")},
		{definitions, "restart", 32, list(oneKey+"restart: [%s]", "{kind: Deployment, name: w%d}")},
		{definitions, "labels", 64, list(oneKey+"labels: {%s}", "k%d: v")},
		{definitions, "annotations", 64, list(oneKey+"annotations: {%s}", "k%d: v")},
	} {
		try := func(n int) error {
			var object unstructured.Unstructured
			h.Must(yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, metadata: {name: x, namespace: %s}, spec: {%s}}", c.kind, ns, c.spec(n)), &object))
			return h.Client.Create(h.Context(), &object, client.DryRunAll)
		}
		if err := try(c.limit); err != nil {
			t.Errorf("%s at its limit of %d: %.300v", c.field, c.limit, err)
		}
		if err := try(c.limit + 1); err == nil || !strings.Contains(err.Error(), c.field) || !strings.Contains(err.Error(), strconv.Itoa(c.limit)) {
			t.Errorf("%s past its limit: got %.300v, want a refusal that names the field and %d", c.field, err, c.limit)
		}
	}
}

func TestTheOperatorRefusesWhatIsPastALimit(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns := h.Namespace()
	op := capped(t, h, harness.Watch(ns), harness.Controllers("user", "secretdefinition"), h.WithVault(), h.WithRabbitMQ())

	large, longNames := strings.Repeat("x", 900<<10), map[string]any{}
	for i := range 600 {
		longNames[fmt.Sprintf("%0250d", i)] = "v"
	}
	small := h.PutKV(ns+"/small", map[string]any{"v": "v", "deep": strings.Repeat(`{"a":`, 20) + "1" + strings.Repeat("}", 20)})
	for i := range 19 {
		h.PutKV(fmt.Sprint(ns, "/large-", i), map[string]any{"v": large, "small": "v"})
	}
	larges := "secret/data/" + ns + "/large-"
	document := h.PutKV(ns+"/document", map[string]any{"v": "[" + strings.Repeat("0,", 400_000) + "0]"})
	template := func(text string) string {
		return fmt.Sprintf("dataFrom: [{path: %s}], template: {data: {a: %q}}", small, text)
	}
	cases := []struct{ want, spec string }{
		{"1 MiB", "keysMap: {" + times(2, "k%d: {key: v, path: "+larges+"0}") + "}"},
		{"128 KiB", "dataFrom: [{path: " + h.PutKV(ns+"/names", longNames) + "}]"},
		{"256", "keysMap: {" + times(257, "k%[1]d: {path: secret/data/p%[1]d}") + "}"},
		{"16 MiB", "keysMap: {" + times(19, "k%[1]d: {key: small, path: "+larges+"%[1]d}") + "}"},
		{"32 MiB", "keysMap: {k: {key: v.0, path: " + document + "}}"},
		{"16 levels", "keysMap: {k: {key: deep" + strings.Repeat(".a", 20) + ", path: " + small + "}}"},
		{"4 MiB", "template: {includeInputs: false, data: {a: a}}, keysMap: {" + times(5, "k%d: {key: v, path: "+larges+"0}") + "}"},
		{"128 KiB", "dataFrom: [{path: " + small + "}], template: {data: {" + times(9, "k%d: "+strings.Repeat("x", 16<<10)) + "}}"},
		{"4096 $", template(strings.Repeat("$", 4097))},
		{"256 variables", template(times(257, "{{ $v%d := 1 }}"))},
		{"32 levels", template(strings.Repeat("{{ if .v }}", 33) + strings.Repeat("{{ end }}", 33))},
		{"2048 characters", template(`{{ fromJson (repeat 2049 "1") }}`)},
		{"steps", template("{{ range 9999999999999 }}{{ end }}")},
		{"16 MiB", template("{{ repeat 999999999999 .v }}")},
		{"1 MiB", template("{{ repeat 1048577 .v }}")},
	}
	definitions := make([]*definition, len(cases))
	for i, c := range cases {
		definitions[i] = &definition{ObjectMeta: harness.Meta(ns, fmt.Sprint("case-", i))}
		h.Must(yaml.UnmarshalStrict([]byte("{"+c.spec+"}"), &definitions[i].Spec))
		h.Create(definitions[i])
	}
	for i, c := range cases {
		t.Run(c.want, func(t *testing.T) {
			if ready := h.For(t).WaitReason(definitions[i], corev1alpha1.ReasonInvalidSpec); !strings.Contains(ready.Message, c.want) {
				t.Errorf("the message does not name the limit: %s", ready.Message)
			}
		})
	}

	importer := &user{ObjectMeta: harness.Meta(ns, "long"), Spec: brokerv1alpha1.UserSpec{ImportCredentialsSecret: &corev1alpha1.SecretRef{Name: "long"}}}
	h.Create(&corev1.Secret{ObjectMeta: harness.Meta(ns, "long"), StringData: map[string]string{"password": strings.Repeat("x", 4097)}}, importer)
	refused(h, op, importer, corev1alpha1.ReasonInvalidSpec, "4096 bytes")
}
