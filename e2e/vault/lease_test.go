package vault

import (
	"errors"
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// lease is a definition with dynamic credentials for the broker, and those that it held when last read.
type lease struct {
	*secretsv1alpha1.SecretDefinition
	login map[string]string
}

// readLease waits for the definition, and requires that its credentials work.
func (f *fixture) readLease(definition *secretsv1alpha1.SecretDefinition) lease {
	f.t.Helper()
	f.WaitReady(definition)
	login, err := f.Secret(definition.Namespace, definition.Name)
	f.Must(err)
	l := lease{definition, login}
	f.Must(f.logIn(l))
	return l
}

func (f *fixture) logIn(l lease) error { return f.Login(l.login["username"], l.login["password"], "/") }

func (f *fixture) waitDead(l lease) {
	f.t.Helper()
	f.Eventually(func() error {
		if err := f.logIn(l); !errors.Is(err, amqp.ErrCredentials) {
			return fmt.Errorf("logging in: got %w, want the credentials refused", err)
		}
		return nil
	})
}

func TestLeasesBelongToTheirTenantsLogin(t *testing.T) {
	f := newFixture(t)
	shop, billing := f.Namespace(), f.Namespace()
	auth, engine, broker := f.enableJWT(), f.mount("rabbitmq"), f.Stack.RabbitMQ
	f.write(engine+"/config/connection", object{"connection_uri": broker.URL, "username": broker.Username, "password": broker.Password, "verify_connection": false})
	for _, tenant := range []string{shop, billing} {
		f.Create(&corev1.ServiceAccount{ObjectMeta: harness.Meta(tenant, "vault-reader")})
		f.write(engine+"/roles/"+tenant, object{"vhosts": `{"/": {"configure": "^$", "write": "^$", "read": "^$"}}`})
		// No token but the tenant's can issue or revoke its leases.
		f.Must(f.root.Sys().PutPolicy(tenant, fmt.Sprintf(`
			path "%[1]s" { capabilities = ["read"] }
			path "sys/leases/revoke/%[1]s/*" { capabilities = ["update"] }`, engine+"/creds/"+tenant)))
		f.tenantJWTRole(auth, tenant, "vault")
	}
	operator := f.operator(harness.Watch(shop, billing), harness.Flags("--refresh-interval=1h"))
	backend := f.backend(operator.Namespace, corev1alpha1.VaultAuth{JWT: tenantLogin(auth)})
	backend.Spec.Grants = []corev1alpha1.Grant{{
		Namespaces: corev1alpha1.Patterns{"*"},
		Secrets:    &corev1alpha1.SecretsGrant{DynamicPaths: corev1alpha1.Patterns{engine + "/creds/*"}},
	}}
	f.Create(backend)
	define := func(namespace, role string) *secretsv1alpha1.SecretDefinition {
		definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(namespace, harness.Name("app"))}
		definition.Spec.BackendRef = &corev1alpha1.BackendRef{Name: backend.Name}
		definition.Spec.Dynamic = &secretsv1alpha1.Dynamic{Path: engine + "/creds/" + role}
		f.Create(definition)
		return definition
	}
	first, other := f.readLease(define(shop, shop)), f.readLease(define(billing, billing))
	f.waitRefusal(define(billing, shop), corev1alpha1.ReasonBackendRejected, "denies issuing")

	// One tenant's token takes its own lease with it, and no other.
	f.Must(f.root.Auth().Token().RevokeTree(f.tokensFor(first.Spec.Dynamic.Path)[0]))
	f.waitDead(first)
	f.Reconcile(first.SecretDefinition)
	second := f.readLease(first.SecretDefinition)
	f.Reconcile(other.SecretDefinition)
	f.Must(f.logIn(other))
	f.wantCount("issues for the other tenant", 1, reads(other.Spec.Dynamic.Path))

	// A new process logs in as the tenant to revoke what the last one issued. In a namespace
	// that is being deleted it cannot, and must not hold that up.
	operator.Kill()
	f.Delete(second.SecretDefinition)
	f.Delete(other.SecretDefinition)
	f.Delete(&corev1.Namespace{ObjectMeta: harness.Meta("", billing)})
	operator.Restart()
	f.WaitGone(second.SecretDefinition)
	f.waitDead(second)
	f.WaitGone(other.SecretDefinition)
	f.Eventually(func() error { return operator.MetricIs(1, "credkeel_abandoned_objects_total", "kind=SecretDefinition") })
	f.Must(f.logIn(other))
}
