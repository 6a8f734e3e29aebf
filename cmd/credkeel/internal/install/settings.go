package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The variables that are taken from a Deployment. None names a file or a program.
var (
	// addresses say where the backends are. They also serve a user's own login that has none.
	addresses = []string{"VAULT_ADDR", "VAULT_NAMESPACE", "AZURE_KV_NAME", "AWS_ENDPOINT_URL"}
	// awsRoutes take AWS's calls elsewhere than to its default hosts.
	awsRoutes = []string{
		"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL_IAM", "AWS_ENDPOINT_URL_SECRETS_MANAGER", "AWS_ENDPOINT_URL_SSM",
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT",
	}
	awsLogin    = []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}
	azureLogin  = []string{"AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_MANAGED_CLIENT_ID", "AZURE_MANAGED_RESOURCE_ID"}
	otherLogins = []string{"VAULT_ROLE_ID", "VAULT_SECRET_ID", "VAULT_TOKEN", "RABBITMQ_USERNAME", "RABBITMQ_PASSWORD"}
)

// addressFlags maps the flags that give the operator a backend to the variables that do the same.
var addressFlags = map[string]string{"vault.url": "VAULT_ADDR", "azure-kv.name": "AZURE_KV_NAME"}

// azureAuthority is compared and never taken over: the client secret of every shared Backend
// would follow it.
const azureAuthority = "AZURE_AUTHORITY_HOST"

// Copies reports whether a flag is taken from the Deployment. With ownLogin, one that would
// override the shell's address or login is not. Call it before Impersonate.
func Copies(flag string, ownLogin bool) bool {
	inShell := func(name string) bool { return os.Getenv(name) != "" }
	switch flag {
	case "controllers", "drop-in", "watch-namespaces", "exclude-namespaces", "cluster-name", "take-over-from",
		"tenant-backends", "allowed-backend-hosts", "rabbitmq.url", "rabbitmq.amqp-url", "aws.region", "aws.qps",
		"vault.auth-method", "vault.approle-path", "vault.kubernetes-path", "vault.kubernetes-role":
		return true
	case "vault.url", "azure-kv.name":
		return !ownLogin || !inShell(addressFlags[flag])
	case "azure-kv.tenant-id":
		return !ownLogin || !inShell("AZURE_TENANT_ID")
	case "azure-kv.client-id", "azure-kv.client-secret", "azure-kv.managed-client-id", "azure-kv.managed-resource-id":
		return !ownLogin || !slices.ContainsFunc(azureLogin, func(name string) bool {
			// A client secret alone is for the Deployment's application.
			return name != "AZURE_TENANT_ID" && inShell(name) && (name != "AZURE_CLIENT_SECRET" || flag != "azure-kv.client-id")
		})
	default:
		return false
	}
}

// Impersonate replaces this process's backend variables with the operator's, so that neither's
// credentials go to the other's addresses. With ownLogin the shell's are kept, and only an address
// that it lacks is taken from the Deployment.
func (o *Operator) Impersonate(ctx context.Context, api client.Reader, ownLogin bool) (notes []string, err error) {
	names, choose := slices.Concat(addresses, awsRoutes, awsLogin, azureLogin, otherLogins, []string{azureAuthority}), o.operatorSettings
	if ownLogin {
		names, choose = addresses, o.ownSettings
	}
	theirs := o.environment(ctx, api, names)
	settings, more := choose(theirs)
	for name, value := range settings {
		if value == "" {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return slices.Concat(theirs.notes, more), err
}

// ownSettings returns the variables to change for a user's own login. An empty one is to be unset.
func (o *Operator) ownSettings(theirs variables) (settings map[string]string, notes []string) {
	settings = map[string]string{}
	// The shell may say where a backend is, but does not give the operator one that it lacks.
	for flag, name := range addressFlags {
		flagged := slices.ContainsFunc(o.Args(), func(arg string) bool { return arg == "--"+flag || strings.HasPrefix(arg, "--"+flag+"=") })
		if !flagged && theirs.values[name] == "" && !theirs.unread[name] {
			settings[name] = ""
		}
	}
	for _, name := range addresses {
		switch mine, deployed := os.Getenv(name), theirs.values[name]; {
		case mine == "":
			settings[name] = deployed
		case deployed != "" && deployed != mine:
			notes = append(notes, fmt.Sprintf("this shell's %s goes with its credentials, and is not the operator's", name))
		}
	}
	return settings, notes
}

// operatorSettings is ownSettings for the operator's login.
func (*Operator) operatorSettings(theirs variables) (settings map[string]string, notes []string) {
	// The SDK would prefer the shell's profile to the operator's keys, and follow its endpoints.
	settings = map[string]string{
		"AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
	for _, name := range slices.Concat(addresses, awsRoutes, awsLogin, azureLogin, otherLogins) {
		settings[name] = theirs.values[name]
	}
	// These two clouds have default hosts, where credentials that are meant for others would end up.
	leaveOut := func(name, why string) {
		if settings[name] != "" {
			settings[name], notes = "", append(notes, fmt.Sprintf("the operator's %s is left out: %s", name, why))
		}
	}
	if slices.ContainsFunc(awsRoutes, func(name string) bool { return theirs.unread[name] }) {
		leaveOut("AWS_SECRET_ACCESS_KEY", "which endpoint it is for cannot be read")
		settings["AWS_ACCESS_KEY_ID"] = ""
	}
	if authority := theirs.values[azureAuthority]; authority != "" && authority != os.Getenv(azureAuthority) {
		leaveOut("AZURE_CLIENT_SECRET", "set "+azureAuthority+" in this shell as the Deployment does")
	}
	return settings, notes
}
