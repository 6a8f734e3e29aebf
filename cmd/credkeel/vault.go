package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

type vaultFlags struct{ url, authMethod, appRolePath, kubernetesPath, kubernetesRole string }

func (f *vaultFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.url, "vault.url", "", "address of a Vault server, with VAULT_CACERT and VAULT_NAMESPACE if they are set (default VAULT_ADDR)")
	set.StringVar(&f.authMethod, "vault.auth-method", "approle", "approle (VAULT_ROLE_ID and VAULT_SECRET_ID), token (VAULT_TOKEN) or kubernetes")
	set.StringVar(&f.appRolePath, "vault.approle-path", "approle", "where the AppRole auth method is mounted")
	set.StringVar(&f.kubernetesPath, "vault.kubernetes-path", "kubernetes", "where the Kubernetes auth method is mounted")
	set.StringVar(&f.kubernetesRole, "vault.kubernetes-role", "", "the Vault role for a Kubernetes login")
}

func (f *vaultFlags) backend() (*controllers.FlagBackend, error) {
	address, addressErr := parseURL("--vault.url (or VAULT_ADDR)", cmp.Or(f.url, os.Getenv("VAULT_ADDR")), "http")
	if address == "" {
		return nil, addressErr
	}
	auth, credentials, authErr := f.login()
	tls, tlsErr := trust("VAULT_CACERT", os.Getenv("VAULT_CACERT"))
	vault := &corev1alpha1.Vault{URL: address, TLS: tls, Namespace: os.Getenv("VAULT_NAMESPACE"), Auth: auth}
	return &controllers.FlagBackend{Spec: corev1alpha1.BackendSpec{Vault: vault}, Credentials: credentials}, errors.Join(authErr, tlsErr)
}

func (f *vaultFlags) login() (auth corev1alpha1.VaultAuth, credentials map[string]string, err error) {
	method := strings.ToLower(strings.TrimSpace(f.authMethod))
	switch neededBy := "--vault.auth-method=" + method; method {
	case "approle":
		auth.AppRole = &corev1alpha1.VaultAppRoleAuth{VaultMount: corev1alpha1.VaultMount{MountPath: f.appRolePath}}
		credentials, err = fromEnvironment(neededBy, "role_id", "VAULT_ROLE_ID", "secret_id", "VAULT_SECRET_ID")
	case "token":
		auth.Token = &corev1alpha1.VaultTokenAuth{}
		credentials, err = fromEnvironment(neededBy, "token", "VAULT_TOKEN")
	case "kubernetes":
		auth.Kubernetes = &corev1alpha1.VaultJWTAuth{VaultMount: corev1alpha1.VaultMount{MountPath: f.kubernetesPath}, Role: f.kubernetesRole}
		if f.kubernetesRole == "" {
			err = fmt.Errorf("%s needs --vault.kubernetes-role", neededBy)
		}
	default:
		err = fmt.Errorf("--vault.auth-method is %q, and must be approle, token or kubernetes", f.authMethod)
	}
	return auth, credentials, err
}
