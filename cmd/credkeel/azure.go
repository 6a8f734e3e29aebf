package main

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

type azureFlags struct{ name, tenantID, clientID, clientSecret, managedClientID, managedResourceID string }

// register gives no flag its variable as a default, which --help would print.
func (f *azureFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.name, "azure-kv.name", "", "name or URL of an Azure key vault (default AZURE_KV_NAME)")
	set.StringVar(&f.tenantID, "azure-kv.tenant-id", "", "the Microsoft Entra tenant (default AZURE_TENANT_ID)")
	set.StringVar(&f.clientID, "azure-kv.client-id", "", "the application, for a client secret or a workload identity (default AZURE_CLIENT_ID)")
	set.StringVar(&f.clientSecret, "azure-kv.client-secret", "", "the application's secret; other processes can see flags (default AZURE_CLIENT_SECRET)")
	set.StringVar(&f.managedClientID, "azure-kv.managed-client-id", "", "client id of a user-assigned identity (default AZURE_MANAGED_CLIENT_ID)")
	set.StringVar(&f.managedResourceID, "azure-kv.managed-resource-id", "", "resource id of a user-assigned identity (default AZURE_MANAGED_RESOURCE_ID)")
}

func (f *azureFlags) backend() (*controllers.FlagBackend, error) {
	name := flagOrVariable(f.name, "AZURE_KV_NAME")
	if name == "" {
		return nil, nil
	}
	address, err := keyVaultURL(name)
	if err != nil {
		return nil, err
	}
	vault := &corev1alpha1.AzureKeyVault{
		URL:      address,
		TenantID: flagOrVariable(f.tenantID, "AZURE_TENANT_ID"),
		ClientID: flagOrVariable(f.clientID, "AZURE_CLIENT_ID"),
	}
	backend := &controllers.FlagBackend{Spec: corev1alpha1.BackendSpec{AzureKeyVault: vault}}

	secret := flagOrVariable(f.clientSecret, "AZURE_CLIENT_SECRET")
	managedClient := flagOrVariable(f.managedClientID, "AZURE_MANAGED_CLIENT_ID")
	managedResource := flagOrVariable(f.managedResourceID, "AZURE_MANAGED_RESOURCE_ID")
	switch managed := cmp.Or(managedClient, managedResource); {
	case secret != "" && managed != "", managedClient != "" && managedResource != "":
		return nil, errors.New("give only one of --azure-kv.client-secret, --azure-kv.managed-client-id and --azure-kv.managed-resource-id, or of their variables")
	case secret != "" && (vault.TenantID == "" || vault.ClientID == ""):
		return nil, errors.New("an Azure client secret needs --azure-kv.tenant-id and --azure-kv.client-id, or AZURE_TENANT_ID and AZURE_CLIENT_ID")
	case secret != "":
		backend.Credentials = map[string]string{"AZURE_CLIENT_SECRET": secret}
	case managedResource != "" && !strings.HasPrefix(managedResource, "/"):
		return nil, errors.New("--azure-kv.managed-resource-id must be a resource id, which starts with /subscriptions/")
	case managed != "":
		vault.ClientID = managed
	}
	return backend, nil
}

func keyVaultURL(name string) (corev1alpha1.URL, error) {
	if regexp.MustCompile(`^[A-Za-z0-9-]+$`).MatchString(name) {
		name = "https://" + strings.ToLower(name) + ".vault.azure.net"
	}
	address, err := parseURL("--azure-kv.name", name, "http")
	if err != nil || !strings.HasPrefix(string(address), "https://") {
		return "", errors.New("--azure-kv.name (or AZURE_KV_NAME) must be a key vault's name, or its https:// URL with no credentials or query")
	}
	return address, nil
}

func flagOrVariable(flag, variable string) string {
	return strings.TrimSpace(cmp.Or(flag, os.Getenv(variable)))
}
