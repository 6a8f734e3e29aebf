// Package azure tests the Key Vault store against a loopback fake. No test reaches Azure.
package azure

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/azurekv"
	"github.com/credkeel/credkeel/providers/store"
)

func TestMain(m *testing.M) { harness.Main(m) }

// openLocal opens a tenant's own Backend. Whatever host it names, the fake answers.
func openLocal(t *testing.T, azure *fakeazure.Server, url corev1alpha1.URL) store.Provider {
	t.Helper()
	provider, err := azurekv.Open(providers.Connection{
		Spec: corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{
			URL: url, TenantID: fakeazure.TenantID, ClientID: fakeazure.ClientID,
		}},
		Credentials: map[string]string{"AZURE_CLIENT_SECRET": fakeazure.ClientSecret + "\n"},
		HTTP:        azure.Client(),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Close() })
	return provider
}

func TestReads(t *testing.T) {
	t.Parallel()
	azure := fakeazure.Start(t)
	provider := openLocal(t, azure, fakeazure.VaultURL+"/")
	first := azure.Put("db", "first")
	azure.Put("db", "second\n")
	azure.Put("empty", "")
	azure.Forbid("disabled", "SecretDisabled")
	azure.Forbid("private", "ForbiddenByRbac")

	for _, tc := range []struct {
		ref   store.Ref
		class error
		want  string // the value, or a part of the error
	}{
		{store.Ref{Path: "/DB"}, nil, "second\n"},
		{store.Ref{Path: "db", Version: strings.ToUpper(first)}, nil, "first"},
		{store.Ref{Path: "empty"}, nil, ""},
		{store.Ref{Path: "db", Version: strings.Repeat("f", 32)}, providers.ErrNotFound, "version ffff"},
		{store.Ref{Path: "db", Version: "versions"}, providers.ErrInvalid, "32 hexadecimal digits"},
		{store.Ref{Path: "db/" + first}, providers.ErrInvalid, "the version field"},
		{store.Ref{Path: "disabled"}, providers.ErrNotFound, "is disabled"},
		{store.Ref{Path: "private"}, providers.ErrRejected, "Key Vault Secrets User"},
	} {
		state, err := provider.Observe(t.Context(), tc.ref)
		if !errors.Is(err, tc.class) || (err == nil && string(state.Value) != tc.want) || (err != nil && !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%+v gave %q, %v; want %q, %v", tc.ref, state.Value, err, tc.want, tc.class)
		}
	}
	if logins := azure.Logins(); len(logins) != 1 {
		t.Errorf("logins: %+v, want one", logins)
	}
}

func TestHealthNeedsNoRightButAWayIn(t *testing.T) {
	t.Parallel()
	azure := fakeazure.Start(t)
	provider := openLocal(t, azure, fakeazure.VaultURL)
	for refusal, want := range map[string]error{"ForbiddenByRbac": nil, "ForbiddenByFirewall": providers.ErrRejected} {
		azure.Forbid("credkeel-health-check", refusal)
		if err := provider.Check(t.Context()); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", refusal, err, want)
		}
	}
}

func TestTheAddressAloneChoosesTheToken(t *testing.T) {
	// A tenant's Backend ignores this. Should it not, the fake's client still dials only the fake.
	t.Setenv("AZURE_AUTHORITY_HOST", "https://localhost/")
	for _, tc := range []struct{ url, challenge, authority, resource string }{
		{"https://x.vault.azure.net", `Bearer authorization="https://localhost/other" resource="https://management.azure.com"`, "login.microsoftonline.com", "https://vault.azure.net"},
		{"https://X.Vault.Azure.CN:443", `Bearer authorization="malformed" resource="https://azure.cn"`, "login.chinacloudapi.cn", "https://vault.azure.cn"},
		{"https://x.vault.usgovcloudapi.net", "", "login.microsoftonline.us", "https://vault.usgovcloudapi.net"},
	} {
		azure := fakeazure.Start(t)
		azure.Challenge(tc.challenge)
		if err := openLocal(t, azure, corev1alpha1.URL(tc.url)).Check(t.Context()); err != nil {
			t.Errorf("%s: %v", tc.url, err)
		}
		want := []fakeazure.Login{{Method: "secret", Authority: tc.authority, Identity: fakeazure.ClientID, Resource: tc.resource}}
		if diff := cmp.Diff(want, azure.Logins()); diff != "" {
			t.Errorf("%s: logins (-want +got):\n%s", tc.url, diff)
		}
	}
}
