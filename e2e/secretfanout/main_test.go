// Package secretfanout tests SecretFanouts against a real API server and Vault, through the binary.
package secretfanout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// planted is the value that the tests store. It may show up nowhere but in a Secret.
const planted = "pl4nted-s3cr3t"

type (
	fanout = secretsv1alpha1.SecretFanout
	texts  = map[string]string
)

// fixture is an operator in a namespace that is no tenant. It reaches Vault and Kubernetes through proxies.
type fixture struct {
	*harness.Harness
	t *testing.T
	// home is the operator's namespace. The name of each of tenants begins with prefix.
	home, prefix string
	tenants      []string
	vault, api   *harness.Proxy
	operator     *harness.Operator
}

func prepare(t *testing.T, h *harness.Harness, tenants int) *fixture {
	f := &fixture{Harness: h, t: t, home: h.Namespace(), prefix: harness.Name("team"), vault: h.Proxy(h.Stack.Vault.URL), api: h.KubernetesProxy()}
	for i := range tenants {
		f.tenants = append(f.tenants, f.namespace(fmt.Sprintf("%02d", i), nil))
	}
	return f
}

// run starts an operator whose refresh never comes, so whatever it does is in answer to an event.
func (f *fixture) run(options ...harness.Option) {
	f.operator = f.Operator(harness.Controllers("secretdefinition", "-secretpush"), harness.InNamespace(f.home),
		f.WithVault(f.vault.URL), harness.Through(f.api), harness.Flags("--refresh-interval=1h"), harness.Options(options...))
}

func start(t *testing.T, tenants int) *fixture {
	t.Parallel()
	f := prepare(t, harness.New(t), tenants)
	f.run(harness.Watch(f.tenants...))
	return f
}

// each runs tests side by side on the fixture's operator.
func (f *fixture) each(tests map[string]func(*fixture)) {
	for name, test := range tests {
		f.t.Run(name, func(t *testing.T) {
			t.Parallel()
			own := *f
			own.Harness, own.t = f.For(t), t
			test(&own)
		})
	}
}

func (f *fixture) namespace(suffix string, labels texts) string {
	namespace := &corev1.Namespace{ObjectMeta: harness.Meta("", f.prefix+"-"+suffix)}
	namespace.Labels = labels
	f.Create(namespace)
	return namespace.Name
}

// shippedRules returns what the chart gives one of its roles for some features.
func (f *fixture) shippedRules(role string, features ...string) (rules []rbacv1.PolicyRule) {
	data, err := os.ReadFile(filepath.Join(f.Root, "config", "helm", "credkeel", "files", "rbac.yaml"))
	f.Must(err)
	var catalog map[string]map[string][]rbacv1.PolicyRule
	f.Must(yaml.Unmarshal(data, &catalog))
	for _, feature := range features {
		rules = append(rules, catalog[feature][role]...)
	}
	return rules
}

// allow gives the operator's ServiceAccount a shipped role in a namespace, or with "" in all. It returns the binding.
func (f *fixture) allow(namespace, role string, features ...string) *rbacv1.RoleBinding {
	meta, rules := harness.Meta(namespace, harness.Name(role)), f.shippedRules(role, features...)
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: f.home, Name: "operator"}}
	if namespace == "" {
		f.Create(&rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules},
			&rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}})
		return nil
	}
	binding := &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}}
	f.Create(&rbacv1.Role{ObjectMeta: meta, Rules: rules}, binding)
	return binding
}

func (f *fixture) put(path, value string) {
	f.PutKV(strings.TrimPrefix(path, "secret/data/"), map[string]any{"password": value})
}

// draft returns a fanout of a new name, whose Secret has the password at a new path. spec is YAML,
// with formatting verbs, that adds to that.
func (f *fixture) draft(spec string, args ...any) (fan *fanout, path string) {
	f.t.Helper()
	fan = &fanout{ObjectMeta: harness.Meta(f.home, harness.Name("pull"))}
	path = "secret/data/" + fan.Name
	f.put(path, planted)
	f.Must(yaml.UnmarshalStrict(fmt.Appendf(nil, "secret: {keysMap: {password: {path: %s, key: password}}}", path), &fan.Spec))
	f.Must(yaml.UnmarshalStrict(fmt.Appendf(nil, spec, args...), &fan.Spec))
	if fan.Spec.Namespaces == nil && fan.Spec.NamespaceSelector == nil {
		fan.Spec.Namespaces = []string{f.prefix + "-*"}
	}
	return fan, path
}

func (f *fixture) synced(spec string, args ...any) (fan *fanout, path string) {
	f.t.Helper()
	fan, path = f.draft(spec, args...)
	f.Create(fan)
	f.WaitReady(fan)
	return fan, path
}

func (f *fixture) secret(namespace, name string) *corev1.Secret {
	f.t.Helper()
	secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, name)}
	f.Must(f.Get(secret))
	return secret
}

// plant creates a tenant's own Secret.
func (f *fixture) plant(namespace, name string, annotations texts) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, name), Data: map[string][]byte{"password": []byte("own")}}
	secret.Annotations = annotations
	f.Create(secret)
	return f.secret(namespace, name)
}

// waitPassword waits until the Secret of each namespace holds that and nothing else.
func (f *fixture) waitPassword(name, password string, namespaces ...string) {
	f.t.Helper()
	for _, namespace := range namespaces {
		f.Eventually(func() error {
			got, err := f.Secret(namespace, name)
			if diff := cmp.Diff(texts{"password": password}, got); err == nil && diff != "" {
				err = fmt.Errorf("the Secret in %s (-want +got):\n%.500s", namespace, diff)
			}
			return err
		})
	}
}

// waitStatus waits for a count of namespaces, and for failures written as "namespace Reason".
func (f *fixture) waitStatus(fan *fanout, namespaces int, failed ...string) {
	f.t.Helper()
	f.Eventually(func() error {
		f.Must(f.Get(fan))
		var got []string
		for _, failure := range fan.Status.Failed {
			got = append(got, failure.Namespace+" "+failure.Reason)
		}
		if int(fan.Status.Namespaces) != namespaces || !slices.Equal(got, failed) || fan.Status.ObservedGeneration != fan.Generation {
			return fmt.Errorf("status is %+v, want %d namespaces and the failures %q", fan.Status, namespaces, failed)
		}
		return nil
	})
}

func (f *fixture) waitFailure(fan *fanout, reason, part string) {
	f.t.Helper()
	f.Eventually(func() error {
		if message := f.WaitReason(fan, reason).Message; !strings.Contains(message, part) {
			return errors.New("the message is: " + message)
		}
		return nil
	})
}

// checkUntouched fails if a Secret has been written or deleted since it was read.
func (f *fixture) checkUntouched(secrets ...*corev1.Secret) {
	f.t.Helper()
	for _, before := range secrets {
		if diff := cmp.Diff(before, f.secret(before.Namespace, before.Name)); diff != "" {
			f.t.Errorf("the Secret changed (-before +after):\n%s", diff)
		}
	}
}

func (f *fixture) checkAbsent(name string, namespaces ...string) {
	f.t.Helper()
	for _, namespace := range namespaces {
		if _, err := f.Secret(namespace, name); !apierrors.IsNotFound(err) {
			f.t.Errorf("Secret %s/%s: got %v, want it absent", namespace, name, err)
		}
	}
}
