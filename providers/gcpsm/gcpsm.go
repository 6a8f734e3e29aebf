// Package gcpsm is the store of a Backend of type gcp.
package gcpsm

import (
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// Open returns a client.
func Open(providers.Connection) (store.Provider, error) {
	return nil, providers.Errorf(providers.ErrInvalid, "this store cannot be opened")
}
