package convert

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

// A provider is the settings of one of External Secrets' stores. It knows what that operator's
// references mean there, which differs from one to the next.
type provider interface {
	// backend returns the spec of the store's Backend, without grants, and the pattern for all that the store reads.
	backend(s *storeConversion) (spec corev1alpha1.BackendSpec, readable string)
	// source returns the path and version that a reference reads.
	source(key, version string) (secretsv1alpha1.Source, error)
	// search returns the path and the conditions that select what find does. It counts on the
	// value format, in which a secret that is found has the name that External Secrets gives it.
	search(item *Item, find findRef) (secretsv1alpha1.DataSource, error)
	// field returns the field that an entry of a PushSecret writes, or "" if it writes the whole secret.
	field(entry pushedKey) (string, error)
	// server is the same for two stores whose paths may mean the same secrets.
	server() string
}

// provider returns nil for a store of another kind.
func (spec secretStoreSpec) provider() provider {
	switch from := spec.Provider; {
	case from.AWS != nil:
		return from.AWS
	case from.Azure != nil:
		return from.Azure
	case from.GCP != nil:
		return from.GCP
	case from.Kubernetes != nil:
		return from.Kubernetes
	case from.Vault != nil:
		return from.Vault
	default:
		return nil
	}
}

func decodeStore(item *Item) (spec secretStoreSpec, err error) {
	if err = item.decode(&spec); spec.provider() == nil {
		err = fmt.Errorf("only stores for Vault, AWS, Azure, GCP and Kubernetes are converted (%w)", cmp.Or(err, errors.New("it has no provider")))
	}
	return spec, err
}

func providerOf(item *Item) (provider, error) {
	spec, err := decodeStore(item)
	if backend, ok := item.Object.(*corev1alpha1.Backend); ok && spec.Provider.AWS != nil {
		// The role may have come from a ServiceAccount.
		spec.Provider.AWS.Role = backend.Spec.AWS.RoleARN
	}
	return spec.provider(), err
}

// storeName is what a note calls the store that an item uses.
func storeName(item *Item) string {
	if item.Store != nil && item.Store.Object.(*corev1alpha1.Backend).Spec.Vault == nil {
		return "the store"
	}
	return "Vault"
}

// checkedSource fails for a path that a Backend of this type refuses, or takes for another.
func checkedSource(backend corev1alpha1.BackendSpec, path, version string) (secretsv1alpha1.Source, error) {
	_, err := store.NamingOf(backend).Canonical(path)
	if err == nil && (strings.Contains(path, "//") || strings.HasSuffix(path, "/")) {
		err = unsupported("the key", path, "Credkeel drops a slash that is doubled or last, and would read another secret")
	}
	return secretsv1alpha1.Source{Path: path, Version: version}, err
}

// byNameElseTags returns the conditions where a name makes External Secrets ignore the tags.
func (f findRef) byNameElseTags() *secretsv1alpha1.Find {
	if f.Name != nil {
		return &secretsv1alpha1.Find{Name: f.Name.Regexp}
	}
	return &secretsv1alpha1.Find{Tags: f.Tags}
}

func (f findRef) byNameAndTags() *secretsv1alpha1.Find {
	find := f.byNameElseTags()
	find.Tags = f.Tags
	return find
}

// needsCondition fails for a find that External Secrets refuses, and that would take every secret here.
func (f findRef) needsCondition() error {
	if f.Name == nil && len(f.Tags) == 0 {
		return errors.New("its find has neither a name nor tags, which External Secrets refuses for this store; add one")
	}
	return nil
}

func under(path string, find *secretsv1alpha1.Find) secretsv1alpha1.DataSource {
	return secretsv1alpha1.DataSource{Source: secretsv1alpha1.Source{Path: path}, Find: find}
}
