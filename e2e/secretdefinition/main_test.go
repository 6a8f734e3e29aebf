// Package secretdefinition tests SecretDefinitions against a real Vault, through the binary.
package secretdefinition

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// planted is part of the values that the tests store. It may show up nowhere but in a Secret.
const planted = "pl4nted-s3cr3t"

type (
	definition = secretsv1alpha1.SecretDefinition
	fields     = map[string]any
	texts      = map[string]string
)

// fixture is a namespace with an operator, which reaches Vault through a proxy.
type fixture struct {
	*harness.Harness
	t        *testing.T
	ns       string
	proxy    *harness.Proxy
	operator *harness.Operator
}

// start runs an operator whose refresh never comes, so whatever it does is in answer to an event.
func start(t *testing.T, h *harness.Harness, options ...harness.Option) *fixture {
	f := &fixture{Harness: h, t: t, ns: h.Namespace(), proxy: h.Proxy(h.Stack.Vault.URL)}
	f.operator = h.Operator(append([]harness.Option{
		harness.Controllers("secretdefinition"), harness.Watch(f.ns), h.WithVault(f.proxy.URL),
		harness.Flags("--refresh-interval=1h", "--zap-log-level=debug"),
	}, options...)...)
	t.Cleanup(f.checkNothingLeaked)
	return f
}

// alone starts an operator for one test.
func alone(t *testing.T, options ...harness.Option) *fixture {
	t.Parallel()
	return start(t, harness.New(t), options...)
}

// runAll runs tests side by side on one operator.
func runAll(t *testing.T, tests map[string]func(*fixture)) {
	alone(t).runEach(tests)
}

func (f *fixture) runEach(tests map[string]func(*fixture)) {
	for name, test := range tests {
		f.t.Run(name, func(t *testing.T) {
			t.Parallel()
			own := *f
			own.Harness, own.t = f.For(t), t
			test(&own)
		})
	}
}

func (f *fixture) checkNothingLeaked() {
	places := texts{"the log": f.operator.Log(), "an event": fmt.Sprint(f.NamespaceEvents(f.operator, f.ns))}
	var secrets corev1.SecretList
	for place, list := range map[string]client.ObjectList{
		"a definition": &secretsv1alpha1.SecretDefinitionList{}, "a Secret's metadata": &secrets,
	} {
		f.Must(f.Client.List(f.Context(), list, client.InNamespace(f.ns)))
		for i := range secrets.Items {
			secrets.Items[i].Data = nil
		}
		text, err := json.Marshal(list)
		f.Must(err)
		places[place] = string(text)
	}
	places["the metrics"] = f.operator.Metrics()
	for place, text := range places {
		if strings.Contains(text, planted) {
			f.t.Errorf("a secret value is in %s", place)
		}
	}
}

// put stores a new secret and returns its path.
func (f *fixture) put(data fields) string {
	return f.PutKV(harness.Name("secret"), data)
}

// overwrite stores the next version of a secret.
func (f *fixture) overwrite(path string, data fields) {
	f.PutKV(strings.TrimPrefix(path, "secret/data/"), data)
}

// mount enables a secrets engine at a new path of two segments.
func (f *fixture) mount(engine string, options texts) string {
	path := harness.Name("team") + "/" + engine
	f.Must(f.Vault().Sys().Mount(path, &vault.MountInput{Type: engine, Options: options}))
	return path
}

// draft returns a definition of a new name, whose spec is YAML with formatting verbs.
func (f *fixture) draft(spec string, args ...any) *definition {
	f.t.Helper()
	d := &definition{ObjectMeta: harness.Meta(f.ns, harness.Name("def"))}
	f.Must(yaml.UnmarshalStrict(fmt.Appendf(nil, spec, args...), &d.Spec))
	return d
}

func (f *fixture) define(spec string, args ...any) *definition {
	f.t.Helper()
	d := f.draft(spec, args...)
	f.Create(d)
	return d
}

// synced defines a Secret with one password and any further spec, and waits for it.
func (f *fixture) synced(more string) (d *definition, path string) {
	f.t.Helper()
	path = f.put(fields{"password": planted})
	d = f.define("keysMap: {password: {path: %s, key: password}}\n%s", path, more)
	f.WaitReady(d)
	return d, path
}

func (f *fixture) secret(name string) *corev1.Secret {
	f.t.Helper()
	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, name)}
	f.Must(f.Get(secret))
	return secret
}

// waitData waits until a Secret holds exactly want.
func (f *fixture) waitData(name string, want texts) {
	f.t.Helper()
	f.Eventually(func() error {
		got, err := f.Secret(f.ns, name)
		if diff := cmp.Diff(want, got); err == nil && diff != "" {
			err = errors.New("Secret (-want +got):\n" + diff)
		}
		return err
	})
}

// waitFailure waits for a reason whose message has all of parts. Another message may come
// first, while the operator has yet to hear of a change to the Backend.
func (f *fixture) waitFailure(d *definition, reason string, parts ...string) {
	f.t.Helper()
	f.Eventually(func() error {
		message := f.WaitReason(d, reason).Message
		for _, part := range parts {
			if !strings.Contains(message, part) {
				return fmt.Errorf("message %q lacks %q", message, part)
			}
		}
		return nil
	})
}

// waitAudited waits for a line of the audit log that is about a definition and has all of parts.
func (f *fixture) waitAudited(d *definition, parts ...string) {
	f.t.Helper()
	parts = append(parts, `"logger":"audit"`, d.Name)
	f.Eventually(func() error {
		for line := range strings.Lines(f.operator.Log()) {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
				return nil
			}
		}
		return fmt.Errorf("no line of the log has %q", parts)
	})
}

// checkUntouched fails if a Secret has been written or deleted since it was read.
func (f *fixture) checkUntouched(before *corev1.Secret) {
	f.t.Helper()
	if diff := cmp.Diff(before, f.secret(before.Name)); diff != "" {
		f.t.Errorf("the Secret changed (-before +after):\n%s", diff)
	}
}

func (f *fixture) checkAbsent(name string) {
	f.t.Helper()
	if _, err := f.Secret(f.ns, name); !apierrors.IsNotFound(err) {
		f.t.Errorf("Secret %s: got %v, want it absent", name, err)
	}
}

// checkOutlives deletes a definition, and fails if its Secret goes or is left to the collector.
func (f *fixture) checkOutlives(d *definition, name string) {
	f.t.Helper()
	before := f.secret(name)
	f.Delete(d)
	f.WaitGone(d)
	after := f.secret(name)
	if len(after.OwnerReferences) > 0 || after.UID != before.UID || !cmp.Equal(before.Data, after.Data) {
		f.t.Errorf("the Secret was not kept as it was: %v", after.ObjectMeta)
	}
}

// reads counts the requests for the secret at path, and not those that ask what its mount is.
func (f *fixture) reads(path string) int {
	return f.proxy.Count(harness.Path("/v1/" + path))
}
