package vault

import (
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func (f *fixture) operator(opts ...harness.Option) *harness.Operator {
	f.t.Helper()
	return f.Operator(append([]harness.Option{harness.Controllers("secretdefinition"), harness.Flags("--refresh-interval=1s")}, opts...)...)
}

// secret makes a Secret of a unique name.
func (f *fixture) secret(namespace string, data map[string]string) corev1alpha1.SecretRef {
	f.t.Helper()
	secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, harness.Name("login")), StringData: data}
	f.Create(secret)
	return corev1alpha1.SecretRef{Name: secret.Name}
}

// backend describes the fixture's Vault, behind its proxy. It is not created yet.
func (f *fixture) backend(namespace string, auth corev1alpha1.VaultAuth) *corev1alpha1.Backend {
	return &corev1alpha1.Backend{
		ObjectMeta: harness.Meta(namespace, f.name),
		Spec:       corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{URL: corev1alpha1.URL(f.proxy.URL), Auth: auth}},
	}
}

// share creates a Backend that grants every path to every namespace, which leaves Vault to decide.
func (f *fixture) share(backend *corev1alpha1.Backend) *corev1alpha1.Backend {
	f.t.Helper()
	backend.Spec.Grants = []corev1alpha1.Grant{{
		Namespaces: corev1alpha1.Patterns{"*"},
		Secrets:    &corev1alpha1.SecretsGrant{Paths: corev1alpha1.Patterns{"secret/data/**"}},
	}}
	f.Create(backend)
	return backend
}

// define copies the field "value" of path, through backend or, if that is nil, the flags.
func (f *fixture) define(namespace, path string, backend *corev1alpha1.Backend) *secretsv1alpha1.SecretDefinition {
	f.t.Helper()
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(namespace, harness.Name("app"))}
	definition.Spec.KeysMap = map[string]secretsv1alpha1.KeySource{"value": {Source: secretsv1alpha1.Source{Path: path}, Key: "value"}}
	if backend != nil {
		definition.Spec.BackendRef = &corev1alpha1.BackendRef{Name: backend.Name}
		if backend.Namespace == namespace {
			definition.Spec.BackendRef.Scope = corev1alpha1.ScopeLocal
		}
	}
	f.Create(definition)
	return definition
}

func (f *fixture) waitValue(definition *secretsv1alpha1.SecretDefinition, want string) {
	f.t.Helper()
	f.WaitReady(definition)
	f.Eventually(func() error {
		data, err := f.Secret(definition.Namespace, definition.Name)
		if err == nil && data["value"] != want {
			return fmt.Errorf("the Secret holds %q, want %q", data, want)
		}
		return err
	})
}

// waitRefusal waits for a reason whose message holds text, since another may come first while
// the operator has yet to hear of the Backend's Secret. The definition's must never have been written.
func (f *fixture) waitRefusal(definition *secretsv1alpha1.SecretDefinition, reason, text string) {
	f.t.Helper()
	f.Eventually(func() error {
		if ready := f.WaitReason(definition, reason); !strings.Contains(ready.Message, text) {
			return fmt.Errorf("the message is %q, want %q in it", ready.Message, text)
		}
		return nil
	})
	if data, err := f.Secret(definition.Namespace, definition.Name); err == nil {
		f.t.Errorf("a refused definition has the Secret %q", data)
	}
}

// enableKubernetes mounts the Kubernetes auth method, which has the API server review each token.
func (f *fixture) enableKubernetes() string {
	f.t.Helper()
	mount, namespace := f.enable("kubernetes"), f.Namespace()
	f.Create(&rbacv1.ClusterRoleBinding{
		ObjectMeta: harness.Meta("", harness.Name("reviewer")),
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:auth-delegator"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: "reviewer"}},
	})
	f.write("auth/"+mount+"/config", object{
		"kubernetes_host":      f.Stack.Kubernetes.URL,
		"kubernetes_ca_cert":   f.Stack.Kubernetes.CAPEM,
		"token_reviewer_jwt":   f.Token(namespace, "reviewer"),
		"disable_local_ca_jwt": true,
	})
	return mount
}

// enableJWT mounts the JWT auth method, which trusts the API server's signing keys.
func (f *fixture) enableJWT() string {
	f.t.Helper()
	keys, err := f.Kubectl("get", "--raw=/openid/v1/jwks")
	f.Must(err)
	issuer, mount := f.Proxy(f.Stack.Kubernetes.URL), f.enable("jwt")
	issuer.Handle(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, keys) })
	f.write("auth/"+mount+"/config", object{"jwks_url": issuer.URL})
	return mount
}

// operatorAccount returns the token of a ServiceAccount named credkeel in own. Its Roles
// there and in the other namespaces allow what the operator needs, but no minting of tokens.
func (f *fixture) operatorAccount(own string, others ...string) string {
	f.t.Helper()
	for _, namespace := range append(others, own) {
		f.bind(own, namespace, rbacv1.PolicyRule{
			APIGroups: []string{"", "credkeel.io", "secrets.credkeel.io", "events.k8s.io"},
			Resources: []string{
				"secrets", "configmaps", "events", "backends", "backends/status",
				"secretdefinitions", "secretdefinitions/status", "secretdefinitions/finalizers",
			},
			Verbs: []string{"*"},
		})
	}
	return f.Token(own, "credkeel")
}

func (f *fixture) bind(own, namespace string, rule rbacv1.PolicyRule) {
	f.t.Helper()
	meta := harness.Meta(namespace, harness.Name("credkeel"))
	f.Create(&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}, &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: own, Name: "credkeel"}},
	})
}
