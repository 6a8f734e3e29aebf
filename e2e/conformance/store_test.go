package conformance

import (
	"encoding/json"
	"time"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

type storeSubject = subject[store.Provider, store.Ref, store.State]

// asStore fills in what all secret stores have in common. A secret's path is prefix and its
// name. In a store with fields, its value is the field "value".
func asStore(prefix string, s storeSubject) storeSubject {
	s.absent, s.sharesReads = providers.ErrNotFound, true
	s.ref = func(name string, maxAge time.Duration) store.Ref {
		return store.Ref{Path: prefix + name, MaxAge: maxAge}
	}
	s.value = valueOf
	return s
}

func valueOf(state store.State) string {
	var field string
	if json.Unmarshal(state.Fields["value"], &field) == nil {
		return field
	}
	return string(state.Value)
}
