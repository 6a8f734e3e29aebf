package backend

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/queue"
)

// Within its own namespace, a User's rabbitmqClusterReference stands for a local Backend that
// exists only in memory. Its name has one of these prefixes, which no object's can.
const (
	clusterPrefix = "RabbitmqCluster:"
	secretPrefix  = "Secret:"

	allowedNamespacesAnnotation = "rabbitmq.com/topology-allowed-namespaces"
)

func implicit(name string) bool {
	return strings.HasPrefix(name, clusterPrefix) || strings.HasPrefix(name, secretPrefix)
}

// withReference adds the object's rabbitmqClusterReference, if it has one.
func (q Request) withReference(object corev1alpha1.Object) Request {
	user, ok := object.(*brokerv1alpha1.User)
	if !ok || user.Spec.RabbitmqClusterReference == nil {
		return q
	}
	switch reference := user.Spec.RabbitmqClusterReference; {
	case reference.Namespace != "" && reference.Namespace != q.Namespace:
		q.foreign = reference
	case reference.ConnectionSecret != nil:
		q.Ref = &corev1alpha1.BackendRef{Name: secretPrefix + reference.ConnectionSecret.Name, Scope: corev1alpha1.ScopeLocal}
	default:
		q.Ref = &corev1alpha1.BackendRef{Name: clusterPrefix + reference.Name, Scope: corev1alpha1.ScopeLocal}
	}
	return q
}

// implicitEntry returns the in-memory Backend of that name, which it makes on first use.
func (r *Registry) implicitEntry(key client.ObjectKey) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[key]
	if e == nil {
		backend := &corev1alpha1.Backend{Spec: corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{}}}
		backend.Namespace, backend.Name = key.Namespace, key.Name
		if name, ok := strings.CutPrefix(key.Name, clusterPrefix); ok {
			backend.Spec.RabbitMQ.ClusterRef = &corev1alpha1.ClusterRef{Name: name}
		} else {
			backend.Spec.RabbitMQ.SecretRef = &corev1alpha1.SecretRef{Name: strings.TrimPrefix(key.Name, secretPrefix)}
		}
		e = r.newEntry(backend)
		e.scope = corev1alpha1.ScopeLocal
		r.entries[key] = e
		r.queue.Add(key, queue.Routine)
	}
	e.lastUsed = time.Now()
	return e
}

// expire drops an in-memory Backend that nothing has asked for, sooner if it does not work.
func (r *Registry) expire(e *entry) bool {
	idleTime := TenantIdleTime
	if e.last() == nil {
		idleTime = gracePeriod
	}
	r.mu.Lock()
	expired := implicit(e.key.Name) && time.Since(e.lastUsed) > idleTime
	if expired {
		delete(r.entries, e.key)
		e.gone.Store(true)
	}
	r.mu.Unlock()
	if expired {
		e.disconnect()
	}
	return expired
}

// crossNamespaces turns a reference into another namespace into one to a shared Backend. The
// target only consents and says which broker is meant: credentials and grants are the Backend's.
func (r *Registry) crossNamespaces(ctx context.Context, request Request) (Request, error) {
	if lent := r.borrowed(request.Ref); lent != nil {
		request.foreign = lent
	}
	reference := request.foreign
	if reference == nil {
		return request, nil
	}
	find := r.backendsForCluster
	if reference.ConnectionSecret != nil {
		find = r.backendsForSecret
	}
	names, err := find(ctx, reference, request.Namespace)
	if pin := request.Pin; pin != nil && pin.Scope == corev1alpha1.ScopeShared && slices.Contains(names, pin.Name) {
		names = []string{pin.Name}
	}
	switch {
	case err != nil:
		return request, err
	case len(names) == 0 && r.config.ConsentSuffices:
		return r.borrow(ctx, request)
	case len(names) == 0:
		return request, failure.New(corev1alpha1.ReasonBackendNotFound,
			"spec.rabbitmqClusterReference leads to namespace %s, which takes a shared Backend for that broker, and namespace %s has none; ask its administrators for one with a grant",
			reference.Namespace, r.config.Scope.OperatorNamespace())
	case len(names) > 1:
		return request, failure.New(corev1alpha1.ReasonConflict,
			"the shared Backends %s all lead to that broker; name one in spec.backendRef instead", strings.Join(names, ", "))
	}
	request.foreign, request.Ref = nil, &corev1alpha1.BackendRef{Name: names[0], Scope: corev1alpha1.ScopeShared}
	return request, nil
}

// backendsForCluster reads only a cluster that some shared Backend names.
func (r *Registry) backendsForCluster(ctx context.Context, reference *brokerv1alpha1.RabbitmqClusterReference, namespace string) ([]string, error) {
	key := client.ObjectKey{Namespace: reference.Namespace, Name: reference.Name}
	names := r.sharedBrokers(func(e *entry, spec *corev1alpha1.RabbitMQ) bool {
		return spec.ClusterRef != nil && clusterKey(e.key.Namespace, spec.ClusterRef) == key
	})
	if len(names) == 0 {
		return nil, nil
	}
	cluster, err := r.readCluster(ctx, key)
	if err != nil {
		return nil, err
	}
	return names, consent("RabbitmqCluster", key, cluster.Metadata.Annotations, namespace)
}

// backendsForSecret goes by the address in the Secret, and keeps nothing of it. One that is
// missing looks like one that does not consent, so that tenants learn nothing of other namespaces.
func (r *Registry) backendsForSecret(ctx context.Context, reference *brokerv1alpha1.RabbitmqClusterReference, namespace string) ([]string, error) {
	if len(r.sharedBrokers(func(*entry, *corev1alpha1.RabbitMQ) bool { return true })) == 0 {
		return nil, nil
	}
	key, found := client.ObjectKey{Namespace: reference.Namespace, Name: reference.ConnectionSecret.Name}, &corev1.Secret{}
	if err := r.config.API.Get(ctx, key, found); client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	if err := consent("Secret", key, found.Annotations, namespace); err != nil {
		return nil, err
	}
	address := managementURL(string(found.Data["uri"]))
	return r.sharedBrokers(func(e *entry, spec *corev1alpha1.RabbitMQ) bool {
		if last := e.last(); spec.ClusterRef != nil && last != nil && last.settings.spec.RabbitMQ != nil {
			spec = last.settings.spec.RabbitMQ
		}
		return address != "" && managementURL(string(spec.URL)) == address
	}), nil
}

// sharedBrokers returns the sorted names of the shared RabbitMQ Backends that match.
func (r *Registry) sharedBrokers(match func(*entry, *corev1alpha1.RabbitMQ) bool) []string {
	var names []string
	for _, e := range r.all() {
		if spec := e.backend.Load().Spec.RabbitMQ; e.scope == corev1alpha1.ScopeShared && spec != nil && match(e, spec) {
			names = append(names, e.key.Name)
		}
	}
	slices.Sort(names)
	return names
}

func consent(kind string, key client.ObjectKey, annotations map[string]string, namespace string) error {
	for allowed := range strings.SplitSeq(annotations[allowedNamespacesAnnotation], ",") {
		if allowed = strings.TrimSpace(allowed); allowed == namespace || allowed == "*" {
			return nil
		}
	}
	return failure.New(corev1alpha1.ReasonDenied,
		"%s %s is not open to namespace %s; it must exist, be readable by the operator, and list that namespace in its annotation %s",
		kind, key, namespace, allowedNamespacesAnnotation)
}
