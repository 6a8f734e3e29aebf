// Package shop is a tenant with a backend of every type, for tests that cover all kinds at once.
// In whatever text a test gives it, "shop" stands for the tenant's random name.
package shop

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// Shop has a namespace, and an AWS account with the users alice, bob, carol and dave.
type Shop struct {
	*harness.Harness

	// Name is the tenant's namespace, and Home the operator's.
	Name, Home string
	Account    *strictiam.Server
	// The Backends lead through these.
	BrokerProxy, VaultProxy, IAMProxy *harness.Proxy

	t testing.TB
}

// New creates the tenant's namespace and the operator's.
func New(t testing.TB, h *harness.Harness) *Shop {
	t.Helper()
	s := &Shop{Harness: h, t: t, Name: h.Namespace(), Home: h.Namespace(), Account: strictiam.Start(t)}
	s.BrokerProxy, s.VaultProxy = h.Proxy(h.Stack.RabbitMQ.URL), h.Proxy(h.Stack.Vault.URL)
	s.BrokerProxy.Intercept(retryOnServerError, harness.Method(http.MethodGet))
	s.IAMProxy = h.Proxy(s.Account.URL, harness.KeepHost())
	s.Account.AddUsers("alice", "bob", "carol", "dave")
	return s
}

// retryOnServerError hides the 500 with which RabbitMQ answers a listing of users while another test deletes one.
func retryOnServerError(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	var answer *httptest.ResponseRecorder
	for range 10 {
		answer = httptest.NewRecorder()
		if forward.ServeHTTP(answer, r); answer.Code != http.StatusInternalServerError {
			break
		}
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

// Expand puts the tenant's name into text.
func (s *Shop) Expand(text string) string { return strings.ReplaceAll(text, "shop", s.Name) }

// BrokerBackend returns the default Backend for Users, which the caller applies. It creates the vhosts
// shop and shop-2, each with the exchange events, and gives the tenant the connection Secret broker.
func (s *Shop) BrokerBackend() *unstructured.Unstructured {
	s.t.Helper()
	for _, vhost := range []string{"shop", "shop-2"} {
		s.CallBroker(http.MethodPut, "vhosts/"+vhost, "{}")
		s.CallBroker(http.MethodPut, "exchanges/"+vhost+"/events", `{"type": "topic", "durable": true}`)
	}
	login := map[string]string{"uri": s.BrokerProxy.URL, "username": s.Stack.RabbitMQ.Username, "password": s.Stack.RabbitMQ.Password}
	for _, namespace := range []string{s.Home, s.Name} {
		s.Create(&corev1.Secret{ObjectMeta: harness.Meta(namespace, "broker"), StringData: login})
	}
	return s.Object("Backend", "broker", fmt.Sprintf(`{defaultFor: [User], rabbitmq: {url: %q, secretRef: {name: broker}},
		grants: [{namespaces: [shop], users: {names: ["shop.*"], vhosts: ["shop*"], tags: [monitoring, management], adopt: true}}]}`, s.BrokerProxy.URL))
}

// AWSBackend returns the default Backend for Groups and Memberships, which the caller applies.
func (s *Shop) AWSBackend() *unstructured.Unstructured {
	s.t.Helper()
	s.Create(&corev1.Secret{ObjectMeta: harness.Meta(s.Home, "aws"), StringData: map[string]string{
		"AWS_ACCESS_KEY_ID": strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY": strictiam.SecretAccessKey,
	}})
	return s.Object("Backend", "aws", fmt.Sprintf(`{defaultFor: [Group], qps: 0, aws: {region: eu-west-1, endpoint: %q, secretRef: {name: aws}},
		grants: [{namespaces: [shop], groups: {names: ["shop.*"], members: ["*"], paths: [/teams/], policies: ["arn:aws:iam::aws:policy/**"],
		inlinePolicies: true, adopt: true}}]}`, s.IAMProxy.URL))
}

// VaultBackend returns the default Backend for SecretDefinitions, which the caller applies. It mounts
// the engines shop/rabbitmq and shop/pki, whose role app issues for an hour. The Backend's token lasts longer.
func (s *Shop) VaultBackend() *unstructured.Unstructured {
	s.t.Helper()
	broker, sys := s.Stack.RabbitMQ, s.Vault().Sys()
	s.Must(sys.Mount(s.Name+"/rabbitmq", &vault.MountInput{Type: "rabbitmq"}))
	s.WriteVault("shop/rabbitmq/config/connection", Fields{"connection_uri": broker.URL, "username": broker.Username, "password": broker.Password, "verify_connection": false})
	s.WriteVault("shop/rabbitmq/config/lease", Fields{"ttl": "1h", "max_ttl": "10h"})
	s.WriteVault("shop/rabbitmq/roles/app", Fields{"vhosts": `{"/": {"configure": "^$", "write": "^$", "read": "^$"}}`})
	s.Must(sys.Mount(s.Name+"/pki", &vault.MountInput{Type: "pki"}))
	s.WriteVault("shop/pki/root/generate/internal", Fields{"common_name": "Root", "key_type": "ec", "ttl": "72h"})
	s.WriteVault("shop/pki/roles/app", Fields{"allowed_domains": "example.com", "allow_subdomains": true, "key_type": "ec", "ttl": "1h"})

	s.Must(sys.PutPolicy(s.Name, s.Expand(`
		path "secret/data/shop/*" { capabilities = ["read"] }
		path "shop/*" { capabilities = ["read", "update"] }
		path "sys/leases/revoke/shop/*" { capabilities = ["update"] }`)))
	s.Must(sys.EnableAuthWithOptions(s.Name, &vault.EnableAuthOptions{Type: "approle"}))
	s.WriteVault("auth/shop/role/app", Fields{"token_policies": s.Name, "token_ttl": "24h", "role_id": s.Name})
	secretID := s.WriteVault("auth/shop/role/app/secret-id", nil).Data["secret_id"].(string)
	s.Create(&corev1.Secret{ObjectMeta: harness.Meta(s.Home, "vault"), StringData: map[string]string{"role_id": s.Name, "secret_id": secretID}})
	return s.Object("Backend", "vault", fmt.Sprintf(`{defaultFor: [SecretDefinition], vault: {url: %q, auth: {appRole: {mountPath: shop, secretRef: {name: vault}}}},
		grants: [{namespaces: [shop], secrets: {paths: ["secret/data/shop/**"], dynamicPaths: ["shop/rabbitmq/creds/*"], certificatePaths: ["shop/pki/issue/*"]}}]}`, s.VaultProxy.URL))
}

// Fields is the content of a request to Vault.
type Fields = map[string]any

// WriteVault writes as Vault's administrator.
func (s *Shop) WriteVault(path string, data Fields) *vault.Secret {
	s.t.Helper()
	answer, err := s.Vault().Logical().Write(s.Expand(path), data)
	s.Must(err)
	return answer
}

// CallBroker makes a change through the management API, as the broker's administrator.
func (s *Shop) CallBroker(method, path, body string) {
	s.t.Helper()
	broker := s.Stack.RabbitMQ
	request, err := http.NewRequestWithContext(s.Context(), method, broker.URL+"/api/"+s.Expand(path), strings.NewReader(s.Expand(body)))
	s.Must(err)
	request.SetBasicAuth(broker.Username, broker.Password)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %s: %s", method, path, response.Status, answer)
	}
}
