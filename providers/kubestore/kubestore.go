// Package kubestore is the store of a Backend of type kubernetes.
package kubestore

import (
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// Open returns a client.
func Open(providers.Connection) (store.Provider, error) {
	return nil, providers.Errorf(providers.ErrInvalid, "this store cannot be opened")
}
