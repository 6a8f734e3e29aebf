package rabbitref

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

const (
	connectionURIAnnotation = "rabbitmq.com/operator-connection-uri"

	// RabbitmqClusters are not watched, because their CRD may come and go. What was read of one
	// is kept just long enough for a burst of reconciles to share it.
	clusterCacheTime  = 2 * time.Second
	maxCachedClusters = 256
)

var pathPrefixSetting = regexp.MustCompile(`(?m)^[ \t]*management\.path_prefix[ \t]*=[ \t]*['"]?([^\s'"#]+)`)

// rabbitmqCluster is the part of the cluster operator's kind that leads to its broker.
type rabbitmqCluster struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Replicas *int32 `json:"replicas"`
		RabbitMQ struct {
			AdditionalConfig string `json:"additionalConfig"`
		} `json:"rabbitmq"`
	} `json:"spec"`
	// The references in status may name a namespace. It is ignored: they never lead out of the cluster's own.
	Status struct {
		Binding     corev1.LocalObjectReference `json:"binding"`
		DefaultUser struct {
			ServiceReference corev1.LocalObjectReference `json:"serviceReference"`
		} `json:"defaultUser"`
	} `json:"status"`
}

// locateCluster returns the Secret with a RabbitmqCluster's credentials, and its management address.
func (r *Reader) locateCluster(ctx context.Context, key client.ObjectKey) (login client.ObjectKey, address string, err error) {
	cluster, err := r.readCluster(ctx, key)
	if err != nil {
		return login, "", err
	}
	if replicas := cluster.Spec.Replicas; replicas != nil && *replicas == 0 {
		return login, "", failure.New(corev1alpha1.ReasonBackendUnavailable, "RabbitmqCluster %s has no replicas; scale it up", key)
	}
	address = cluster.Metadata.Annotations[connectionURIAnnotation]
	if cluster.Status.Binding.Name == "" || address == "" && cluster.Status.DefaultUser.ServiceReference.Name == "" {
		return login, "", failure.New(corev1alpha1.ReasonBackendUnavailable, "RabbitmqCluster %s does not report its Secret and Service yet; check its operator", key)
	}
	if address == "" {
		address, err = r.serviceAddress(ctx, cluster)
	}
	return client.ObjectKey{Namespace: key.Namespace, Name: cluster.Status.Binding.Name}, address, err
}

func (r *Reader) readCluster(ctx context.Context, key client.ObjectKey) (*rabbitmqCluster, error) {
	if cluster, ok := r.clusters.Get(key); ok {
		return cluster.(*rabbitmqCluster), nil
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.GroupVersionKind{Group: "rabbitmq.com", Version: "v1beta1", Kind: "RabbitmqCluster"})
	switch err := r.api.Get(ctx, key, object); {
	case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
		return nil, failure.New(corev1alpha1.ReasonBackendNotFound, "RabbitmqCluster %s does not exist, or its CRD is not installed; create it, or correct the reference", key)
	case err != nil:
		return nil, fmt.Errorf("reading RabbitmqCluster %s: %w", key, err)
	}
	object.SetManagedFields(nil)
	cluster := &rabbitmqCluster{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, cluster); err != nil {
		return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "RabbitmqCluster %s does not have the fields of rabbitmq.com/v1beta1", key)
	}
	r.clusters.Add(key, cluster, clusterCacheTime)
	return cluster, nil
}

func (r *Reader) serviceAddress(ctx context.Context, cluster *rabbitmqCluster) (string, error) {
	// The key is the cluster as it was read, so that the address is forgotten with it.
	if address, ok := r.clusters.Get(cluster); ok {
		return address.(string), nil
	}
	key := client.ObjectKey{Namespace: cluster.Metadata.Namespace, Name: cluster.Status.DefaultUser.ServiceReference.Name}
	service := &corev1.Service{}
	if err := r.api.Get(ctx, key, service); apierrors.IsNotFound(err) {
		return "", failure.MissingLogin{Err: failure.New(corev1alpha1.ReasonBackendUnavailable, "the RabbitmqCluster's Service %s does not exist; check its operator", key)}
	} else if err != nil {
		return "", fmt.Errorf("reading Service %s: %w", key, err)
	}
	address, err := managementAddress(service, cluster.Spec.RabbitMQ.AdditionalConfig)
	if err == nil {
		r.clusters.Add(cluster, address, clusterCacheTime)
	}
	return address, err
}

// managementAddress prefers TLS. As in rabbitmq.conf, the last path prefix counts.
func managementAddress(service *corev1.Service, config string) (string, error) {
	address := url.URL{}
	for _, port := range service.Spec.Ports {
		host := net.JoinHostPort(service.Name+"."+service.Namespace+".svc", strconv.Itoa(int(port.Port)))
		if port.Name == "management-tls" {
			address.Scheme, address.Host = "https", host
		} else if port.Name == "management" && address.Host == "" {
			address.Scheme, address.Host = "http", host
		}
	}
	if address.Host == "" {
		return "", failure.New(corev1alpha1.ReasonBackendUnavailable,
			"Service %s/%s has no port named management or management-tls; add one", service.Namespace, service.Name)
	}
	for _, setting := range pathPrefixSetting.FindAllStringSubmatch(config, -1) {
		address.Path = setting[1]
	}
	return address.String(), nil
}
