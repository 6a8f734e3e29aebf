// Package kubestore reads Kubernetes Secrets as a store, by <namespace>/<name>. Those of the operator's
// own cluster come from the controllers, and those of another from its API server (remote.go).
package kubestore

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/listing"
	"github.com/credkeel/credkeel/providers/store"
)

// Open returns a client. For the operator's own cluster that is a store.InCluster.
func Open(connection providers.Connection) (store.Provider, error) {
	naming := store.NamingOf(connection.Spec)
	if connection.Spec.Kubernetes.URL == "" {
		if !connection.Trusted {
			return nil, providers.Errorf(providers.ErrDenied, "only a shared Backend reads this cluster as the operator; give this one a url and a secretRef")
		}
		return own{naming}, nil
	}
	other, err := newRemote(connection)
	if err != nil {
		return nil, err
	}
	return store.Cached(reader{Client: other, cluster: other, naming: naming}), nil
}

// own is the operator's own cluster.
type own struct{ naming store.Naming }

func (o own) Through(cluster store.Cluster) store.Provider {
	return reader{Client: o, cluster: cluster, naming: o.naming}
}

func (own) Observe(context.Context, store.Ref) (store.State, error) {
	return store.State{}, providers.Errorf(providers.ErrDenied, "this cluster's Secrets are read only on behalf of a namespace")
}

// Check has no login to try, and the Backend itself came from this API server.
func (own) Check(context.Context) error { return nil }

func (own) Close() error { return nil }

// reader is the store on top of either cluster.
type reader struct {
	providers.Client
	cluster store.Cluster
	naming  store.Naming
}

func (r reader) Observe(ctx context.Context, ref store.Ref) (store.State, error) {
	asOf := time.Now()
	canonical, err := r.naming.Ref(ref.Path, ref.Version)
	if err != nil {
		return store.State{}, err
	}
	namespace, name, _ := strings.Cut(canonical.Path, "/")
	data, err := r.cluster.Data(ctx, namespace, name, ref.MaxAge == 0)
	if err == nil && data == nil {
		data = map[string][]byte{}
	}
	return store.State{AsOf: asOf, Data: data}, err
}

func (r reader) List(ctx context.Context, query store.Query) ([]store.Listed, error) {
	l, err := listing.Start(r.naming, query)
	if err != nil {
		return nil, err
	}
	selector, err := selectorOf(l.Tags())
	if err != nil {
		return nil, err
	}
	namespace, _, _ := strings.Cut(l.Under(), "/")
	for page := ""; ; {
		names, next, err := r.cluster.Names(ctx, namespace, selector, page)
		if err != nil {
			return nil, err
		}
		if err := l.Called(len(names), next); err != nil {
			return nil, err
		}
		for _, name := range names {
			if secret, wanted := l.Wants(namespace+"/"+name, name); wanted {
				if err := l.Add(secret); err != nil {
					return nil, err
				}
			}
		}
		if page = next; page == "" {
			return l.Result(), nil
		}
	}
}

// selectorOf checks each label, since a value with a comma would add terms to the selector.
func selectorOf(tags map[string]string) (labels.Selector, error) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if _, err := labels.ValidatedSelectorFromSet(labels.Set{key: tags[key]}); err != nil {
			return nil, providers.Errorf(providers.ErrInvalid, "the tag %.128q with the value %.128q cannot be a label of a Secret; correct find.tags", key, tags[key])
		}
	}
	return labels.SelectorFromValidatedSet(tags), nil
}
