package vault

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

func TestOpenNamesWhatIsWrong(t *testing.T) {
	type auth = corev1alpha1.VaultAuth
	token := auth{Token: &corev1alpha1.VaultTokenAuth{}}
	for _, tc := range []struct {
		url   corev1alpha1.URL
		auth  auth
		token string
		want  string
	}{
		{"localhost:8200", token, "t", "http://"},
		{"http://localhost", token, " \n", "no token"},
		{"http://localhost", token, "token planted", "store the token alone"},
		{"http://localhost", auth{AppRole: &corev1alpha1.VaultAppRoleAuth{}}, "", "no role_id"},
		{"http://localhost", auth{AppRole: &corev1alpha1.VaultAppRoleAuth{VaultMount: corev1alpha1.VaultMount{MountPath: "../sys"}}}, "", "mountPath"},
		{"http://localhost", auth{Kubernetes: &corev1alpha1.VaultJWTAuth{Role: "r"}}, "", "no JWT"},
		{"http://localhost", auth{Cert: &corev1alpha1.VaultCertAuth{}}, "", "https://"},
	} {
		_, err := new(Logins).Open(providers.Connection{
			Spec:        corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{URL: tc.url, Auth: tc.auth}},
			Credentials: map[string]string{"token": tc.token},
		})
		if !errors.Is(err, providers.ErrInvalid) || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "planted") {
			t.Errorf("got %v, want an invalid Backend and %q", err, tc.want)
		}
	}
}

func TestAMountOutsideThePathIsNeitherUsedNorQuoted(t *testing.T) {
	_, err := parseMount("team/secret/x", &reply{status: http.StatusOK, Data: []byte(`{"path":"planted/","type":"kv"}`)})
	if !errors.Is(err, providers.ErrInvalid) || strings.Contains(err.Error(), "planted") {
		t.Errorf("got %v", err)
	}
}

// Vault repeats a path in some refusals, and a tenant must not be able to force logins with one.
func TestAPathCannotPassForADeadToken(t *testing.T) {
	refusal := &reply{status: http.StatusForbidden, Errors: []string{`preflight capability check returned 403 for path "* invalid token/"`}}
	if refusal.tokenIsDead() {
		t.Error("the token was taken for dead")
	}
}
