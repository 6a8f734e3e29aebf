package identity

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakegcp"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

type object = map[string]any

// vaultSecret returns the path of a secret, which the policy of the namespace's name may read.
func (f *fixture) vaultSecret(namespace string) string {
	f.t.Helper()
	path := f.PutKV(namespace, object{"value": "planted-value"})
	f.Must(f.Vault().Sys().PutPolicy(namespace, fmt.Sprintf(`path %q { capabilities = ["read"] }`, path)))
	return path
}

func (f *fixture) login(namespace string, data map[string]string) *corev1alpha1.SecretRef {
	f.t.Helper()
	secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, harness.Name("login")), StringData: data}
	f.Create(secret)
	return &corev1alpha1.SecretRef{Name: secret.Name}
}

func TestVaultLoginByAWSIdentity(t *testing.T) {
	f, aws := newFixture(t), strictiam.Start(t)
	shop, mount := f.Namespace(), harness.Name("aws")
	path := f.vaultSecret(shop)
	pod := aws.AddRole("pod", strictiam.Trust{WebIdentityToken: "planted-token"})
	tokenFile := filepath.Join(t.TempDir(), "token")
	f.Must(os.WriteFile(tokenFile, []byte("planted-token"), 0o600))

	// Vault asks for the path //, which AWS reduces to / before it checks the signature.
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = "/"
		aws.ServeHTTP(w, r)
	}))
	t.Cleanup(sts.Close)

	// With keys and every endpoint given, Vault turns to neither AWS nor a metadata address.
	f.Must(f.Vault().Sys().EnableAuthWithOptions(mount, &vault.EnableAuthOptions{Type: "aws"}))
	write := func(path string, data object) {
		_, err := f.Vault().Logical().Write("auth/"+mount+"/"+path, data)
		f.Must(err)
	}
	write("config/client", object{
		"access_key": strictiam.AccessKeyID, "secret_key": strictiam.SecretAccessKey, "max_retries": 0,
		"endpoint": aws.URL, "iam_endpoint": aws.URL, "sts_endpoint": sts.URL, "sts_region": "us-east-1",
		"iam_server_id_header_value": "vault.example.com",
	})
	for role, principal := range map[string]string{"operator": pod, "shop": "arn:aws:iam::" + aws.Account + ":user/shop"} {
		write("role/"+role, object{"auth_type": "iam", "bound_iam_principal_arn": principal, "resolve_aws_unique_ids": false, "token_policies": shop})
	}

	op := f.operator([]string{"AWS_ENDPOINT_URL=" + aws.URL, "AWS_ROLE_ARN=" + pod, "AWS_WEB_IDENTITY_TOKEN_FILE=" + tokenFile}, shop)
	backend := func(namespace, role, serverID string, secret *corev1alpha1.SecretRef) *corev1alpha1.Backend {
		auth := &corev1alpha1.VaultAWSAuth{VaultMount: corev1alpha1.VaultMount{MountPath: mount}, Role: role, ServerID: serverID, SecretRef: secret}
		return f.backend(namespace, corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{URL: corev1alpha1.URL(f.Stack.Vault.URL), Auth: corev1alpha1.VaultAuth{AWS: auth}}})
	}
	const serverID = "vault.example.com"
	f.waitRefusal(f.define(shop, path, backend(shop, "operator", serverID, nil)), corev1alpha1.ReasonDenied, "is local")
	if calls := aws.Calls(); len(calls) > 0 {
		t.Errorf("for a local Backend without a Secret, AWS got %v", calls)
	}
	f.waitValue(f.define(shop, path, backend(f.own, "operator", serverID, nil)), "planted-value")

	id, key := aws.AddKey("shop")
	keys := f.login(shop, map[string]string{"AWS_ACCESS_KEY_ID": id, "AWS_SECRET_ACCESS_KEY": key + "\n"})
	f.waitValue(f.define(shop, path, backend(shop, "shop", serverID, keys)), "planted-value")

	wrong := f.login(shop, map[string]string{"AWS_ACCESS_KEY_ID": id, "AWS_SECRET_ACCESS_KEY": "wrong"})
	for _, refused := range []*corev1alpha1.Backend{
		backend(shop, "operator", serverID, keys), backend(shop, "shop", "other.example.com", keys), backend(shop, "shop", serverID, wrong),
	} {
		f.waitRefusal(refused, rejected, "Vault refused the login at auth/"+mount)
		f.NoLeak(op, refused, "planted", key)
	}
}

// imitateGCPMethod stands in for Vault's method, which would ask Google itself for an access token.
// bound gives the service account of each role.
func (f *fixture) imitateGCPMethod(google *fakegcp.Server, policy string, bound map[string]string) *harness.Proxy {
	front, root := f.Proxy(f.Stack.Vault.URL), f.Vault()
	login := func(r *http.Request) (*vault.Secret, error) {
		var body struct{ Role, JWT string }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			return nil, err
		}
		parsed, err := jwt.ParseSigned(body.JWT, []jose.SignatureAlgorithm{jose.RS256})
		if err != nil {
			return nil, err
		}
		var claims jwt.Claims
		if err := parsed.Claims(google.PublicKey(bound[body.Role]), &claims); err != nil {
			return nil, err
		}
		if parsed.Headers[0].KeyID == "" || claims.Expiry == nil || time.Until(claims.Expiry.Time()) > 15*time.Minute {
			return nil, errors.New("the JWT must name its key, and expire within 15 minutes")
		}
		if err := claims.Validate(jwt.Expected{Subject: bound[body.Role], AnyAudience: jwt.Audience{"vault/" + body.Role}}); err != nil {
			return nil, err
		}
		return root.Auth().Token().Create(&vault.TokenCreateRequest{Policies: []string{policy}, TTL: "1h"})
	}
	front.Handle(func(w http.ResponseWriter, r *http.Request) {
		var reply any
		reply, err := login(r)
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			reply = object{"errors": []string{err.Error()}}
		}
		_ = json.NewEncoder(w).Encode(reply) // A client that has left is the test's to notice.
	}, harness.Path("/auth/gcp/login"))
	return front
}

func TestVaultLoginByGoogleIdentity(t *testing.T) {
	f, google := newFixture(t), fakegcp.Start(t)
	const reader, tenant = "reader@shop-prod.iam.gserviceaccount.com", "shop@shop-prod.iam.gserviceaccount.com"
	shop := f.Namespace()
	path, key := f.vaultSecret(shop), f.login(shop, map[string]string{"credentials.json": google.Key(tenant)})
	for _, account := range []string{fakegcp.OperatorAccount, reader} {
		google.AllowActingAs(fakegcp.OperatorAccount, account)
	}
	front := f.imitateGCPMethod(google, shop, map[string]string{"operator": fakegcp.OperatorAccount, "reader": reader, "shop": tenant})
	op := f.operator(google.Env(), shop)
	backend := func(namespace string, auth corev1alpha1.VaultGCPAuth) *corev1alpha1.Backend {
		return f.backend(namespace, corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{URL: corev1alpha1.URL(front.URL), Auth: corev1alpha1.VaultAuth{GCP: &auth}}})
	}
	type auth = corev1alpha1.VaultGCPAuth

	f.waitRefusal(backend(shop, auth{Role: "operator"}), corev1alpha1.ReasonDenied, "is local")
	f.waitValue(f.define(shop, path, backend(shop, auth{Role: "shop", SecretRef: key})), "planted-value")
	refused := backend(shop, auth{Role: "operator", SecretRef: key})
	f.waitRefusal(refused, rejected, "Vault refused the login at auth/gcp")
	if logins := google.Logins(); len(logins) > 0 {
		t.Errorf("for local Backends, Google saw the logins %v", logins)
	}

	f.waitValue(f.define(shop, path, backend(f.own, auth{Role: "operator"})), "planted-value")
	f.waitValue(f.define(shop, path, backend(f.own, auth{Role: "reader", ServiceAccountEmail: reader})), "planted-value")
	f.waitRefusal(backend(f.own, auth{Role: "shop", ServiceAccountEmail: tenant}), rejected, "Service Account Token Creator")
	f.NoLeak(op, refused, "planted", "eyJhbGci", "PRIVATE KEY")
}
