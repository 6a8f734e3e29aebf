// Package rabbitref follows the references that name a broker by its RabbitmqCluster or by a
// connection Secret, as the topology operator's objects do.
//
// Read target.go for what a reference names, reader.go for who may follow it and what it leads
// to, and cluster.go for how a RabbitmqCluster gives its address.
package rabbitref

import (
	"cmp"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

const kindCluster, kindSecret = "RabbitmqCluster", "Secret"

// Target is the RabbitmqCluster or connection Secret that a reference names.
type Target struct {
	Kind string
	Key  client.ObjectKey
}

func (t Target) String() string { return t.Kind + " " + t.Key.String() }

// Referrer is an object of any kind that has a spec.rabbitmqClusterReference.
type Referrer interface {
	BrokerReference() *brokerv1alpha1.RabbitmqClusterReference
}

// OfObject returns the target of an object's reference, if it has one.
func OfObject(object client.Object) (Target, bool) {
	referrer, ok := object.(Referrer)
	if !ok || referrer.BrokerReference() == nil {
		return Target{}, false
	}
	ref := referrer.BrokerReference()
	target := Target{kindCluster, client.ObjectKey{Namespace: cmp.Or(ref.Namespace, object.GetNamespace()), Name: ref.Name}}
	if ref.ConnectionSecret != nil {
		target.Kind, target.Key.Name = kindSecret, ref.ConnectionSecret.Name
	}
	return target, true
}

// OfBackend returns the target that a Backend takes its address from, if its spec gives none.
func OfBackend(backend *corev1alpha1.Backend) (Target, bool) {
	switch spec := backend.Spec.RabbitMQ; {
	case spec == nil || spec.URL != "":
		return Target{}, false
	case spec.ClusterRef != nil:
		return Target{kindCluster, client.ObjectKey{Namespace: cmp.Or(spec.ClusterRef.Namespace, backend.Namespace), Name: spec.ClusterRef.Name}}, true
	default:
		return Target{kindSecret, client.ObjectKey{Namespace: backend.Namespace, Name: spec.SecretRef.Name}}, true
	}
}

// BackendName names the local Backend that stands for the target, as an object in a namespace
// has it in status: "Secret:name", or from another namespace "Secret:namespace/name". No stored
// Backend can have such a name.
func (t Target) BackendName(from string) string {
	if from == t.Key.Namespace {
		return t.Kind + ":" + t.Key.Name
	}
	return t.Kind + ":" + t.Key.String()
}

// IsBackendName reports whether BackendName made a name.
func IsBackendName(name string) bool {
	return strings.HasPrefix(name, kindCluster+":") || strings.HasPrefix(name, kindSecret+":")
}

// InOtherNamespace returns the target of a BackendName that includes a namespace.
func InOtherNamespace(backendName string) (Target, bool) {
	kind, key, _ := strings.Cut(backendName, ":")
	namespace, name, ok := strings.Cut(key, "/")
	return Target{kind, client.ObjectKey{Namespace: namespace, Name: name}}, ok && IsBackendName(backendName)
}

// Backend returns the Backend that a BackendName stands for in the target's own namespace.
func Backend(key client.ObjectKey) *corev1alpha1.Backend {
	backend := &corev1alpha1.Backend{Spec: corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{}}}
	backend.Namespace, backend.Name = key.Namespace, key.Name
	if kind, name, _ := strings.Cut(key.Name, ":"); kind == kindCluster {
		backend.Spec.RabbitMQ.ClusterRef = &corev1alpha1.ClusterRef{Name: name}
	} else {
		backend.Spec.RabbitMQ.SecretRef = &corev1alpha1.SecretRef{Name: name}
	}
	return backend
}
