package migrate_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	smtypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/fakegcp"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

// A storeRecording is what External Secrets did with other stores than Vault.
type storeRecording struct {
	Stored map[string]struct {
		Versions []string
		Env      string
	}
	Given  string
	Cases  map[string]map[string]storeCase
	Pushes map[string]struct {
		Data  json.RawMessage
		Wrote map[string]string
	}
}

type storeCase struct {
	Spec  json.RawMessage
	Wrote map[string]string
}

// A storeFixture is a namespace whose objects use one store, which has its name.
type storeFixture struct {
	*fixture
	storeRecording

	own, ref string
	relics   []relic
}

func newStoreFixture(t *testing.T) *storeFixture {
	f := &storeFixture{fixture: newFixture(t)}
	f.own = f.Namespace()
	originals.InstallVaultKinds(f.Harness)
	text, err := os.ReadFile(filepath.Join("testdata", "external-secrets-stores.yaml"))
	f.Must(err)
	f.Must(yaml.UnmarshalStrict([]byte(strings.ReplaceAll(string(text), "NAMESPACE", f.ns)), &f.storeRecording))
	return f
}

// leave makes the store, and the ExternalSecrets of the cases with their Secrets.
func (f *storeFixture) leave(kind, provider string, cases map[string]storeCase) {
	f.ref = "{kind: " + kind + ", name: " + f.ns + "}"
	manifests := []string{"{apiVersion: external-secrets.io/v1, kind: " + kind + ", metadata: {name: NAMESPACE}, spec: {provider: " + provider + "}}"}
	for name, c := range cases {
		manifests = append(manifests, fmt.Sprintf("{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: %s}, spec: {secretStoreRef: %s, %s}", name, f.ref, c.Spec[1:]))
	}
	f.given(strings.Join(manifests, "\n---\n"))
	for name, c := range cases {
		f.relics = append(f.relics, f.synced(originals.ExternalSecrets.WithKind("ExternalSecret"), name, c.Wrote))
	}
}

// leavePush makes a PushSecret of the Secret db-orders. It writes several secrets, one of them called value.
func (f *storeFixture) leavePush(data string, state func() any) {
	f.given(f.Given + `---
{apiVersion: external-secrets.io/v1alpha1, kind: PushSecret, metadata: {name: push, finalizers: [pushsecret.externalsecrets.io/finalizer]},
 spec: {secretStoreRefs: [` + f.ref + `], selector: {secret: {name: db-orders}}, data: ` + data + `}}`)
	successor := &secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(f.ns, "push-value")}
	f.relics = append(f.relics, newRelic(successor, state, f.old(originals.PushSecrets.WithKind("PushSecret"), f.ns, "push")))
}

func (f *storeFixture) args(more ...string) []string {
	return append([]string{"--kinds=externalsecret,pushsecret", "--operator-namespace", f.own}, more...)
}

// start runs an operator, and creates the Backend that a dry run writes once redirect has pointed it at the test's server.
func (f *storeFixture) start(redirect func(*corev1alpha1.BackendSpec), opts ...harness.Option) {
	f.Operator(harness.Watch(f.ns), harness.InNamespace(f.own), harness.Controllers("secretdefinition"), harness.Options(opts...))
	dir := f.t.TempDir()
	f.migrate(0, f.args("-o", dir))
	files, err := filepath.Glob(filepath.Join(dir, "*", "backend-*.yaml"))
	f.Must(err)
	f.equal("the number of Backends", 1, len(files))
	text, err := os.ReadFile(files[0])
	f.Must(err)
	backend := &corev1alpha1.Backend{}
	f.Must(yaml.UnmarshalStrict(text, backend))
	redirect(&backend.Spec)
	f.Create(backend)
	f.Eventually(func() error {
		if f.Must(f.Get(backend)); backend.Status.ObservedGeneration != backend.Generation {
			return fmt.Errorf("the operator has not seen Backend %s", backend.Name)
		}
		return nil
	})
}

func (f *storeFixture) handOver() {
	f.t.Helper()
	f.migrate(0, f.args("--apply"), " handed over, 0 left")
	for _, r := range f.relics {
		f.wantHandedOver(r)
	}
}

func (f *storeFixture) toMoto(spec *corev1alpha1.BackendSpec) {
	spec.AWS.Endpoint = corev1alpha1.URL(f.Stack.AWS.URL)
}

func asItIs(*corev1alpha1.BackendSpec) {}

func TestAStoreInSecretsManagerIsHandedOver(t *testing.T) {
	f := newStoreFixture(t)
	moto, pushed := f.Stack.AWS, f.Pushes["secrets"]
	api := secretsmanager.NewFromConfig(moto.Config())
	for name, stored := range f.Stored {
		id := new(f.ns + "/" + name)
		_, err := api.CreateSecret(f.Context(), &secretsmanager.CreateSecretInput{Name: id, Tags: []smtypes.Tag{{Key: new("env"), Value: &stored.Env}}, SecretString: &stored.Versions[0]})
		f.Must(err)
		for _, value := range stored.Versions[1:] {
			_, err := api.PutSecretValue(f.Context(), &secretsmanager.PutSecretValueInput{SecretId: id, SecretString: &value})
			f.Must(err)
		}
	}
	for name, value := range pushed.Wrote {
		_, err := api.CreateSecret(f.Context(), &secretsmanager.CreateSecretInput{
			Name: new(f.ns + "/" + name), SecretBinary: []byte(value), Tags: []smtypes.Tag{{Key: new("managed-by"), Value: new("external-secrets")}},
		})
		f.Must(err)
	}
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "login"), StringData: map[string]string{"id": moto.AccessKeyID, "key": moto.SecretAccessKey}})
	f.leave("ClusterSecretStore", `{aws: {service: SecretsManager, region: `+moto.Region+`, prefix: NAMESPACE/, sessionTagsPolicy: None, auth: {secretRef: {
 accessKeyIDSecretRef: {namespace: NAMESPACE, name: login, key: id}, secretAccessKeySecretRef: {namespace: NAMESPACE, name: login, key: key}}}}}`, f.Cases["secrets"])
	f.leavePush(string(pushed.Data), func() any {
		versions := map[string]string{}
		for name := range pushed.Wrote {
			got, err := api.GetSecretValue(f.Context(), &secretsmanager.GetSecretValueInput{SecretId: new(f.ns + "/" + name)})
			f.Must(err)
			versions[name] = *got.VersionId
		}
		return versions
	})
	f.start(f.toMoto)
	f.handOver()

	t.Log("the grant ends where the store's prefix did")
	f.given("{apiVersion: secrets.credkeel.io/v1alpha1, kind: SecretDefinition, metadata: {name: outside}, spec: {backendRef: {name: NAMESPACE}, keysMap: {a: {path: other/db}}}}")
	f.WaitReason(&secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(f.ns, "outside")}, corev1alpha1.ReasonDenied)
}

func TestAStoreInParameterStoreIsHandedOver(t *testing.T) {
	f := newStoreFixture(t)
	moto, pushed := f.Stack.AWS, f.Pushes["parameters"]
	api := ssm.NewFromConfig(moto.Config())
	put := func(name, value string, overwrite bool, tags ...ssmtypes.Tag) {
		_, err := api.PutParameter(f.Context(), &ssm.PutParameterInput{Name: new("/" + f.ns + "/" + name), Value: &value, Type: ssmtypes.ParameterTypeString, Overwrite: &overwrite, Tags: tags})
		f.Must(err)
	}
	for name, stored := range f.Stored {
		put(name, stored.Versions[0], false, ssmtypes.Tag{Key: new("env"), Value: &stored.Env})
		for _, value := range stored.Versions[1:] {
			put(name, value, true)
		}
	}
	for name, value := range pushed.Wrote {
		put(name, value, false, ssmtypes.Tag{Key: new("managed-by"), Value: new("external-secrets")})
	}
	f.leave("ClusterSecretStore", "{aws: {service: ParameterStore, region: "+moto.Region+", prefix: /NAMESPACE/}}", f.Cases["parameters"])
	f.leavePush(string(pushed.Data), func() any {
		versions := map[string]int64{}
		for name := range pushed.Wrote {
			got, err := api.GetParameter(f.Context(), &ssm.GetParameterInput{Name: new("/" + f.ns + "/" + name)})
			f.Must(err)
			versions[name] = got.Parameter.Version
		}
		return versions
	})
	f.start(f.toMoto, harness.Env("AWS_ACCESS_KEY_ID="+moto.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+moto.SecretAccessKey))
	f.handOver()
}

func TestAStoreForThisClusterIsHandedOverOnceItsSecretsAreOffered(t *testing.T) {
	f := newStoreFixture(t)
	f.given(f.Given)
	f.leave("ClusterSecretStore", "{kubernetes: {remoteNamespace: NAMESPACE, auth: {serviceAccount: {namespace: NAMESPACE, name: reader}}}}", f.Cases["cluster"])
	f.start(asItIs)
	f.migrate(2, f.args("--apply"), "0 handed over")
	for _, r := range f.relics {
		f.wantUntouched(r)
	}
	_, err := f.Kubectl("annotate", "-n", f.ns, "secret", "db", "db-orders", "db-billing", secretsv1alpha1.ReadableByAnnotation+"="+f.ns)
	f.Must(err)
	for _, r := range f.relics {
		f.Reconcile(r.successor)
	}
	f.handOver()
}

func TestATenantsStoreForAnotherClusterIsHandedOver(t *testing.T) {
	f := newStoreFixture(t)
	cluster := f.Stack.Kubernetes
	f.given(f.Given + `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: reader, namespace: NAMESPACE}]}`)
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "login"), StringData: map[string]string{"bearer": f.Token(f.ns, "reader")}})
	f.leave("SecretStore", fmt.Sprintf("{kubernetes: {remoteNamespace: NAMESPACE, server: {url: %q, caBundle: %q}, auth: {token: {bearerToken: {name: login, key: bearer}}}}}",
		cluster.URL, base64.StdEncoding.EncodeToString([]byte(cluster.CAPEM))), f.Cases["cluster"])
	f.start(asItIs, harness.Flags("--allowed-backend-hosts=127.0.0.1"))
	f.handOver()
}

// likeSecretsManager adds to cases the recorded ones for properties and extract. By its source,
// External Secrets spells those alike for Azure and GCP.
func (f *storeFixture) likeSecretsManager(cases map[string]storeCase) map[string]storeCase {
	for _, name := range []string{"properties", "extracted"} {
		cases[name] = f.Cases["secrets"][name]
	}
	return cases
}

const twoPushes = "[{match: {secretKey: password, remoteRef: {remoteKey: value}}}, {match: {remoteRef: {remoteKey: whole}}}]"

func TestAStoreInKeyVaultIsHandedOver(t *testing.T) {
	f := newStoreFixture(t)
	azure := fakeazure.Start(t)
	first := azure.Put("db", "first")
	azure.Put("db", f.Stored["db"].Versions[1])
	azure.Put("App-Orders", "one")
	pushed := f.Pushes["parameters"].Wrote
	for name, value := range pushed {
		azure.Put(name, value)
	}
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "login"), StringData: map[string]string{"id": fakeazure.ClientID, "secret": fakeazure.ClientSecret}})
	f.leave("ClusterSecretStore", fmt.Sprintf(`{azurekv: {vaultUrl: %q, tenantId: %q, environmentType: PublicCloud, authSecretRef: {
 clientId: {namespace: NAMESPACE, name: login, key: id}, clientSecret: {namespace: NAMESPACE, name: login, key: secret}}}}`, azure.URL, fakeazure.TenantID),
		f.likeSecretsManager(map[string]storeCase{
			"version": {json.RawMessage(`{data: [{secretKey: old, remoteRef: {key: secret/db, version: "` + first + `"}}]}`), map[string]string{"old": "first"}},
			"found":   {json.RawMessage(`{dataFrom: [{find: {path: ignored, name: {regexp: ^App-}}}]}`), map[string]string{"App-Orders": "one"}},
		}))
	f.leavePush(twoPushes, func() any {
		var values []string
		for _, name := range slices.Sorted(maps.Keys(pushed)) {
			versions, _ := azure.Versions(name)
			for _, version := range versions {
				values = append(values, version.Value)
			}
		}
		return values
	})
	f.start(asItIs, harness.Env(azure.Env()...))
	f.handOver()
}

func TestAStoreInGCPIsHandedOver(t *testing.T) {
	const account = "reader@" + fakegcp.Project + ".iam.gserviceaccount.com"
	f := newStoreFixture(t)
	gcp := fakegcp.Start(t)
	gcp.Allow(account, "", fakegcp.Read, fakegcp.Find, fakegcp.Push)
	for _, value := range f.Stored["db"].Versions {
		gcp.Put("", "db", value)
	}
	gcp.Put("", "app-orders", "one")
	gcp.Put("", "other-orders", "two")
	for name, value := range f.Pushes["parameters"].Wrote {
		gcp.Put("", name, value)
	}
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "login"), StringData: map[string]string{"key": gcp.Key(account)}})
	f.leave("ClusterSecretStore", "{gcpsm: {projectID: "+fakegcp.Project+", auth: {secretRef: {secretAccessKeySecretRef: {namespace: NAMESPACE, name: login, key: key}}}}}",
		f.likeSecretsManager(map[string]storeCase{
			"version": {json.RawMessage(`{data: [{secretKey: old, remoteRef: {key: db, version: "1"}}]}`), map[string]string{"old": "first"}},
			"found":   {json.RawMessage(`{dataFrom: [{find: {path: app-, name: {regexp: orders}, tags: {env: ignored}}}]}`), map[string]string{"app-orders": "one"}},
		}))
	f.leavePush(twoPushes, func() any { return len(gcp.Get("", "value").Versions) + len(gcp.Get("", "whole").Versions) })
	f.start(func(spec *corev1alpha1.BackendSpec) { spec.GCP.Endpoint = corev1alpha1.URL(gcp.URL) }, harness.Env(gcp.Env()...))
	f.handOver()
}
