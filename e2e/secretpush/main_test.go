// Package secretpush tests SecretPush through the built binary: against Vault, moto and the fake key vault.
package secretpush

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type (
	data     = map[string]string
	pushSpec = secretsv1alpha1.SecretPushSpec
)

// fixture is an operator of the cluster "blue" with two tenants, and a store.
type fixture struct {
	*harness.Harness

	t         *testing.T
	op        *harness.Operator
	ns, other string
	store     farSide
	backend   *corev1alpha1.Backend
}

// start leaves the refresh interval long, so that whatever happens within a test was woken.
func start(t *testing.T, opts ...harness.Option) fixture {
	t.Parallel()
	h := harness.New(t)
	f := fixture{Harness: h, t: t, ns: h.Namespace(), other: h.Namespace()}
	f.op = h.Operator(harness.Controllers("secretdefinition"), harness.Watch(f.ns, f.other), h.WithVault(),
		harness.Flags("--cluster-name=blue", "--refresh-interval=1h", "--zap-log-level=debug"), harness.Options(opts...))
	return f
}

// on gives the fixture a shared Backend of its own, which grants both tenants all that a test's paths lead to.
func (f fixture) on(store farSide) fixture {
	f.store, f.backend = store, &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.op.Namespace, harness.Name("store"))}
	login := &corev1.Secret{ObjectMeta: f.backend.ObjectMeta}
	f.backend.Spec, login.StringData = store.backend(corev1alpha1.SecretRef{Name: login.Name})
	paths := corev1alpha1.Patterns{store.path("*")}
	f.backend.Spec.Grants = []corev1alpha1.Grant{{
		Namespaces: corev1alpha1.Patterns{f.ns, f.other},
		Secrets:    &corev1alpha1.SecretsGrant{Paths: paths, WritePaths: paths, Adopt: true},
	}}
	f.Create(login, f.backend)
	return f
}

func (f fixture) run(name string, store func(*harness.Harness) farSide, test func(fixture)) {
	f.t.Run(name, func(t *testing.T) {
		t.Parallel()
		f.Harness, f.t = f.For(t), t
		test(f.on(store(f.Harness)))
	})
}

// source creates an exportable Secret.
func (f fixture) source(values data) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, harness.Name("source")), Data: asBytes(values)}
	secret.Annotations = map[string]string{secretsv1alpha1.ExportableAnnotation: "true"}
	f.Create(secret)
	return secret
}

func asBytes(values data) map[string][]byte {
	converted := map[string][]byte{}
	for key, value := range values {
		converted[key] = []byte(value)
	}
	return converted
}

// push creates a push of a Secret, to a path of its own unless spec has one.
func (f fixture) push(source client.Object, spec pushSpec) *secretsv1alpha1.SecretPush {
	push := &secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(source.GetNamespace(), harness.Name("push")), Spec: spec}
	push.Spec.SecretRef.Name, push.Spec.BackendRef = source.GetName(), &corev1alpha1.BackendRef{Name: f.backend.Name}
	if spec.Path == "" {
		push.Spec.Path = f.store.path(push.Name)
	}
	f.Create(push)
	return push
}

func deleting(spec pushSpec) pushSpec {
	spec.DeletionPolicy = corev1alpha1.DeletionPolicyDelete
	return spec
}

func (f fixture) remove(object client.Object) {
	f.t.Helper()
	f.Delete(object)
	f.WaitGone(object)
}

// again creates a deleted push anew, as a restore does: with another UID and no status.
func (f fixture) again(old *secretsv1alpha1.SecretPush) *secretsv1alpha1.SecretPush {
	push := &secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(old.Namespace, old.Name), Spec: old.Spec}
	f.Create(push)
	return push
}

// fails waits for a reason whose message has part in it.
func (f fixture) fails(object client.Object, reason, part string) {
	f.t.Helper()
	f.Eventually(func() error {
		if message := f.WaitReason(object, reason).Message; !strings.Contains(message, part) {
			return fmt.Errorf("the message %q lacks %q", message, part)
		}
		return nil
	})
}

// holds waits until a secret has exactly these fields, and returns it.
func (f fixture) holds(path string, want data) (held stored) {
	f.t.Helper()
	f.Eventually(func() error {
		var fields data
		if held = f.store.read(path); json.Unmarshal([]byte(held.value), &fields) != nil || !maps.Equal(fields, want) {
			return fmt.Errorf("%s is %+v, want the fields %q", path, held, want)
		}
		return nil
	})
	return held
}

func (f fixture) is(path string, want stored) {
	f.t.Helper()
	if got := f.store.read(path); got != want {
		f.t.Errorf("%s is %+v, want %+v", path, got, want)
	}
}

func markOf(state, cluster string, push client.Object) string {
	return fmt.Sprintf("%s:%s/%s/%s", state, cluster, push.GetNamespace(), push.GetName())
}
