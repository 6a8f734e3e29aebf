package scope

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	metadataclient "k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WatchOne opens a watch on the metadata of one object, which need not exist. Nothing is cached,
// and the API server ends the watch sooner or later. A snapshot cannot watch.
func (s *Scope) WatchOne(ctx context.Context, resource schema.GroupVersionResource, key client.ObjectKey) (apiwatch.Interface, error) {
	api, err := metadataclient.NewForConfigAndClient(s.cluster.GetConfig(), s.cluster.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	return api.Resource(resource).Namespace(key.Namespace).Watch(ctx, metav1.SingleObject(metav1.ObjectMeta{Name: key.Name}))
}
