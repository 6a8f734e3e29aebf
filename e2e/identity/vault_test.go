package identity

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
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
	front := f.Proxy(f.Stack.Vault.URL)
	front.After(func(r harness.Request) {
		if r.Status != http.StatusOK {
			t.Logf("Vault answered %s with %s", r, r.Response)
		}
	})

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
		return f.backend(namespace, corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{URL: corev1alpha1.URL(front.URL), Auth: corev1alpha1.VaultAuth{AWS: auth}}})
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
