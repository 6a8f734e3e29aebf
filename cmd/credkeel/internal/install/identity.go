package install

import (
	"errors"
	"fmt"

	"github.com/credkeel/credkeel/controllers"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// ErrNoIdentity means that a backend knows the operator by something that only its pod has.
var ErrNoIdentity = errors.New("this command cannot have the operator's identity")

// Ambient says for which backends this process's own identity may stand in for the pod's.
// Others stands for every other type, so that a new one is refused unless it is allowed.
type Ambient struct{ AWS, Azure, Vault, Others bool }

// Guard returns providers that refuse, before any request, to log in with an identity that is not allowed.
func (a Ambient) Guard(open controllers.Providers) controllers.Providers {
	return controllers.Providers{Broker: open.Broker, IAM: guarded(a, open.IAM), Store: guarded(a, open.Store)}
}

func guarded[P any](a Ambient, open func(providers.Connection) (P, error)) func(providers.Connection) (P, error) {
	return func(c providers.Connection) (provider P, err error) {
		allowed, login, advice := a.Others, "its pod's", "set --own-identity to use this machine's"
		switch {
		case len(c.Credentials) > 0, backendtype.Of(&c.Spec).PerTenant():
			allowed = true
		case c.Spec.Kubernetes != nil:
			// A command reads this cluster with its user's kubeconfig.
			allowed = true
		case c.Spec.AWS != nil, c.Spec.Vault != nil && c.Spec.Vault.Auth.AWS != nil:
			allowed, login, advice = a.AWS, "its pod's AWS role", "set --own-identity to use your own credentials for that account"
		case c.Spec.AzureKeyVault != nil:
			allowed, login = a.Azure, "its pod's Azure identity"
		case c.Spec.Vault != nil && c.Spec.Vault.Auth.GCP != nil:
			login = "its pod's Google identity"
		case c.Spec.Vault != nil:
			// Only a JWT login reads the operator's token.
			allowed = a.Vault || c.JWT == nil
			login, advice = "its ServiceAccount's token", "give one with --service-account-token-file"
		}
		if !allowed {
			return provider, fmt.Errorf("%w, which is %s; %s, or run the command in the operator's pod", ErrNoIdentity, login, advice)
		}
		return open(c)
	}
}
