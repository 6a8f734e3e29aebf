package azure

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

type keys = map[string]secretsv1alpha1.KeySource

func key(path, version, field string) secretsv1alpha1.KeySource {
	return secretsv1alpha1.KeySource{Source: secretsv1alpha1.Source{Path: path, Version: version}, Key: field}
}

// fixture is a key vault and a tenant's namespace.
type fixture struct {
	*harness.Harness

	t      *testing.T
	azure  *fakeazure.Server
	tenant string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	h := harness.New(t)
	return &fixture{Harness: h, t: t, azure: fakeazure.Start(t), tenant: h.Namespace()}
}

// launch starts an operator whose every Azure login leads to the fake.
func (f *fixture) launch(opts ...harness.Option) *harness.Operator {
	f.t.Helper()
	return f.Launch(append([]harness.Option{
		harness.Controllers("secretdefinition"), harness.Watch(f.tenant),
		harness.Flags("--refresh-interval=1s"), harness.Env(f.azure.Env()...),
	}, opts...)...)
}

func (f *fixture) define(backend *corev1alpha1.BackendRef, keys keys) *secretsv1alpha1.SecretDefinition {
	f.t.Helper()
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(f.tenant, harness.Name("app"))}
	definition.Spec.BackendRef, definition.Spec.KeysMap = backend, keys
	f.Create(definition)
	return definition
}

func (f *fixture) waitData(definition *secretsv1alpha1.SecretDefinition, want map[string]string) {
	f.t.Helper()
	f.WaitReady(definition)
	f.Eventually(func() error {
		data, err := f.Secret(f.tenant, definition.Name)
		if err == nil && !maps.Equal(data, want) {
			return fmt.Errorf("the Secret holds %q, want %q", data, want)
		}
		return err
	})
}

func (f *fixture) backend(namespace string, secret *corev1.Secret) *corev1alpha1.Backend {
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(namespace, harness.Name("azure"))}
	backend.Spec.AzureKeyVault = &corev1alpha1.AzureKeyVault{URL: corev1alpha1.URL(f.azure.URL), TenantID: fakeazure.TenantID, ClientID: fakeazure.ClientID}
	if secret != nil {
		backend.Spec.AzureKeyVault.SecretRef = &corev1alpha1.SecretRef{Name: secret.Name}
	}
	return backend
}

func (f *fixture) clientSecret(namespace, value string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, "azure-login"), StringData: map[string]string{"AZURE_CLIENT_SECRET": value}}
	f.Create(secret)
	return secret
}

func TestSharedBackend(t *testing.T) {
	f := newFixture(t)
	op := f.launch(harness.Flags("--zap-log-level=debug"))
	secret := f.clientSecret(op.Namespace, "planted-wrong-secret")
	backend := f.backend(op.Namespace, secret)
	backend.Spec.Grants = []corev1alpha1.Grant{{
		Namespaces: corev1alpha1.Patterns{f.tenant},
		Secrets:    &corev1alpha1.SecretsGrant{Paths: corev1alpha1.Patterns{"Shop--*"}},
	}}
	f.Create(backend)
	ref := &corev1alpha1.BackendRef{Name: backend.Name}
	pinned := f.azure.Put("shop--db", `{"password": "planted-1"}`)
	f.azure.Put("billing--db", "planted-billing")
	definition := f.define(ref, keys{
		"whole":  key("shop--db", "", ""),
		"field":  key("/SHOP--DB", "", "password"),
		"pinned": key("shop--db", pinned, "password"),
	})
	f.WaitReason(backend, corev1alpha1.ReasonBackendRejected)
	f.WaitReason(definition, corev1alpha1.ReasonBackendRejected)

	f.Update(secret, func() { secret.Data["AZURE_CLIENT_SECRET"] = []byte(fakeazure.ClientSecret) })
	f.WaitReady(backend)
	f.waitData(definition, map[string]string{"whole": `{"password": "planted-1"}`, "field": "planted-1", "pinned": "planted-1"})
	f.azure.Put("shop--db", `{"password": "planted-2"}`)
	f.waitData(definition, map[string]string{"whole": `{"password": "planted-2"}`, "field": "planted-2", "pinned": "planted-1"})

	for path, reason := range map[string]string{
		"billing--db":        corev1alpha1.ReasonDenied,
		"BILLING--DB":        corev1alpha1.ReasonDenied,
		"shop--db/" + pinned: corev1alpha1.ReasonInvalidSpec,
		"shop--missing":      corev1alpha1.ReasonNotFound,
	} {
		f.WaitReason(f.define(ref, keys{"k": key(path, "", "")}), reason)
	}
	f.NoLeak(op, backend, "planted", fakeazure.ClientSecret)
	f.NoLeak(op, definition, "planted", fakeazure.ClientSecret)
}

func TestALocalBackendGetsNoTokenForItsOwnServer(t *testing.T) {
	f := newFixture(t)
	f.launch(harness.Env(f.azure.WorkloadEnv()...), harness.Env("AZURE_CLIENT_SECRET="+fakeazure.ClientSecret))
	f.azure.Put("db", "v")
	backend := f.backend(f.tenant, nil)
	f.Create(backend)
	f.WaitReason(backend, corev1alpha1.ReasonDenied)
	f.WaitReason(f.define(&corev1alpha1.BackendRef{Name: backend.Name, Scope: corev1alpha1.ScopeLocal}, keys{"k": key("db", "", "")}), corev1alpha1.ReasonDenied)
	if logins := f.azure.Logins(); len(logins) > 0 {
		t.Errorf("logins: %+v", logins)
	}
}

func TestLoginsByFlags(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		flags, env       []string
		workload         bool
		method, identity string
	}{
		"client secret, where a flag beats its variable": {
			flags:  []string{"--azure-kv.tenant-id=" + fakeazure.TenantID, "--azure-kv.client-id=" + fakeazure.ClientID},
			env:    []string{"AZURE_CLIENT_ID=another", "AZURE_CLIENT_SECRET=" + fakeazure.ClientSecret},
			method: "secret", identity: fakeazure.ClientID,
		},
		"workload identity":       {workload: true, method: "workload", identity: fakeazure.ClientID},
		"system-assigned":         {method: "managed"},
		"assigned by client id":   {env: []string{"AZURE_MANAGED_CLIENT_ID=" + fakeazure.ClientID}, method: "managed", identity: fakeazure.ClientID},
		"assigned by resource id": {flags: []string{"--azure-kv.managed-resource-id=" + fakeazure.ResourceID}, workload: true, method: "managed", identity: fakeazure.ResourceID},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if tc.workload {
				tc.env = f.azure.WorkloadEnv()
			}
			f.launch(harness.Flags("--azure-kv.name="+f.azure.URL), harness.Flags(tc.flags...), harness.Env(tc.env...))
			f.azure.Put("db", "v")
			f.waitData(f.define(nil, keys{"k": key("db", "", "")}), map[string]string{"k": "v"})

			want := fakeazure.Login{Method: tc.method, Identity: tc.identity, Resource: "https://vault.azure.net"}
			if tc.method != "managed" {
				want.Authority = strings.TrimPrefix(f.azure.URL, "https://")
			}
			if diff := cmp.Diff([]fakeazure.Login{want}, f.azure.Logins()); diff != "" {
				t.Errorf("logins (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTwoStoresByFlagsAreRefused(t *testing.T) {
	f := newFixture(t)
	op := f.launch(harness.Flags("--azure-kv.name="+f.azure.URL), f.WithVault())
	if code := op.Wait(); code != 1 {
		t.Errorf("exit code %d, want 1", code)
	}
	f.Must(op.Logged("--azure-kv.name", "--vault.url"))
}
