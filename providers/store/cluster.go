package store

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
)

// Cluster is the Secrets of a Kubernetes cluster, as one reader may see them. It never gives or
// lists one that holds a ServiceAccount's token.
type Cluster interface {
	// Data returns a Secret's content. It fails with providers.ErrNotFound as Provider.Observe does.
	// Unless live is set, the answer may be that of a watch.
	Data(ctx context.Context, namespace, name string, live bool) (map[string][]byte, error)
	// Names returns one page of the Secrets that have some labels, and the token of the next page if there is one.
	Names(ctx context.Context, namespace string, selector labels.Selector, page string) (names []string, next string, err error)
}

// InCluster is a store in the operator's own cluster. It reads nothing by itself: a provider has no
// Kubernetes client, and what may be read there depends on who asks.
type InCluster interface {
	// Through returns the store as one reader sees it. It keeps no answer, and need not be closed.
	Through(cluster Cluster) Provider
}
