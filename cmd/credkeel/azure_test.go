package main

import (
	"strings"
	"testing"
)

func TestAzureFlags(t *testing.T) {
	for _, variable := range []string{"KV_NAME", "TENANT_ID", "CLIENT_ID", "CLIENT_SECRET", "MANAGED_CLIENT_ID", "MANAGED_RESOURCE_ID"} {
		t.Setenv("AZURE_"+variable, "")
	}
	for _, tc := range []struct {
		flags azureFlags
		want  string // the address, or a part of the error
	}{
		{azureFlags{name: " Example "}, "https://example.vault.azure.net"},
		{azureFlags{name: "https://example.vault.azure.cn/"}, "https://example.vault.azure.cn"},
		{azureFlags{name: "example.com/"}, "must be a key vault's name"},
		{azureFlags{name: "http://example.vault.azure.net"}, "must be a key vault's name"},
		{azureFlags{name: "v", clientSecret: "s"}, "needs --azure-kv.tenant-id"},
		{azureFlags{name: "v", clientSecret: "s", managedClientID: "c"}, "only one of"},
		{azureFlags{name: "v", managedClientID: "c", managedResourceID: "/r"}, "only one of"},
		{azureFlags{name: "v", managedResourceID: "r"}, "starts with /subscriptions/"},
	} {
		switch backend, err := tc.flags.backend(); {
		case err != nil && !strings.Contains(err.Error(), tc.want):
			t.Errorf("%+v: got %v, want %q", tc.flags, err, tc.want)
		case err == nil && string(backend.Spec.AzureKeyVault.URL) != tc.want:
			t.Errorf("%+v: got %s, want %q", tc.flags, backend.Spec.AzureKeyVault.URL, tc.want)
		}
	}
}
