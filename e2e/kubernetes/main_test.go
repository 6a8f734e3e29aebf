// Package kubernetes tests Kubernetes as a store, through the built binary. The other cluster is
// the same API server, reached by its address with a token of narrow rights.
package kubernetes

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	readableBy = secretsv1alpha1.ReadableByAnnotation
	binary     = "\x00\xff\xfe\x80\"\\\r\n"
)

type data = map[string]string

// fixture is an operator with three tenants, and a default Backend that grants them each other's Secrets.
type fixture struct {
	*harness.Harness

	t                  *testing.T
	op                 *harness.Operator
	home, shop, nearby string
	backend            *corev1alpha1.Backend
}

func tenants(t *testing.T) fixture {
	t.Parallel()
	h := harness.New(t)
	return fixture{Harness: h, t: t, home: h.Namespace(), shop: h.Namespace(), nearby: h.Namespace()}
}

// start leaves the refresh interval long, so that whatever happens within a test was woken.
func (f fixture) start(opts ...harness.Option) fixture {
	f.op = f.Operator(harness.Controllers("secretdefinition"), harness.Watch(f.home, f.shop, f.nearby),
		harness.Flags("--cluster-name=blue", "--refresh-interval=1h", "--zap-log-level=debug"), harness.Options(opts...))
	all := corev1alpha1.Patterns{"*/*"}
	f.backend = &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.op.Namespace, "cluster"), Spec: corev1alpha1.BackendSpec{
		Kubernetes: &corev1alpha1.Kubernetes{}, DefaultFor: []corev1alpha1.Kind{corev1alpha1.KindSecretDefinition},
		Grants: []corev1alpha1.Grant{{Namespaces: corev1alpha1.Patterns{"*"}, Secrets: &corev1alpha1.SecretsGrant{Paths: all, FindPaths: all, WritePaths: all}}},
	}}
	f.Create(f.backend)
	f.WaitReady(f.backend)
	return f
}

func (f fixture) run(name string, test func(fixture)) {
	f.t.Run(name, func(t *testing.T) {
		t.Parallel()
		f.Harness, f.t = f.For(t), t
		test(f)
	})
}

// offer creates a Secret in the namespace home. Its name starts with prefix.
func (f fixture) offer(prefix, to string, values data, edits ...func(*corev1.Secret)) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.home, harness.Name(prefix)), Data: map[string][]byte{}}
	secret.Annotations = map[string]string{readableBy: to}
	for key, value := range values {
		secret.Data[key] = []byte(value)
	}
	for _, edit := range edits {
		edit(secret)
	}
	f.Create(secret)
	return secret
}

func asToken(secret *corev1.Secret) {
	secret.Type, secret.Annotations[corev1.ServiceAccountNameKey] = corev1.SecretTypeServiceAccountToken, "default"
}

func labelled(value string) func(*corev1.Secret) {
	return func(secret *corev1.Secret) { secret.Labels = map[string]string{"example.com/env": value} }
}

func pathOf(object client.Object) string { return client.ObjectKeyFromObject(object).String() }

// define creates a definition, whose spec is YAML without its braces.
func (f fixture) define(namespace, spec string, args ...any) *secretsv1alpha1.SecretDefinition {
	f.t.Helper()
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(namespace, harness.Name("copy"))}
	f.Must(yaml.UnmarshalStrict(fmt.Appendf(nil, "{"+spec+"}", args...), &definition.Spec))
	f.Create(definition)
	return definition
}

// holds waits until the Secret that is called as the object has exactly these values.
func (f fixture) holds(object client.Object, want data) {
	f.t.Helper()
	f.Eventually(func() error {
		got, err := f.Secret(object.GetNamespace(), object.GetName())
		if err == nil && !maps.Equal(got, want) {
			err = fmt.Errorf("%s holds %q, want %q", pathOf(object), got, want)
		}
		return err
	})
}

// fails waits for a reason whose message has part in it, and returns the message.
func (f fixture) fails(object client.Object, reason, part string) (message string) {
	f.t.Helper()
	f.Eventually(func() error {
		if message = f.WaitReason(object, reason).Message; !strings.Contains(message, part) {
			return fmt.Errorf("the message %q lacks %q", message, part)
		}
		return nil
	})
	return message
}

// allow gives the ServiceAccount reader of one namespace some rights in another, and returns the binding.
func (f fixture) allow(account, namespace string, rules ...rbacv1.PolicyRule) *rbacv1.RoleBinding {
	meta := harness.Meta(namespace, harness.Name("reader"))
	binding := &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account, Name: "reader"}},
	}
	f.Create(&rbacv1.Role{ObjectMeta: meta, Rules: rules}, binding)
	f.Eventually(func() error {
		_, err := f.Kubectl("auth", "can-i", "get", "secrets", "-n", namespace, "--as", "system:serviceaccount:"+account+":reader")
		return err
	})
	return binding
}

// copiesBytes checks each way in which a value gets into a Secret. ref is the start of a spec.
func (f fixture) copiesBytes(ref string) {
	source := f.offer("bytes", f.shop, data{"blob": binary, "empty": "", "config.json": `{"port":"<5432>"}`})
	definition := f.define(f.shop, ref+`dataFrom: [{path: %[1]s, prefix: all-}], template: {data: {framed: "[{{ .one }}]"}},
 keysMap: {one: {path: %[1]s, key: blob}, port: {path: %[1]s, key: config.json.port}, whole: {path: %[1]s, whole: true}}`, pathOf(source))
	f.holds(definition, data{
		"all-blob": binary, "all-empty": "", "all-config.json": `{"port":"<5432>"}`, "one": binary, "port": "<5432>", "framed": "[" + binary + "]",
		"whole": `{"blob":{"base64":"AP/+gCJcDQo="},"config.json":"{\"port\":\"<5432>\"}","empty":""}`,
	})
}
