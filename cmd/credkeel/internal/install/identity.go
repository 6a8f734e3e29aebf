package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/controllers"
	"github.com/credkeel/credkeel/providers"
)

// ErrNoIdentity means that a backend knows the operator by something that only its pod has.
var ErrNoIdentity = errors.New("this command cannot have the operator's identity")

// Impersonate replaces this process's backend variables with the operator's, so that the shell's
// credentials never go to an address that was read from the cluster. With ownLogin they are kept.
// Variables that name a file or a program are never taken over.
func (o *Operator) Impersonate(ctx context.Context, api client.Reader, ownLogin bool) (notes []string, err error) {
	names := []string{"VAULT_ADDR", "VAULT_NAMESPACE", "AZURE_KV_NAME", "AWS_ENDPOINT_URL"}
	if !ownLogin {
		names = slices.Concat(names, []string{
			"VAULT_ROLE_ID", "VAULT_SECRET_ID", "VAULT_TOKEN", "RABBITMQ_USERNAME", "RABBITMQ_PASSWORD",
			"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
			"AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_MANAGED_CLIENT_ID", "AZURE_MANAGED_RESOURCE_ID",
		})
	}
	values, notes := o.environment(ctx, api, names)
	for _, name := range names {
		if values[name] == "" {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, values[name]))
		}
	}
	// The SDK would prefer the shell's profile to the operator's keys.
	if !ownLogin {
		err = errors.Join(err, os.Unsetenv("AWS_PROFILE"))
	}
	return notes, err
}

// Ambient says for which backends this process's own identity may stand in for the pod's.
type Ambient struct{ AWS, Azure, Vault bool }

// Guard returns providers that refuse, before any request, to log in with an identity that is not allowed.
func (a Ambient) Guard(open controllers.Providers) controllers.Providers {
	return controllers.Providers{Broker: open.Broker, IAM: guarded(a, open.IAM), Store: guarded(a, open.Store)}
}

func guarded[P any](a Ambient, open func(providers.Connection) (P, error)) func(providers.Connection) (P, error) {
	return func(c providers.Connection) (provider P, err error) {
		var login, advice string
		switch {
		case len(c.Credentials) > 0:
		case c.Spec.AWS != nil && !a.AWS:
			login, advice = "its pod's AWS role", "set --own-identity to use your own credentials for that account"
		case c.Spec.AzureKeyVault != nil && !a.Azure:
			login, advice = "its pod's Azure identity", "set --own-identity to use this machine's"
		case c.Spec.Vault != nil && c.JWT != nil && c.Tenant == "" && !a.Vault:
			login, advice = "its ServiceAccount's token", "give one with --service-account-token-file"
		}
		if login != "" {
			return provider, fmt.Errorf("%w, which is %s; %s, or run the command in the operator's pod", ErrNoIdentity, login, advice)
		}
		return open(c)
	}
}
