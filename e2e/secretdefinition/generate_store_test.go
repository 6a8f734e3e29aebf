package secretdefinition

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictstores"
)

const createPassword = "backendRef: {name: writer}\nkeysMap: {password: {path: %s, key: password, generate: {type: Password}}}\n"

func TestGenerateInTheStore(t *testing.T) {
	f := alone(t)
	f.writerBackend()
	f.runEach(map[string]func(*fixture){
		"created once":         createdOnce,
		"beside other fields":  createdBesideOthers,
		"never after deletion": notCreatedAfterDeletion,
		"nor a failed read":    notCreatedAfterFailure,
		"refusals":             notCreatedWhereRefused,
	})
}

// writerBackend makes the shared Backend "writer", which may read all of secret/ and write some of it.
func (f *fixture) writerBackend() *corev1alpha1.Backend {
	login := &corev1.Secret{ObjectMeta: harness.Meta(f.operator.Namespace, "writer"), StringData: texts{"token": f.Stack.Vault.Token}}
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.operator.Namespace, "writer"), Spec: corev1alpha1.BackendSpec{
		Vault: &corev1alpha1.Vault{
			URL:  corev1alpha1.URL(f.proxy.URL),
			Auth: corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: corev1alpha1.SecretRef{Name: login.Name}}},
		},
		Grants: []corev1alpha1.Grant{{Namespaces: []string{f.ns}, Secrets: &corev1alpha1.SecretsGrant{
			Paths: []string{"secret/data/**", "team-*/kv/*"}, WritePaths: []string{"secret/data/secret-*", "team-*/kv/*"},
		}}},
	}}
	f.Create(login, backend)
	f.WaitReady(backend)
	return backend
}

func unusedPath() string { return "secret/data/" + harness.Name("secret") }

func kvName(path string) string { return strings.TrimPrefix(path, "secret/data/") }

// checkStored fails unless Vault has had so many versions at path, and the last gives the definition's password.
func (f *fixture) checkStored(d *definition, path string, versions int) *vault.KVSecret {
	f.t.Helper()
	stored, err := f.Vault().KVv2("secret").Get(f.Context(), kvName(path))
	f.Must(err)
	if got := f.data(d)["password"]; stored.VersionMetadata.Version != versions || stored.Data["password"] != got || got == "" {
		f.t.Errorf("Vault has version %d of %v, want %d with the password %q", stored.VersionMetadata.Version, stored.Data, versions, got)
	}
	return stored
}

func (f *fixture) checkNotWritten(path string) {
	f.t.Helper()
	if writes := f.proxy.Requests(harness.Writes, harness.Path(kvName(path))); len(writes) > 0 {
		f.t.Errorf("Vault was written to: %v", writes)
	}
}

func createdOnce(f *fixture) {
	path := unusedPath()
	d := f.define(createPassword+"mode: Observe", path)
	f.waitFailure(d, corev1alpha1.ReasonDrifted, "generate password in the store")
	f.checkNotWritten(path)
	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeEnforce })
	f.WaitReady(d)
	f.NoLeak(f.operator, d, f.data(d)["password"])

	secret, keeper, requests := f.secret(d.Name), f.secret(keeperOf(d)), f.proxy.Count(harness.Path(kvName(path)))
	f.Reconcile(d)
	if got := f.proxy.Count(harness.Path(kvName(path))) - requests; got != 1 {
		f.t.Errorf("an idle pass made %d requests, want one read", got)
	}
	f.checkUntouched(secret)
	f.checkUntouched(keeper)

	f.ask(d, rotateAt)
	f.waitWarning(d, "AnnotationIgnored", rotateAt)
	f.checkStored(d, path, 1)
	f.overwrite(path, fields{"password": planted})
	f.Reconcile(d)
	f.waitData(d.Name, texts{"password": planted})
	f.checkSays(f.command("", "status", "--access", "-n", f.ns), d.Name+" generate "+path)
}

func createdBesideOthers(f *fixture) {
	others := fields{"port": json.Number("9007199254740991"), "ratio": json.Number("0.1"), "none": nil, "tls": fields{"on": true}, "text": "<é>\n"}
	path := f.put(others)
	d := f.define(`{backendRef: {name: writer}, keysMap: {password: {path: %s, key: password, generate: {type: Password}}, key: {path: %[1]s, key: ssh, generate: {type: SSHKey}}}}`, path)
	f.WaitReady(d)
	stored, data := f.checkStored(d, path, 2), f.data(d)
	others["password"], others["ssh"] = data["password"], data["key"]
	if diff := cmp.Diff(others, stored.Data); diff != "" || !strings.HasPrefix(data["key.pub"], "ssh-ed25519 ") {
		f.t.Errorf("got the public key %q, and in Vault (-want +got):\n%s", data["key.pub"], diff)
	}
}

func notCreatedAfterDeletion(f *fixture) {
	kv, path := f.Vault().KVv2("secret"), f.put(fields{"password": planted})
	f.Must(kv.Delete(f.Context(), kvName(path)))
	d := f.define(createPassword+"whenMissing: Delete", path)
	f.waitFailure(d, corev1alpha1.ReasonNotFound, "has been deleted")
	f.Must(kv.Undelete(f.Context(), kvName(path), []int{1}))
	f.Reconcile(d)
	f.waitData(d.Name, texts{"password": planted})

	// Vault forgets that there was ever a value, and neither status nor the Secret is left to tell.
	before := f.secret(d.Name)
	f.Must(kv.DeleteMetadata(f.Context(), kvName(path)))
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonNotFound, "has been deleted", keeperOf(d))
	f.checkUntouched(before)
	f.Delete(before)
	_, err := f.Kubectl("patch", "cksecret", d.Name, "--namespace="+f.ns, "--subresource=status", "--type=merge", `--patch={"status":null}`)
	f.Must(err)
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonNotFound, "has been deleted")
	f.checkNotWritten(path)

	_, err = f.Kubectl("annotate", "secret", keeperOf(d), "--namespace="+f.ns, "credkeel.io/seen-in-store-")
	f.Must(err)
	f.WaitReady(d)
	f.checkStored(d, path, 1)
}

func notCreatedAfterFailure(f *fixture) {
	for status, reason := range map[int]string{http.StatusForbidden: corev1alpha1.ReasonBackendRejected, http.StatusInternalServerError: corev1alpha1.ReasonBackendUnavailable} {
		path := unusedPath()
		f.proxy.Fail(status, `{"errors": ["permission denied"]}`, harness.Method(http.MethodGet), harness.Path("/v1/"+path))
		d := f.define(createPassword, path)
		f.waitFailure(d, reason)
		f.checkNotWritten(path)
		f.checkAbsent(d.Name)
		f.Delete(d)
	}
}

func notCreatedWhereRefused(f *fixture) {
	pushed, byFlags := f.put(fields{"user": "app"}), unusedPath()
	f.write("secret/metadata/"+kvName(pushed), fields{"custom_metadata": texts{"credkeel-owner": "owned:other/shop/db"}})
	readOnly, v1 := "secret/data/"+harness.Name("readonly"), f.mount("kv", texts{"version": "1"})+"/db"

	f.waitFailure(f.define(createPassword, pushed), corev1alpha1.ReasonConflict, "SecretPush")
	f.waitFailure(f.define(createPassword, readOnly), corev1alpha1.ReasonDenied, "write to")
	f.waitFailure(f.define(createPassword, v1), corev1alpha1.ReasonInvalidSpec, "create-only")
	f.waitFailure(f.define(`keysMap: {a: {path: %s, generate: {type: UUID}}}`, byFlags), corev1alpha1.ReasonDenied)
	for _, path := range []string{pushed, readOnly, v1, byFlags} {
		f.checkNotWritten(path)
	}
}

func TestTwoClustersAndAKillEndWithOneValue(t *testing.T) {
	t.Parallel()
	clusters := []*fixture{start(t, harness.New(t)), start(t, harness.New(t))}
	for _, f := range clusters {
		f.writerBackend()
	}
	first := clusters[0]
	for versions, path := range map[int]string{1: unusedPath(), 2: first.put(fields{"user": "app"})} {
		var (
			definitions []*definition
			releases    []func()
		)
		for _, f := range clusters {
			write := []harness.Match{harness.Writes, harness.Path("/v1/" + path)}
			releases, definitions = append(releases, f.proxy.Hang(write...)), append(definitions, f.define(createPassword, path))
			f.Eventually(func() error {
				if f.proxy.Count(write...) == 0 {
					return fmt.Errorf("%s has not been written to", path)
				}
				return nil
			})
		}
		for i, f := range clusters {
			releases[i]()
			f.WaitReady(definitions[i])
			f.checkStored(definitions[i], path, versions)
		}
	}

	path := unusedPath()
	d := first.draft(createPassword, path)
	first.killAt(first.proxy, func() { first.Create(d) }, harness.Writes, harness.Path("/v1/"+path))
	first.checkAbsent(d.Name)
	first.operator.Restart()
	first.WaitReady(d)
	first.checkStored(d, path, 1)
}

func TestGenerateInTheOtherStores(t *testing.T) {
	azure := fakeazure.Start(t)
	f := alone(t, harness.Env(azure.Env()...))
	strict := f.Stack.AWS
	strict.URL = strictstores.Start(t).URL

	// A refusal is a part of its message.
	for backend, test := range map[string]struct {
		listable
		creating, adding string
	}{
		"secrets-manager": {listable: listableSecretsManager(f, strict)},
		"parameter-store": {listable: listableParameterStore(f), adding: "no check-and-set"},
		"key-vault":       {listable: listableKeyVault(azure), creating: "no create-only write", adding: "no create-only write"},
	} {
		// The Backends have one name for their logins, so that Secret gets the keys of them all.
		login, own := &corev1.Secret{ObjectMeta: harness.Meta(f.operator.Namespace, loginRef.Name)}, []string{test.root + f.ns + "-*"}
		f.Must(client.IgnoreAlreadyExists(f.Client.Create(f.Context(), login)))
		f.Update(login, func() { login.StringData = test.login })
		test.spec.Grants = []corev1alpha1.Grant{{Namespaces: []string{f.ns}, Secrets: &corev1alpha1.SecretsGrant{Paths: own, WritePaths: own}}}
		f.Create(&corev1alpha1.Backend{ObjectMeta: harness.Meta(f.operator.Namespace, backend), Spec: test.spec})
		test.put(f.ns+"-old", planted, nil)

		for _, entry := range []struct{ name, key, refusal string }{{"-new", "", test.creating}, {"-old", "password", test.adding}} {
			const spec = `{backendRef: {name: %s}, keysMap: {password: {path: "%s", key: "%s"%s}}}`
			path := test.root + f.ns + entry.name
			d := f.define(spec, backend, path, entry.key, ", generate: {type: Password}")
			if entry.refusal != "" {
				f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, entry.refusal)
				continue
			}
			f.WaitReady(d)
			f.waitData(f.define(spec, backend, path, entry.key, "").Name, f.data(d))
		}
		other := f.define(`{backendRef: {name: %s}, keysMap: {v: {path: "%s", key: v}}}`, backend, test.root+f.ns+"-old")
		f.waitData(other.Name, texts{"v": planted})
	}
}
