package gcp

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakegcp"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers/store"
)

type (
	data = map[string]string
	keys = map[string]secretsv1alpha1.KeySource
)

func key(path, version, field string) secretsv1alpha1.KeySource {
	return secretsv1alpha1.KeySource{Source: secretsv1alpha1.Source{Path: path, Version: version}, Key: field}
}

// fixture is a project, two tenants' namespaces, and an operator whose every Google login leads to the fake.
type fixture struct {
	*harness.Harness

	t             *testing.T
	gcp           *fakegcp.Server
	op            *harness.Operator
	shop, billing string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	h := harness.New(t)
	f := &fixture{Harness: h, t: t, gcp: fakegcp.Start(t), shop: h.Namespace(), billing: h.Namespace()}
	f.op = h.Launch(
		harness.Controllers("secretdefinition"), harness.Watch(f.shop, f.billing), harness.Env(f.gcp.Env()...),
		harness.Flags("--refresh-interval=1s", "--zap-log-level=debug"))
	return f
}

// backend creates one at the fake. If it is shared, it grants both tenants every name that starts with app--.
func (f *fixture) backend(namespace string, spec corev1alpha1.GCP) (*corev1alpha1.Backend, *corev1alpha1.BackendRef) {
	f.t.Helper()
	if spec.Project = fakegcp.Project; spec.Endpoint == "" {
		spec.Endpoint = corev1alpha1.URL(f.gcp.URL)
	}
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(namespace, harness.Name("gcp")), Spec: corev1alpha1.BackendSpec{GCP: &spec}}
	ref := &corev1alpha1.BackendRef{Name: backend.Name, Scope: corev1alpha1.ScopeLocal}
	if namespace == f.op.Namespace {
		paths := corev1alpha1.Patterns{"app--*"}
		ref.Scope, backend.Spec.Grants = "", []corev1alpha1.Grant{{
			Namespaces: corev1alpha1.Patterns{f.shop, f.billing},
			Secrets:    &corev1alpha1.SecretsGrant{Paths: paths, FindPaths: paths, WritePaths: paths},
		}}
	}
	f.Create(backend)
	return backend, ref
}

func (f *fixture) keySecret(namespace, file string) *corev1alpha1.SecretRef {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, harness.Name("key")), StringData: data{"credentials.json": file}}
	f.Create(secret)
	return &corev1alpha1.SecretRef{Name: secret.Name}
}

func (f *fixture) define(namespace string, backend *corev1alpha1.BackendRef, keys keys, from ...secretsv1alpha1.DataSource) *secretsv1alpha1.SecretDefinition {
	f.t.Helper()
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(namespace, harness.Name("app"))}
	definition.Spec.BackendRef, definition.Spec.KeysMap, definition.Spec.DataFrom = backend, keys, from
	f.Create(definition)
	return definition
}

func (f *fixture) waitData(definition *secretsv1alpha1.SecretDefinition, want data) {
	f.t.Helper()
	f.WaitReady(definition)
	f.Eventually(func() error {
		got, err := f.Secret(definition.Namespace, definition.Name)
		if err == nil && !maps.Equal(got, want) {
			return fmt.Errorf("the Secret holds %q, want %q", got, want)
		}
		return err
	})
}

func (f *fixture) fails(definition *secretsv1alpha1.SecretDefinition, reason, text string) {
	f.t.Helper()
	if ready := f.WaitReason(definition, reason); !strings.Contains(ready.Message, text) {
		f.t.Errorf("the message %q lacks %q", ready.Message, text)
	}
}

func TestReadingAndFindingWithAKey(t *testing.T) {
	f := newFixture(t)
	const region = "europe-west1"
	f.gcp.Allow(account, "", fakegcp.Read, fakegcp.Find)
	backend, ref := f.backend(f.op.Namespace, corev1alpha1.GCP{Location: region, SecretRef: f.keySecret(f.op.Namespace, f.gcp.Key(account))})
	for name, env := range (data{"app--db": "prod", "app--cache": "dev", "app--off": "prod", "other--db": "prod"}) {
		f.gcp.Put(region, name, `{"password": "planted-1"}`)
		f.gcp.Edit(region, name, func(s *fakegcp.Secret) { s.Labels = data{"env": env} })
	}
	f.gcp.Edit(region, "app--off", func(s *fakegcp.Secret) { s.Versions[0].State = fakegcp.Disabled })
	f.gcp.Edit(region, "app--empty", func(s *fakegcp.Secret) { s.Labels = data{"env": "prod"} })

	definition := f.define(f.shop, ref, keys{"whole": key("app--db", "", ""), "pinned": key("app--db", "1", "password")},
		secretsv1alpha1.DataSource{Source: secretsv1alpha1.Source{Path: "app--"}, Key: "password", Find: &secretsv1alpha1.Find{Tags: data{"env": "prod"}}})
	f.WaitReady(backend)
	f.waitData(definition, data{"whole": `{"password": "planted-1"}`, "pinned": "planted-1", "db": "planted-1"})
	f.gcp.Put(region, "app--db", `{"password": "planted-2"}`)
	f.waitData(definition, data{"whole": `{"password": "planted-2"}`, "pinned": "planted-1", "db": "planted-2"})

	for path, reason := range map[string]string{
		"other--db": corev1alpha1.ReasonDenied, "APP--db": corev1alpha1.ReasonDenied, "app--off": corev1alpha1.ReasonNotFound,
		"app--db/versions/1": corev1alpha1.ReasonInvalidSpec, "projects/shop-prod/secrets/app--db": corev1alpha1.ReasonInvalidSpec,
	} {
		f.fails(f.define(f.shop, ref, keys{"k": key(path, "", "")}), reason, path)
	}
	if slices.ContainsFunc(f.gcp.Calls(), func(c fakegcp.Call) bool { return c.Secret == "other--db" || c.Secret == "app--cache" }) {
		t.Error("a secret that is not granted or not selected was read")
	}
	f.NoLeak(f.op, backend, "planted", "PRIVATE KEY")
	f.NoLeak(f.op, definition, "planted", "PRIVATE KEY")
}

func TestPushingAsTheOperator(t *testing.T) {
	f := newFixture(t)
	f.gcp.Allow(fakegcp.OperatorAccount, "", fakegcp.Push, fakegcp.Delete)
	_, ref := f.backend(f.op.Namespace, corev1alpha1.GCP{})
	source := &corev1.Secret{ObjectMeta: harness.Meta(f.shop, "tls"), Data: map[string][]byte{"keystore": []byte("planted\x00\xff")}}
	source.Annotations = data{secretsv1alpha1.ExportableAnnotation: "true"}
	f.Create(source)
	newPush := func(name string) *secretsv1alpha1.SecretPush {
		push := &secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(f.shop, name)}
		push.Spec = secretsv1alpha1.SecretPushSpec{SecretRef: corev1alpha1.SecretRef{Name: source.Name}, Path: "app--tls", Value: "keystore"}
		push.Spec.BackendRef, push.Spec.DeletionPolicy = ref, corev1alpha1.DeletionPolicyDelete
		f.Create(push)
		return push
	}
	holds := func(want ...fakegcp.Version) {
		t.Helper()
		f.Eventually(func() error {
			if got := f.gcp.Get("", "app--tls"); !slices.Equal(got.Versions, want) || !strings.HasSuffix(got.Annotations[store.MarkKey], "first") {
				return fmt.Errorf("the secret is %+v, want the first push's with %+v", got, want)
			}
			return nil
		})
	}
	one, two := fakegcp.Version{Value: "planted\x00\xff", State: fakegcp.Enabled}, fakegcp.Version{Value: "planted-2", State: fakegcp.Enabled}

	push := newPush("first")
	f.WaitReady(push)
	f.Reconcile(push)
	holds(one)
	f.Update(source, func() { source.Data["keystore"] = []byte(two.Value) })
	holds(one, two)
	f.WaitReason(newPush("second"), corev1alpha1.ReasonConflict)
	f.NoLeak(f.op, push, "planted")

	f.Delete(push)
	f.WaitGone(push)
	again := two
	one.State, two.State = fakegcp.Disabled, fakegcp.Disabled
	holds(one, two)
	f.WaitReady(newPush("first"))
	holds(one, two, again)

	generated := key("app--drawn", "", "")
	generated.Generate = &secretsv1alpha1.Generator{Type: "Password"}
	f.fails(f.define(f.shop, ref, keys{"k": generated}), corev1alpha1.ReasonInvalidSpec, "no create-only write")
	if diff := cmp.Diff([]fakegcp.Login{{Method: "metadata", Principal: fakegcp.OperatorAccount}}, f.gcp.Logins()); diff != "" {
		t.Errorf("logins (-want +got):\n%s", diff)
	}
}

func TestEachTenantIsItself(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]corev1alpha1.GCP{
		"directly":            {Audience: "https:" + fakegcp.Provider},
		"in GKE's pool":       {Audience: fakegcp.GKEProvider},
		"as service accounts": {Audience: fakegcp.Provider, Impersonate: "{namespace}@shop-prod.iam.gserviceaccount.com"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			clusterKeys, err := f.Kubectl("get", "--raw=/openid/v1/jwks")
			f.Must(err)
			f.gcp.TrustCluster(f.Stack.Kubernetes.URL, clusterKeys)
			var principals []string
			for _, namespace := range []string{f.shop, f.billing} {
				f.Create(&corev1.ServiceAccount{ObjectMeta: harness.Meta(namespace, "app")})
				principal := "system:serviceaccount:" + namespace + ":app"
				if email := strings.Replace(spec.Impersonate, "{namespace}", namespace, 1); email != "" {
					f.gcp.AllowActingAs(principal, email)
					principal = email
				}
				f.gcp.Allow(principal, "app--"+namespace, fakegcp.Read)
				f.gcp.Put("", "app--"+namespace, "planted-"+namespace)
				principals = append(principals, principal)
			}
			spec.ServiceAccountName = "app"
			backend, ref := f.backend(f.op.Namespace, spec)
			f.WaitReady(backend)
			if logins := f.gcp.Logins(); len(logins) > 0 {
				t.Errorf("the health check logged in: %v", logins)
			}
			for _, namespace := range []string{f.shop, f.billing} {
				f.waitData(f.define(namespace, ref, keys{"k": key("app--"+namespace, "", "")}), data{"k": "planted-" + namespace})
			}

			// The grant allows it, and the other tenant has just read it.
			foreign := f.define(f.billing, ref, keys{"k": key("app--"+f.shop, "", "")})
			f.fails(foreign, corev1alpha1.ReasonBackendRejected, "secretmanager.versions.access")
			for _, call := range f.gcp.Calls() {
				if !slices.Contains(principals, call.Principal) {
					t.Errorf("%+v is no tenant's", call)
				}
			}
			f.NoLeak(f.op, foreign, "planted", "eyJhbGci")

			if spec.Impersonate != "" {
				f.Update(backend, func() { backend.Spec.GCP.Impersonate = account })
				f.Eventually(func() error { return f.op.Logged("denies acting as", account, "Workload Identity User") })
			} else {
				f.Update(backend, func() { backend.Spec.GCP.Audience = fakegcp.Provider + "-other" })
				f.Eventually(func() error { return f.op.Logged("Google refused the login", "audience") })
			}
		})
	}
}

func TestALocalBackendHasOnlyItsKeyAndTheAllowedHosts(t *testing.T) {
	f := newFixture(t)
	f.op.Restart(harness.Flags("--allowed-backend-hosts=" + strings.TrimPrefix(f.gcp.URL, "https://")))
	f.gcp.Allow(account, "", fakegcp.Read)
	f.gcp.Put("", "db", "v")
	file, unlisted := f.gcp.Key(account), f.Proxy(f.gcp.URL)
	read := func(spec corev1alpha1.GCP) *secretsv1alpha1.SecretDefinition {
		_, ref := f.backend(f.shop, spec)
		return f.define(f.shop, ref, keys{"k": key("db", "", "")})
	}
	f.fails(read(corev1alpha1.GCP{}), corev1alpha1.ReasonDenied, "")
	f.fails(read(corev1alpha1.GCP{ServiceAccountName: "app", Audience: fakegcp.Provider}), corev1alpha1.ReasonDenied, "")
	f.fails(read(corev1alpha1.GCP{SecretRef: f.keySecret(f.shop, strings.Replace(file, f.gcp.URL, unlisted.URL, 1))}), corev1alpha1.ReasonInvalidSpec, "token_uri")
	f.fails(read(corev1alpha1.GCP{Endpoint: corev1alpha1.URL(unlisted.URL), SecretRef: f.keySecret(f.shop, file)}), corev1alpha1.ReasonDenied, "--allowed-backend-hosts")
	if logins := f.gcp.Logins(); len(logins) > 0 || unlisted.Count() > 0 {
		t.Errorf("logins: %v, and requests to a host that is not listed: %v", logins, unlisted.Requests())
	}
	f.waitData(read(corev1alpha1.GCP{SecretRef: f.keySecret(f.shop, file)}), data{"k": "v"})
}

func TestTheSchemaRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const federated = "serviceAccountName: app, audience: '" + fakegcp.Provider + "'"
	for fields, text := range map[string]string{
		federated + ", secretRef: {name: key}":    "not both",
		"serviceAccountName: app":                 "go together",
		"serviceAccountName: app, audience: pool": "workloadIdentityPools",
		"impersonate: '{namespace}@example.com'":  "needs serviceAccountName",
		"location: example.com/":                  "location",
		"keepVersions: 1":                         "keepVersions",
	} {
		manifest := "{apiVersion: credkeel.io/v1alpha1, kind: Backend, metadata: {name: gcp, namespace: default}, spec: {gcp: {project: shop-prod, " + fields + "}}}"
		if err := h.Apply("---\n"+manifest, "--dry-run=server"); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s gave %v, want %q", fields, err, text)
		}
	}
}
