package rabbitref

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

const allowedNamespacesAnnotation = "rabbitmq.com/topology-allowed-namespaces"

// Reader reads targets from the API server.
type Reader struct {
	api      client.Reader
	clusters *cache.LRUExpireCache
}

// NewReader returns a reader. api must not be cached.
func NewReader(api client.Reader) *Reader {
	return &Reader{api: api, clusters: cache.NewLRUExpireCache(maxCachedClusters)}
}

// Resolve writes the address that a Backend's target gives into spec, and returns the credentials.
// The caller answers for the right to use them, and its session has their Secret watched.
func (r *Reader) Resolve(ctx context.Context, secrets *secret.Session, backend fmt.Stringer, target Target, spec *corev1alpha1.BackendSpec) (credentials map[string]string, err error) {
	login, address, broker := target.Key, "", *spec.RabbitMQ
	if target.Kind == kindCluster {
		if login, address, err = r.locateCluster(ctx, target.Key); err != nil {
			return nil, err
		}
	}
	found, err := secrets.GetFrom(ctx, login)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", backend, err)
	}
	if found == nil {
		return nil, failure.New(corev1alpha1.ReasonBackendNotFound, "Secret %s, with the broker's credentials, does not exist; create it, or correct the reference", login)
	}
	if target.Kind == kindSecret {
		address = string(found.Data["uri"])
	} else if host, port := string(found.Data["host"]), string(found.Data["port"]); host != "" && port != "" {
		scheme := "amqp://"
		if port == "5671" {
			scheme = "amqps://"
		}
		broker.AMQPURL = cmp.Or(broker.AMQPURL, scheme+net.JoinHostPort(host, port))
	}
	if broker.URL = managementURL(address); broker.URL == "" {
		return nil, failure.New(corev1alpha1.ReasonInvalidSpec,
			"%s gives no usable address; the key uri, or the annotation %s, must be an http or https URL with no credentials", backend, connectionURIAnnotation)
	}
	broker.ClusterRef, broker.SecretRef = nil, &corev1alpha1.SecretRef{Name: login.Name}
	spec.RabbitMQ = &broker
	return map[string]string{"username": string(found.Data["username"]), "password": string(found.Data["password"])}, nil
}

// SharedBackends returns the sorted names of the shared Backends that lead to the target's broker.
// If any might, the target must be open to the namespace; if none can, it is not read. Resolved
// returns a Backend's spec as Resolve last left it, or nil. The slice is overwritten.
func (r *Reader) SharedBackends(ctx context.Context, target Target, from string, shared []*corev1alpha1.Backend, resolved func(*corev1alpha1.Backend) *corev1alpha1.RabbitMQ) (names []string, err error) {
	shared = slices.DeleteFunc(shared, func(backend *corev1alpha1.Backend) bool {
		named, _ := OfBackend(backend)
		return backend.Spec.RabbitMQ == nil || target.Kind == kindCluster && named != target
	})
	if len(shared) == 0 {
		return nil, nil
	}
	// That a cluster is missing is no secret once a shared Backend names it.
	if target.Kind == kindCluster {
		if _, err := r.readCluster(ctx, target.Key); err != nil {
			return nil, err
		}
	}
	address, err := r.CheckOpen(ctx, target, from)
	if err != nil {
		return nil, err
	}
	for _, backend := range shared {
		spec := backend.Spec.RabbitMQ
		if target.Kind == kindSecret && spec.ClusterRef != nil {
			spec = cmp.Or(resolved(backend), spec)
		}
		if target.Kind == kindCluster || address != "" && managementURL(string(spec.URL)) == address {
			names = append(names, backend.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// CheckOpen fails unless the target's annotation allows references from a namespace. A target
// that is missing or forbidden fails in the same words, so that tenants learn nothing of other
// namespaces. Of a Secret, it returns the address and keeps nothing.
func (r *Reader) CheckOpen(ctx context.Context, target Target, from string) (corev1alpha1.URL, error) {
	var found corev1.Secret
	if target.Kind == kindSecret {
		if err := r.api.Get(ctx, target.Key, &found); failure.Interrupted(err) {
			return "", fmt.Errorf("reading %s: %w", target, err)
		}
	} else if cluster, err := r.readCluster(ctx, target.Key); err == nil {
		found.Annotations = cluster.Metadata.Annotations
	} else if failure.Interrupted(err) {
		return "", err
	}
	for allowed := range strings.SplitSeq(found.Annotations[allowedNamespacesAnnotation], ",") {
		if allowed = strings.TrimSpace(allowed); allowed == from || allowed == "*" {
			return managementURL(string(found.Data["uri"])), nil
		}
	}
	return "", failure.New(corev1alpha1.ReasonDenied,
		"%s is not open to namespace %s; it must exist, be readable by the operator, and list that namespace in its annotation %s",
		target, from, allowedNamespacesAnnotation)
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
