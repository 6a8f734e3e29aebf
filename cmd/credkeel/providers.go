package main

import (
	"github.com/credkeel/credkeel/controllers"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/awsiam"
	"github.com/credkeel/credkeel/providers/awsstore"
	"github.com/credkeel/credkeel/providers/azurekv"
	"github.com/credkeel/credkeel/providers/backendtype"
	"github.com/credkeel/credkeel/providers/gcpsm"
	"github.com/credkeel/credkeel/providers/kubestore"
	"github.com/credkeel/credkeel/providers/rabbitmq"
	"github.com/credkeel/credkeel/providers/store"
	"github.com/credkeel/credkeel/providers/vault"
)

// newProviders is the one place that names the concrete providers.
func newProviders() controllers.Providers {
	return controllers.Providers{
		Broker: rabbitmq.Open,
		IAM:    new(awsiam.Accounts).Open,
		Store:  new(stores).open,
	}
}

type stores struct{ vault vault.Logins }

func (s *stores) open(connection providers.Connection) (store.Provider, error) {
	switch spec := &connection.Spec; {
	case spec.Vault != nil:
		return s.vault.Open(connection)
	case spec.AWS != nil:
		return awsstore.Open(connection)
	case spec.AzureKeyVault != nil:
		return azurekv.Open(connection)
	case spec.GCP != nil:
		return gcpsm.Open(connection)
	case spec.Kubernetes != nil:
		return kubestore.Open(connection)
	default:
		return nil, providers.Errorf(providers.ErrInvalid, "there is no secret store for a Backend of type %s", backendtype.Of(spec).Name)
	}
}
