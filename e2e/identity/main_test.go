// Package identity tests, through the built binary, the logins as each tenant at AWS and Azure,
// and the logins to Vault with a cloud's identity.
package identity

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type fixture struct {
	*harness.Harness

	t *testing.T
	// own is the operator's namespace.
	own string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	h := harness.New(t)
	return &fixture{Harness: h, t: t, own: h.Namespace()}
}

// operator has so long an interval that an answer that tenants shared would still be there to take.
func (f *fixture) operator(env []string, tenants ...string) *harness.Operator {
	f.t.Helper()
	return f.Operator(harness.InNamespace(f.own), harness.Controllers("secretdefinition", "group"), harness.Watch(tenants...),
		harness.Flags("--refresh-interval=1h", "--zap-log-level=debug"), harness.Env(env...))
}

// backend grants everything if it is shared, so that whatever is refused is refused by the other side.
func (f *fixture) backend(namespace string, spec corev1alpha1.BackendSpec) *corev1alpha1.Backend {
	f.t.Helper()
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(namespace, harness.Name("store")), Spec: spec}
	if all := (corev1alpha1.Patterns{"**"}); namespace == f.own {
		backend.Spec.Grants = []corev1alpha1.Grant{{Namespaces: corev1alpha1.Patterns{"*"}, Secrets: &corev1alpha1.SecretsGrant{Paths: all, WritePaths: all}}}
	}
	f.Create(backend)
	return backend
}

func (f *fixture) ref(backend *corev1alpha1.Backend) *corev1alpha1.BackendRef {
	if backend.Namespace != f.own {
		return &corev1alpha1.BackendRef{Name: backend.Name, Scope: corev1alpha1.ScopeLocal}
	}
	return &corev1alpha1.BackendRef{Name: backend.Name}
}

// define makes the key optional, so that a failed login that passed for a missing secret would show as Ready.
func (f *fixture) define(namespace, path string, backend *corev1alpha1.Backend) *secretsv1alpha1.SecretDefinition {
	f.t.Helper()
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(namespace, harness.Name("app"))}
	key := secretsv1alpha1.KeySource{Source: secretsv1alpha1.Source{Path: path}, Key: "value"}
	key.Optional = true
	definition.Spec.BackendRef, definition.Spec.KeysMap = f.ref(backend), map[string]secretsv1alpha1.KeySource{"value": key}
	f.Create(definition)
	return definition
}

func (f *fixture) waitValue(definition *secretsv1alpha1.SecretDefinition, want string) {
	f.t.Helper()
	f.WaitReady(definition)
	data, err := f.Secret(definition.Namespace, definition.Name)
	f.Must(err)
	if data["value"] != want {
		f.t.Errorf("the Secret holds %q, want the value %q", data, want)
	}
}

func (f *fixture) waitRefusal(object client.Object, reason string, parts ...string) {
	f.t.Helper()
	message := f.WaitReason(object, reason).Message
	for _, part := range parts {
		if !strings.Contains(message, part) {
			f.t.Errorf("got the message %q, want %q in it", message, part)
		}
	}
}

func TestTheSchemaRefusesLoginsThatCannotWork(t *testing.T) {
	f := newFixture(t)
	const (
		aws   = `aws: {region: eu-west-1, serviceAccountName: app, roleARN: "arn:aws:iam::111122223333:role/{namespace}", `
		azure = `azureKeyVault: {url: "https://127.0.0.1", serviceAccountName: app, `
		vault = `vault: {url: "http://127.0.0.1", auth: `
	)
	for spec, want := range map[string]string{
		`aws: {region: eu-west-1, serviceAccountName: app}`:                           "needs roleARN",
		`aws: {region: eu-west-1, audience: a}`:                                       "audience needs serviceAccountName",
		aws + `secretRef: {name: s}}`:                                                 "neither secretRef nor externalID",
		aws + `externalID: e}`:                                                        "neither secretRef nor externalID",
		aws + `blockedUsers: [alice]}`:                                                "serves no IAM kind",
		azure + `}`:                                                                   "needs tenantID",
		azure + `tenantID: t, clientID: /subscriptions/3}`:                            "clientID is a GUID",
		vault + `{aws: {role: r}, gcp: {role: r}}}`:                                   "exactly one of appRole",
		vault + `{gcp: {role: r, serviceAccountEmail: a@b.c, secretRef: {name: s}}}}`: "drop serviceAccountEmail",
	} {
		err := f.Apply("apiVersion: credkeel.io/v1alpha1\nkind: Backend\nmetadata: {name: b}\nspec: {"+spec+"}", "--dry-run=server")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}
