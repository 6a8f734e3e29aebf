package store

import "context"

// Lister is a store that can also list its secrets.
type Lister interface {
	// List returns every secret that fits the query, in order of path, or an error, never a part.
	// The listing may lag: a secret in it may be gone, and a new one may be missing.
	// No error names a path that Query.Wants refuses.
	List(ctx context.Context, query Query) ([]Listed, error)
}

// Query selects secrets.
type Query struct {
	// Under is a folder or the start of a name, as Naming.Folder spells it. Folders below it are listed too.
	Under string
	// Wants is asked of each secret before anything more about it is read.
	Wants func(Listed) bool
	// Tags are the tags that a secret must have.
	Tags map[string]string
	// Limit is how many secrets may fit. With more, List fails with providers.ErrInvalid.
	Limit int
}

// Listed names one secret.
type Listed struct {
	// Path is as Naming.Canonical spells it.
	Path string
	// Name is what follows Query.Under, without a leading slash, in the store's own letter case.
	// It is empty where Query.Under is the start of a name, and the whole of this one.
	Name string
	// Full is the whole name in the store's own terms and letter case. In Vault that is what
	// follows the mount and data/, and in Parameter Store what follows ParameterPrefix.
	Full string
}
