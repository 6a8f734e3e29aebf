package secretdefinition

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	vault "github.com/hashicorp/vault/api"
	amqp "github.com/rabbitmq/amqp091-go"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// issuing is a shared Backend whose token has the least rights that the manual names, on
// engines of its own, and a proxy of its own.
type issuing struct {
	*fixture
	backend *corev1alpha1.Backend
	// path is the role that the Backend's grant and policy allow.
	path string
	// since is before the Backend's first login.
	since time.Time
}

func (f *fixture) write(path string, data fields) *vault.Secret {
	f.t.Helper()
	secret, err := f.Vault().Logical().Write(path, data)
	f.Must(err)
	return secret
}

// brokerEngine mounts Vault's RabbitMQ engine on the real broker. token holds settings of the Backend's role.
func (f *fixture) brokerEngine(ttl, maxTTL string, token fields) *issuing {
	mount, broker := f.mount("rabbitmq", nil), f.Stack.RabbitMQ
	f.write(mount+"/config/connection", fields{"connection_uri": broker.URL, "username": broker.Username, "password": broker.Password, "verify_connection": false})
	f.write(mount+"/config/lease", fields{"ttl": ttl, "max_ttl": maxTTL})
	f.write(mount+"/roles/app", fields{"vhosts": `{"/": {"configure": "^$", "write": "^$", "read": "^$"}}`})
	path := mount + "/creds/app"
	return f.issuing(path, corev1alpha1.SecretsGrant{DynamicPaths: []string{path}}, token, fmt.Sprintf(`
		path "%[1]s" { capabilities = ["read"] }
		path "sys/leases/revoke/%[1]s/*" { capabilities = ["update"] }`, path))
}

// pkiEngine mounts an intermediate authority, and returns the PEM of the root above it.
func (f *fixture) pkiEngine(ttl string) (e *issuing, root string) {
	top, mount := f.mount("pki", nil), f.mount("pki", nil)
	root = f.write(top+"/root/generate/internal", fields{"common_name": "Root", "key_type": "ec", "ttl": "72h"}).Data["certificate"].(string)
	request := f.write(mount+"/intermediate/generate/internal", fields{"common_name": "Intermediate", "key_type": "ec"}).Data["csr"]
	signed := f.write(top+"/root/sign-intermediate", fields{"csr": request, "ttl": "48h"}).Data["certificate"].(string)
	f.write(mount+"/intermediate/set-signed", fields{"certificate": signed + "\n" + root})
	f.write(mount+"/roles/app", fields{
		"allowed_domains": "example.com", "allow_subdomains": true, "allowed_uri_sans": "spiffe://example.com/*", "key_type": "ec", "ttl": ttl,
	})
	path := mount + "/issue/app"
	return f.issuing(path, corev1alpha1.SecretsGrant{CertificatePaths: []string{path}}, nil, fmt.Sprintf(`path %q { capabilities = ["update"] }`, path)), root
}

func (f *fixture) issuing(path string, grant corev1alpha1.SecretsGrant, token fields, policy string) *issuing {
	own, name := *f, harness.Name("issuer")
	own.proxy = f.Proxy(f.Stack.Vault.URL)
	f.Must(f.Vault().Sys().PutPolicy(name, policy+"\n"+`path "secret/data/*" { capabilities = ["read"] }`))
	f.Must(f.Vault().Sys().EnableAuthWithOptions(name, &vault.EnableAuthOptions{Type: "approle"}))
	role, settings := "auth/"+name+"/role/app", fields{"token_policies": name, "role_id": name}
	maps.Copy(settings, token)
	f.write(role, settings)
	login := &corev1.Secret{
		ObjectMeta: harness.Meta(f.operator.Namespace, name),
		StringData: texts{"role_id": name, "secret_id": f.write(role+"/secret-id", nil).Data["secret_id"].(string)},
	}
	auth := &corev1alpha1.VaultAppRoleAuth{SecretRef: corev1alpha1.SecretRef{Name: name}}
	auth.MountPath = name
	grant.Paths = []string{"secret/data/**"}
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.operator.Namespace, name), Spec: corev1alpha1.BackendSpec{
		Vault:  &corev1alpha1.Vault{URL: corev1alpha1.URL(own.proxy.URL), Auth: corev1alpha1.VaultAuth{AppRole: auth}},
		Grants: []corev1alpha1.Grant{{Namespaces: []string{f.ns}, Secrets: &grant}},
	}}
	e := &issuing{fixture: &own, backend: backend, path: path, since: time.Now()}
	f.Create(login, backend)
	return e
}

// useToken has the Backend use a periodic token in place of its login.
func (e *issuing) useToken(period string) {
	created, err := e.Vault().Auth().Token().Create(&vault.TokenCreateRequest{Policies: []string{e.backend.Name}, Period: period})
	e.Must(err)
	token := &corev1.Secret{ObjectMeta: harness.Meta(e.backend.Namespace, harness.Name("token")), StringData: texts{"token": created.Auth.ClientToken}}
	e.Create(token)
	e.Update(e.backend, func() {
		e.backend.Spec.Vault.Auth = corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: corev1alpha1.SecretRef{Name: token.Name}}}
	})
	e.WaitReady(e.backend)
}

func (e *issuing) define(spec string, args ...any) *definition {
	e.t.Helper()
	return e.fixture.define("backendRef: {name: "+e.backend.Name+"}\n"+spec, args...)
}

// leased defines dynamic credentials with any further spec, and returns them once they log in.
func (e *issuing) leased(more string) (*definition, texts) {
	e.t.Helper()
	d := e.define("dynamic: {path: %s}\n%s", e.path, more)
	e.WaitReady(d)
	login := e.data(d)
	e.Must(e.logIn(login))
	return d, login
}

func (f *fixture) data(d *definition) texts {
	f.t.Helper()
	data, err := f.Secret(f.ns, d.Name)
	f.Must(err)
	return data
}

// waitOther waits until the Secret has another value in key than old, and returns its data.
func (f *fixture) waitOther(d *definition, key, old string) (data texts) {
	f.t.Helper()
	f.Eventually(func() (err error) {
		if data, err = f.Secret(f.ns, d.Name); err == nil && data[key] == old {
			err = fmt.Errorf("key %s has not changed", key)
		}
		return err
	})
	return data
}

func (f *fixture) logIn(login texts) error { return f.Login(login["username"], login["password"], "/") }

func (f *fixture) refused(login texts) error {
	if err := f.logIn(login); !errors.Is(err, amqp.ErrCredentials) {
		return fmt.Errorf("logging in: got %w, want the credentials refused", err)
	}
	return nil
}

// reconnectUntilDead logs in again and again, each time with the Secret as it was one turn
// earlier, until the first credentials are dead. No such login may fail.
func (f *fixture) reconnectUntilDead(d *definition, first texts) {
	f.t.Helper()
	turns, deadline := time.Tick(500*time.Millisecond), time.Now().Add(time.Minute)
	for stale := first; time.Now().Before(deadline); <-turns {
		fresh := f.data(d)
		f.Must(f.logIn(stale))
		if stale = fresh; fresh["username"] != first["username"] && f.refused(first) == nil {
			return
		}
	}
	f.t.Fatal("the first credentials were not replaced, or still work")
}

func (e *issuing) checkIssued(want int) {
	e.t.Helper()
	if got := e.reads(e.path); got != want {
		e.t.Errorf("%d requests to issue, want %d", got, want)
	}
}

// checkReplaced fails unless the first credentials were replaced, and no more often than once in
// each period. A slow machine only loosens that bound.
func (e *issuing) checkReplaced(period time.Duration) {
	e.t.Helper()
	if got, most := e.reads(e.path), 1+int(time.Since(e.since)/period); got < 2 || got > most {
		e.t.Errorf("%d requests to issue, want 2 to %d", got, most)
	}
}

// record returns the ConfigMap that records what was issued to a definition, or nil.
func (f *fixture) record(d *definition) *corev1.ConfigMap {
	f.t.Helper()
	var list corev1.ConfigMapList
	f.Must(f.Client.List(f.Context(), &list, client.InNamespace(f.operator.Namespace), client.MatchingLabels{"credkeel.io/record": "issued"}))
	for i := range list.Items {
		if strings.Contains(list.Items[i].Data["record.json"], `"name":"`+d.Name+`"`) {
			return &list.Items[i]
		}
	}
	return nil
}

// checkUnseen fails if a value shows in anything that the operator writes about a definition.
func (f *fixture) checkUnseen(d *definition, value string) {
	f.t.Helper()
	f.Must(f.Get(d))
	if strings.Contains(fmt.Sprint(d, f.record(d), f.AllEvents(f.operator, d), f.secret(d.Name).ObjectMeta, f.operator.Log()), value) {
		f.t.Error("an issued value is outside the Secret's data")
	}
}
