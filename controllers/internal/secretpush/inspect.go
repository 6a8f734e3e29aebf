package secretpush

import "github.com/credkeel/credkeel/controllers/internal/backend"

// Mark is what the mark on a pushed secret says, for an audit.
type Mark struct {
	// Name is as MarkedName returns it.
	Cluster, Namespace, Name string
	Retained                 bool
}

// ReadMark returns false for text that is no mark.
func ReadMark(text string) (Mark, bool) {
	m, ok := parseMark(text)
	return Mark{Cluster: m.cluster, Namespace: m.namespace, Name: m.name, Retained: m.retained}, ok
}

// MarkedName returns the name of a push as its mark has it.
func MarkedName(name string) string { return fitName(name) }

// StoreOf is equal for Backends whose specs show that they lead to one store.
func StoreOf(b *backend.Binding) string { return storeOf(b) }
