package backend

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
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
	"github.com/credkeel/credkeel/providers/backendtype"
)

const (
	connectionURIAnnotation = "rabbitmq.com/operator-connection-uri"

	// RabbitmqClusters are not watched, because their CRD may come and go. What was read of one
	// is kept just long enough for a burst of reconciles to share it.
	clusterReadAge = 2 * time.Second
	maxClusterRead = 256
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

// readReferencedSettings is readSettings for a broker whose address is not in the spec, but in
// a RabbitmqCluster or beside the credentials.
func (e *entry) readReferencedSettings(ctx context.Context, s settings) (settings, error) {
	// The address is not known yet, but whether tenants may have Backends at all is.
	if err := e.admit(backendtype.Type{Login: &corev1alpha1.SecretRef{}}); err != nil {
		return s, err
	}
	secrets := e.registry.config.Secrets.Begin(e.waiter(), e.key.Namespace, false)
	defer secrets.End()

	resolved := *s.spec.RabbitMQ
	login, address, err := e.locateBroker(ctx, &resolved)
	if err != nil {
		return s, err
	}
	found, err := secrets.GetFrom(ctx, login)
	if err != nil {
		return s, fmt.Errorf("%s: %w", e, err)
	}
	if found == nil {
		return s, failure.New(corev1alpha1.ReasonBackendNotFound, "Secret %s, with the broker's credentials, does not exist; create it, or correct the reference", login)
	}
	if resolved.ClusterRef == nil {
		address = string(found.Data["uri"])
	} else if host, port := string(found.Data["host"]), string(found.Data["port"]); host != "" && port != "" {
		scheme := "amqp://"
		if port == "5671" {
			scheme = "amqps://"
		}
		resolved.AMQPURL = cmp.Or(resolved.AMQPURL, scheme+net.JoinHostPort(host, port))
	}
	if resolved.URL = managementURL(address); resolved.URL == "" {
		return s, failure.New(corev1alpha1.ReasonInvalidSpec,
			"%s gives no usable address; the key uri, or the annotation %s, must be an http or https URL with no credentials", e, connectionURIAnnotation)
	}
	resolved.ClusterRef, resolved.SecretRef = nil, &corev1alpha1.SecretRef{Name: login.Name}
	s.spec.RabbitMQ = &resolved
	s.credentials = map[string]string{"username": string(found.Data["username"]), "password": string(found.Data["password"])}
	if err := e.admit(backendtype.Of(&s.spec)); err != nil {
		return s, err
	}
	s.certificate, err = e.readSecret(ctx, secrets, resolved.ClientCertSecretRef, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	return s, err
}

// locateBroker returns the Secret with the credentials and, for a RabbitmqCluster, the address.
func (e *entry) locateBroker(ctx context.Context, spec *corev1alpha1.RabbitMQ) (login client.ObjectKey, address string, err error) {
	if spec.ClusterRef == nil {
		return client.ObjectKey{Namespace: e.key.Namespace, Name: spec.SecretRef.Name}, "", nil
	}
	key := clusterKey(e.key.Namespace, spec.ClusterRef)
	if e.scope == corev1alpha1.ScopeLocal && key.Namespace != e.key.Namespace {
		return login, "", failure.New(corev1alpha1.ReasonDenied, "%s is local, so its clusterRef may not name another namespace; ask for a shared Backend", e)
	}
	cluster, err := e.registry.readCluster(ctx, key)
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
		address, err = e.registry.serviceAddress(ctx, cluster)
	}
	return client.ObjectKey{Namespace: key.Namespace, Name: cluster.Status.Binding.Name}, address, err
}

func clusterKey(namespace string, ref *corev1alpha1.ClusterRef) client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name}
}

func (r *Registry) readCluster(ctx context.Context, key client.ObjectKey) (*rabbitmqCluster, error) {
	if cluster, ok := r.clusters.Get(key); ok {
		return cluster.(*rabbitmqCluster), nil
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.GroupVersionKind{Group: "rabbitmq.com", Version: "v1beta1", Kind: "RabbitmqCluster"})
	switch err := r.config.API.Get(ctx, key, object); {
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
	r.clusters.Add(key, cluster, clusterReadAge)
	return cluster, nil
}

func (r *Registry) serviceAddress(ctx context.Context, cluster *rabbitmqCluster) (string, error) {
	// The key is the cluster as it was read, so that the address is forgotten with it.
	if address, ok := r.clusters.Get(cluster); ok {
		return address.(string), nil
	}
	key := client.ObjectKey{Namespace: cluster.Metadata.Namespace, Name: cluster.Status.DefaultUser.ServiceReference.Name}
	service := &corev1.Service{}
	if err := r.config.API.Get(ctx, key, service); apierrors.IsNotFound(err) {
		return "", missingLoginError{failure.New(corev1alpha1.ReasonBackendUnavailable, "the RabbitmqCluster's Service %s does not exist; check its operator", key)}
	} else if err != nil {
		return "", fmt.Errorf("reading Service %s: %w", key, err)
	}
	address, err := managementAddress(service, cluster.Spec.RabbitMQ.AdditionalConfig)
	if err == nil {
		r.clusters.Add(cluster, address, clusterReadAge)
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

// managementURL returns an address in one spelling, or "" if the Backend's schema would refuse
// it. As in the topology operator, the scheme may be left out.
func managementURL(address string) corev1alpha1.URL {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || strings.ContainsAny(address, "@?# ") {
		return ""
	}
	parsed.Host = strings.ToLower(parsed.Host)
	return corev1alpha1.URL(strings.TrimRight(parsed.String(), "/"))
}
