package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/google/go-cmp/cmp"
	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// estate is a tenant with everything that has state beyond its spec.
type estate struct {
	tenant
	rotating, importer  *brokerv1alpha1.User
	leased, certificate *secretsv1alpha1.SecretDefinition
	local               *corev1alpha1.Backend
	// previous is the login that the rotation's overlap keeps working.
	previous map[string]string
}

// mountEngines has Vault issue broker logins at <mount>-broker and certificates at <mount>-pki.
func (f fixture) mountEngines() (mount string) {
	mount, broker := harness.Name("issuer"), f.Stack.RabbitMQ
	write := func(path string, fields map[string]any) {
		_, err := f.Vault().Logical().Write(mount+path, fields)
		f.Must(err)
	}
	f.Must(f.Vault().Sys().Mount(mount+"-broker", &vault.MountInput{Type: "rabbitmq"}))
	write("-broker/config/connection", map[string]any{"connection_uri": broker.URL, "username": broker.Username, "password": broker.Password, "verify_connection": false})
	write("-broker/roles/app", map[string]any{"vhosts": `{"/": {"configure": "^$", "write": "^$", "read": "^$"}}`})
	f.Must(f.Vault().Sys().Mount(mount+"-pki", &vault.MountInput{Type: "pki"}))
	write("-pki/root/generate/internal", map[string]any{"common_name": "Root", "key_type": "ec", "ttl": "72h"})
	write("-pki/roles/app", map[string]any{"allow_any_name": true, "key_type": "ec", "ttl": "24h"})
	return mount
}

func (f fixture) createEstate(mount string) *estate {
	e := &estate{tenant: f.createTenant()}
	meta := func(prefix string) metav1.ObjectMeta { return harness.Meta("shop", harness.Name(prefix)) }
	e.rotating = &brokerv1alpha1.User{ObjectMeta: meta("rotating"), Spec: *e.user.Spec.DeepCopy()}
	e.rotating.Spec.Rotation = &brokerv1alpha1.Rotation{Overlap: &metav1.Duration{Duration: time.Hour}}
	e.importer = &brokerv1alpha1.User{ObjectMeta: meta("importer"), Spec: *e.user.Spec.DeepCopy()}
	e.importer.Spec.ImportCredentialsSecret = &corev1alpha1.SecretRef{Name: "given"}
	e.local = &corev1alpha1.Backend{ObjectMeta: meta("local"), Spec: corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{
		URL: corev1alpha1.URL(f.Stack.Vault.URL), Auth: corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: corev1alpha1.SecretRef{Name: "given"}}},
	}}}
	e.leased = &secretsv1alpha1.SecretDefinition{ObjectMeta: meta("leased")}
	e.leased.Spec.Dynamic = &secretsv1alpha1.Dynamic{Path: mount + "-broker/creds/app"}
	e.certificate = &secretsv1alpha1.SecretDefinition{ObjectMeta: meta("certificate")}
	e.certificate.Spec.BackendRef = &corev1alpha1.BackendRef{Name: e.local.Name, Scope: corev1alpha1.ScopeLocal}
	e.certificate.Spec.Certificate = &secretsv1alpha1.Certificate{Path: mount + "-pki/issue/app", CommonName: "shop.example.com"}
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta("shop", "given"), StringData: map[string]string{"password": harness.Name("given"), "token": f.Stack.Vault.Token}},
		e.rotating, e.importer, e.local, e.leased, e.certificate)
	e.settle()

	e.previous = e.secrets()[e.rotating.Name+"-user-credentials"]
	f.Update(e.rotating, func() { e.rotating.Annotations[brokerv1alpha1.RotateAtAnnotation] = "once" })
	f.Eventually(func() error {
		if f.Must(f.Get(e.rotating)); e.rotating.Status.Rotation.PreviousUsername == "" {
			return fmt.Errorf("%s has not rotated", e.rotating.Name)
		}
		return nil
	})
	e.settle()
	return e
}

// settle waits until every object is Ready after a look at its backend.
func (e *estate) settle() {
	e.f.t.Helper()
	for _, object := range append(e.objects(), e.local, e.rotating, e.importer, e.leased, e.certificate) {
		e.f.WaitReady(object)
		e.f.Reconcile(object)
		e.f.WaitReady(object)
	}
}

// secrets returns the content of each Secret. It requires their owners to exist, so that none is
// about to be collected.
func (e *estate) secrets() map[string]map[string]string {
	f := e.f
	f.t.Helper()
	var list corev1.SecretList
	f.Must(f.Client.List(f.Context(), &list, client.InNamespace("shop")))
	uids, contents := f.kubectl("get", "credkeel", "--namespace=shop", "--output=jsonpath={.items[*].metadata.uid}"), map[string]map[string]string{}
	for _, secret := range list.Items {
		owners := secret.OwnerReferences
		if secret.Annotations[corev1alpha1.OwnerAnnotation] != "" && (len(owners) != 1 || !strings.Contains(uids, string(owners[0].UID))) {
			f.t.Errorf("Secret %s has the owners %v, want one that exists", secret.Name, owners)
		}
		var err error
		contents[secret.Name], err = f.Secret("shop", secret.Name)
		f.Must(err)
	}
	return contents
}

// works requires every login to work and the IAM group to have its member, and returns the group's id.
func (e *estate) works() string {
	f, secrets := e.f, e.secrets()
	f.t.Helper()
	for _, login := range []map[string]string{
		secrets[e.user.Name+"-user-credentials"], secrets[e.rotating.Name+"-user-credentials"], e.previous, secrets[e.leased.Name],
		{"username": e.importer.Status.Username, "password": secrets["given"]["password"]},
	} {
		if err := f.Login(login["username"], login["password"], "/"); err != nil {
			f.t.Errorf("logging in as %s: %v", login["username"], err)
		}
	}
	if rotation := e.rotating.Status.Rotation; rotation.PreviousUsername != e.previous["username"] {
		f.t.Errorf("the rotation is %+v, want it in its overlap", rotation)
	}
	return e.holdings().GroupID
}

func TestTheManualsBackupRestoresEverything(t *testing.T) {
	shared := begin(t)
	old, desk, mount := shared.emptyCluster(), t.TempDir(), shared.mountEngines()
	toBroker, toVault, toIAM := old.Proxy(old.Stack.RabbitMQ.URL), old.Proxy(old.Stack.Vault.URL), old.Proxy(old.Stack.AWS.URL)
	specs := old.backendSpecs("namespaceSelector: {matchLabels: {tenant: retail}}")
	values := strings.NewReplacer(old.Stack.RabbitMQ.URL, toBroker.URL, old.Stack.Vault.URL, toVault.URL, old.Stack.AWS.URL, toIAM.URL,
		"secrets: {", "secrets: {dynamicPaths: ["+mount+"-broker/creds/app], ",
	).Replace(fmt.Sprintf("backends: {vault: %s, broker: %s, aws: %s}", specs["vault"], specs["broker"], specs["aws"]))
	old.Must(os.WriteFile(filepath.Join(desk, "values.yaml"), []byte(values), 0o600))
	follow := func(f fixture, headings ...string) {
		t.Helper()
		f.shell(desk, strings.ReplaceAll(f.commands("guides/backup.md", headings...), "dist/credkeel-0.1.0.tgz", filepath.Join(f.Root, chart)))
	}

	old.firstInstall("--values=" + filepath.Join(desk, "values.yaml"))
	old.createLogins()
	old.kubectl("create", "namespace", "shop")
	old.kubectl("label", "namespace", "shop", "tenant=retail")
	operator := old.startPod()
	e := old.createEstate(mount)
	secrets, groupID := e.secrets(), e.works()
	follow(old, "Back up")
	operator.Kill()
	old.Must(old.Stack.Kubernetes.APIServer.Kill(t.Context()))
	sameSecrets := func() {
		t.Helper()
		if diff := cmp.Diff(secrets, e.secrets()); diff != "" {
			t.Errorf("the Secrets (-saved +restored):\n%s", diff)
		}
	}

	f := shared.emptyCluster()
	e.f = f
	follow(f, "Restore", "Restore a cluster")
	for _, proxy := range []*harness.Proxy{toBroker, toVault, toIAM} {
		proxy.Reset()
	}
	f.startPod()
	e.settle()
	sameSecrets()
	if id := e.works(); id != groupID {
		t.Errorf("the IAM group is %s, want %s", id, groupID)
	}
	for _, proxy := range []*harness.Proxy{toBroker, toVault, toIAM} {
		if writes := proxy.Requests(harness.Writes, harness.Not(harness.Path("/lookup"))); len(writes) > 0 || proxy.Count() == 0 {
			t.Errorf("of %d requests after the restore, these wrote: %v", proxy.Count(), writes)
		}
	}
	f.nothingWasForbidden()

	// Only with its records does the restored operator clean up after the old one.
	shop := &corev1.Namespace{ObjectMeta: harness.Meta("", "shop")}
	f.Delete(shop)
	f.WaitGone(shop)
	lease := secrets[e.leased.Name]
	_, err := f.IAM().GetGroup(f.Context(), &iam.GetGroupInput{GroupName: &e.group.Spec.Name})
	if err == nil || f.Login(lease["username"], lease["password"], "/") == nil || f.Login(e.previous["username"], e.previous["password"], "/") == nil {
		t.Error("the IAM group, the lease or the previous broker user outlived the namespace")
	}

	follow(f, "Restore", "Restore a namespace")
	e.settle()
	e.works()
	for _, reissued := range []string{e.leased.Name, e.certificate.Name} {
		secrets[reissued] = e.secrets()[reissued]
	}
	sameSecrets()
}
