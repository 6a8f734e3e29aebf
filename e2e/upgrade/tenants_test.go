package upgrade_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/shop"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

const (
	access   = `permissions: [{vhost: shop, configure: "^orders", write: ".*", read: ".*"}]`
	password = `keysMap: {password: {path: secret/data/shop/db, key: password}}`
	policies = `policies: ["arn:aws:iam::aws:policy/ReadOnlyAccess"],
		inlinePolicies: {list: '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:ListAllMyBuckets", "Resource": "*"}]}'}`
)

// login is a broker user's credentials, and a vhost that it may use.
type login struct{ username, password, vhost string }

func (in *installation) loginIn(secret, vhost string) login {
	in.t.Helper()
	data, err := in.Secret(in.Name, secret)
	in.Must(err)
	return login{data["username"], data["password"], in.Expand(vhost)}
}

// serialIn returns the serial number of a Secret's certificate, as Vault writes it.
func (in *installation) serialIn(secret string) string {
	in.t.Helper()
	data, err := in.Secret(in.Name, secret)
	in.Must(err)
	pair, err := tls.X509KeyPair([]byte(data["tls.crt"]), []byte(data["tls.key"]))
	in.Must(err)
	return strings.ReplaceAll(fmt.Sprintf("% x", pair.Leaf.SerialNumber.Bytes()), " ", ":")
}

func (in *installation) isRevoked(serial string) bool {
	in.t.Helper()
	certificate, err := in.Vault().Logical().Read(in.Expand("shop/pki/cert/") + serial)
	if err != nil || certificate == nil {
		in.t.Fatalf("Vault does not know certificate %s: %v", serial, err)
	}
	return certificate.Data["revocation_time"] != json.Number("0")
}

func (in *installation) putSecret(name string, data map[string]string, annotations map[string]string) {
	in.t.Helper()
	secret := &corev1.Secret{ObjectMeta: harness.Meta(in.Name, name), StringData: data}
	secret.Annotations = annotations
	in.Create(secret)
}

// setUpOwnKinds has the running operator bring Credkeel's own kinds into every lasting state. It
// returns the logins that work by then, and those that were revoked.
func (in *installation) setUpOwnKinds() (working map[string]login, revoked []login) {
	in.t.Helper()
	in.add(in.BrokerBackend(), in.AWSBackend(), in.VaultBackend())

	in.CallBroker(http.MethodPut, "users/shop.adopted", `{"password": "by-hand", "tags": ""}`)
	in.putSecret("import", map[string]string{"username": in.Expand("shop.imported"), "password": "first"}, nil)
	in.putSecret("leaked", map[string]string{"username": in.Expand("shop.replaced"), "password": "leaked"}, nil)
	in.declare("User", "plain", `{`+access+`, tags: [monitoring], limits: {connections: 5}, secret: {labels: {team: a}, annotations: {note: b}},
		topicPermissions: [{vhost: shop, exchange: events, write: '^orders\.', read: ".*"}]}`)
	in.declare("User", "adopted", `{`+access+`, adopt: true}`)
	in.declare("User", "retained", `{`+access+`, deletionPolicy: Retain}`)
	in.declare("User", "imported", `{`+access+`, importCredentialsSecret: {name: import}}`)
	in.declare("User", "local", `{`+access+`, rabbitmqClusterReference: {connectionSecret: {name: broker}}}`)
	rotating := in.declare("User", "rotating", `{`+access+`, rotation: {interval: 720h, overlap: 24h}}`)
	revoking := in.declare("User", "revoked", `{`+access+`}`)
	replaced := in.declare("User", "replaced", `{`+access+`, importCredentialsSecret: {name: leaked}, secret: {}}`)

	in.Account.PutGroup(strictiam.Group{Name: in.Expand("shop.adopted"), Path: "/", Members: []string{"dave"}})
	in.Account.PutGroup(strictiam.Group{Name: in.Expand("shop.additive"), Path: "/", Members: []string{"dave"}})
	in.Account.PutGroup(strictiam.Group{Name: in.Expand("shop.joined"), Path: "/", Members: []string{"dave"}})
	in.declare("Group", "plain", `{path: /teams/, users: [alice, bob], `+policies+`}`)
	in.declare("Group", "adopted", `{adopt: true, users: [alice, dave]}`)
	in.declare("Group", "retained", `{users: [bob], deletionPolicy: Retain}`)
	in.declare("Group", "additive", `{adopt: true, users: [alice, bob], membershipPolicy: Additive}`)

	in.PutKV(in.Expand("shop/db"), shop.Fields{"password": "first", "port": 5432})
	in.putSecret("adopted", map[string]string{"password": "by-hand"}, map[string]string{"credkeel.io/adopt": "true"})
	in.declare("SecretDefinition", "plain", `{`+password+`, dataFrom: [{path: secret/data/shop/db, prefix: DB_, include: [port]}],
		template: {data: {url: "postgres://app:{{ .password | urlescape }}@db"}}, labels: {team: a}, immutable: true}`)
	in.declare("SecretDefinition", "adopted", `{`+password+`}`)
	in.declare("SecretDefinition", "retained", `{`+password+`, deletionPolicy: Retain}`)
	const dynamic, certificate = `dynamic: {path: shop/rabbitmq/creds/app}`, `certificate: {path: shop/pki/issue/app, commonName: www.example.com, dnsNames: [a.example.com], ttl: 2h}`
	in.declare("SecretDefinition", "lease", `{`+dynamic+`}`)
	in.declare("SecretDefinition", "rendered-lease", `{`+dynamic+`, template: {includeInputs: false, data: {url: "amqp://{{ .username }}:{{ .password }}@mq"}}}`)
	in.declare("SecretDefinition", "certificate", `{`+certificate+`}`)
	annotatedLease := in.declare("SecretDefinition", "annotated-lease", `{`+dynamic+`}`)
	annotatedCertificate := in.declare("SecretDefinition", "annotated-certificate", `{`+certificate+`}`)
	in.settle()

	working = map[string]login{"previous": in.loginIn("rotating-user-credentials", "shop")}
	revoked = []login{in.loginIn("revoked-user-credentials", "shop"), in.loginIn("leaked", "shop")}
	in.declare("Membership", "carol", `{user: carol, groups: [shop.plain, shop.joined]}`)
	in.Annotate(rotating, brokerv1alpha1.RotateAtAnnotation, "1")
	in.Annotate(revoking, brokerv1alpha1.RevokeAtAnnotation, "1")
	in.Annotate(replaced, brokerv1alpha1.RevokeAtAnnotation, "1")
	for _, annotation := range []string{brokerv1alpha1.RotateAtAnnotation, brokerv1alpha1.RevokeAtAnnotation} {
		in.Annotate(annotatedLease, annotation, "1")
		in.Annotate(annotatedCertificate, annotation, "1")
	}
	in.Reconcile(replaced.DeepCopy())
	leaked := in.SecretNamed("leaked")
	in.Update(leaked, func() { leaked.Data["password"] = []byte("second") })
	in.settle()

	for _, name := range []string{"plain", "adopted", "retained", "local", "rotating", "revoked", "replaced"} {
		working[name] = in.loginIn(name+"-user-credentials", "shop")
	}
	working["imported"] = in.loginIn("import", "shop")
	working["lease"], working["annotated-lease"] = in.loginIn("lease", "/"), in.loginIn("annotated-lease", "/")
	if working["rotating"].username == working["previous"].username {
		in.t.Fatal("the User was not rotated")
	}
	return working, revoked
}

// setUpDropIn is setUpOwnKinds for the originals' kinds.
func (in *installation) setUpDropIn() map[string]login {
	in.t.Helper()
	in.add(in.BrokerBackend(), in.AWSBackend(), in.VaultBackend())
	const broker = `rabbitmqClusterReference: {connectionSecret: {name: broker}}`
	in.putSecret("import", map[string]string{"username": in.Expand("shop.imported"), "password": "first"}, nil)
	in.PutKV(in.Expand("shop/db"), shop.Fields{"password": "first"})
	in.declare("drop-in User", "plain", `{`+broker+`, tags: [monitoring]}`)
	in.declare("drop-in User", "imported", `{`+broker+`, importCredentialsSecret: {name: import}}`)
	in.declare("drop-in Group", "plain", `{name: shop.plain, users: [alice], `+policies+`}`)
	in.declare("drop-in SecretDefinition", "plain", `{name: plain, `+password+`}`)
	in.settle()

	working := map[string]login{"drop-in": in.loginIn("plain-user-credentials", "shop"), "drop-in imported": in.loginIn("import", "shop")}
	for _, l := range working {
		// These kinds leave permissions to others.
		in.CallBroker(http.MethodPut, "permissions/shop/"+l.username, `{"configure": "", "write": "", "read": ".*"}`)
	}
	return working
}

// passTime moves the times of a rotation back, since a test cannot wait for its overlap to end.
func (in *installation) passTime(secret string, elapsed time.Duration) {
	in.t.Helper()
	credentials := in.SecretNamed(secret)
	in.Update(credentials, func() {
		for _, annotation := range []string{"credkeel.io/rotated-at", "credkeel.io/overlap-ends"} {
			at, err := time.Parse(time.RFC3339Nano, credentials.Annotations[annotation])
			in.Must(err)
			credentials.Annotations[annotation] = at.Add(-elapsed).Format(time.RFC3339Nano)
		}
	})
}
