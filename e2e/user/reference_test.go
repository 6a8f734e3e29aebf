package user

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

type reference = brokerv1alpha1.RabbitmqClusterReference

const (
	allowedNamespaces = "rabbitmq.com/topology-allowed-namespaces"

	// The cluster operator does not run here: this stands in for its CRD, and tests write its status.
	rabbitmqClusterCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rabbitmqclusters.rabbitmq.com}
spec:
  group: rabbitmq.com
  scope: Namespaced
  names: {kind: RabbitmqCluster, plural: rabbitmqclusters}
  versions:
  - name: v1beta1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`
)

// connectionSecret makes a Secret with the broker's address and administrator.
func (w *world) connectionSecret(namespace, uri string) *corev1.Secret {
	w.t.Helper()
	secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, harness.Name("admin")), StringData: map[string]string{
		"uri": uri, "username": w.Stack.RabbitMQ.Username, "password": w.Stack.RabbitMQ.Password, "host": "mq.example", "port": "5671",
	}}
	w.Create(secret)
	return secret
}

// rabbitmqCluster applies a cluster that is reached at uri or, if that is empty, through the Service of its name.
func (w *world) rabbitmqCluster(namespace, name, uri, allowed string, replicas int) {
	w.t.Helper()
	login := w.connectionSecret(namespace, "")
	w.Eventually(func() error {
		return w.Apply(fmt.Sprintf(`
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata:
  name: %s
  annotations: {rabbitmq.com/operator-connection-uri: %q, %s: %q}
spec: {replicas: %d}
status: {binding: {name: %s}, defaultUser: {serviceReference: {name: %[1]s}}}
`, name, uri, allowedNamespaces, allowed, replicas, login.Name), "-n", namespace)
	})
}

// sharedBackend makes a Backend in the operator's namespace, with one grant for the world's.
func (w *world) sharedBackend(broker corev1alpha1.RabbitMQ, grant corev1alpha1.UsersGrant) *corev1alpha1.Backend {
	w.t.Helper()
	if broker.ClusterRef == nil {
		broker.SecretRef = &corev1alpha1.SecretRef{Name: w.connectionSecret(w.op.Namespace, "").Name}
	}
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.op.Namespace, harness.Name("shared")), Spec: corev1alpha1.BackendSpec{
		RabbitMQ: &broker,
		Grants:   []corev1alpha1.Grant{{Namespaces: corev1alpha1.Patterns{w.ns}, Users: &grant}},
	}}
	w.Create(backend)
	return backend
}

func ownNames() corev1alpha1.UsersGrant {
	return corev1alpha1.UsersGrant{Names: corev1alpha1.Patterns{"{namespace}.*"}}
}

func TestConnectionSecretReference(t *testing.T) {
	t.Parallel()
	w := newWorld(t)

	w.run("within the namespace it is a local Backend that follows its Secret", func(w *world) {
		own := w.Proxy(w.Stack.RabbitMQ.URL)
		secret := w.connectionSecret(w.ns, "http://user:hunter2@127.0.0.1")
		u := w.create(spec{RabbitmqClusterReference: &reference{ConnectionSecret: &corev1alpha1.SecretRef{Name: secret.Name}}})
		w.refused(u, corev1alpha1.ReasonInvalidSpec, secret.Name, "no credentials")
		w.setKey(secret, "uri", own.URL+"/")
		w.WaitReady(u)
		name := u.Status.Username
		w.holds(name, "owned")
		w.equal("scope", corev1alpha1.ScopeLocal, u.Status.Backend.Scope)
		w.remove(u)
		w.gone(name)
		w.equal("writes through it and through the default", []int{2, 0},
			[]int{own.Count(harness.Writes, harness.Path(name)), w.proxy.Count(harness.Path(name))})
	})

	w.run("a missing Secret does not fall through to the default", func(w *world) {
		u := w.create(spec{RabbitmqClusterReference: &reference{ConnectionSecret: &corev1alpha1.SecretRef{Name: "never-made"}}})
		w.refused(u, corev1alpha1.ReasonBackendNotFound, "never-made")
		w.gone(w.ns + "." + u.Name)
	})

	w.run("the operator's own Secrets cannot be named", func(w *world) {
		own := w.Proxy(w.Stack.RabbitMQ.URL)
		name := "Secret:" + w.connectionSecret(w.op.Namespace, own.URL).Name
		named := w.create(spec{SyncSpec: corev1alpha1.SyncSpec{BackendRef: &corev1alpha1.BackendRef{Name: name}}})
		w.WaitReason(named, corev1alpha1.ReasonBackendNotFound)

		pinned := w.ready(spec{})
		pinned.Status.Backend = &corev1alpha1.BackendPin{Name: name, Scope: corev1alpha1.ScopeShared, Default: true}
		w.Must(w.Client.Status().Update(w.Context(), pinned))
		w.Reconcile(pinned)
		w.WaitReason(pinned, corev1alpha1.ReasonBackendNotFound)
		w.equal("calls", 0, own.Count())
	})

	w.run("across namespaces it needs consent, a shared Backend and a grant", func(w *world) {
		own := w.Proxy(w.Stack.RabbitMQ.URL)
		w.WaitReady(w.sharedBackend(corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(w.Stack.RabbitMQ.URL)}, ownNames()))
		secret := w.connectionSecret(w.Namespace(), own.URL)
		u := w.create(spec{
			RabbitmqClusterReference: &reference{Namespace: secret.Namespace, ConnectionSecret: &corev1alpha1.SecretRef{Name: secret.Name}},
			Tags:                     []string{"administrator"},
		})
		w.refused(u, corev1alpha1.ReasonDenied, allowedNamespaces)
		w.Update(secret, func() { secret.Annotations = map[string]string{allowedNamespaces: "other, " + w.ns} })
		w.Reconcile(u)
		w.refused(u, corev1alpha1.ReasonBackendNotFound, "shared Backend")
		backend := w.sharedBackend(corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(own.URL + "/")}, ownNames())
		w.refused(u, corev1alpha1.ReasonDenied, `tag "administrator"`)
		w.edit(u, func(s *spec) { s.Tags = nil })
		w.WaitReady(u)
		w.equal("the Backend", backend.Name, u.Status.Backend.Name)

		w.Delete(secret)
		w.remove(u)
		w.gone(u.Status.Username)
	})
}

func TestRabbitmqClusterReference(t *testing.T) {
	t.Parallel()
	h := harness.New(t).PrivateCluster("users", "backends")
	w := &world{Harness: h, t: t, ns: h.Namespace()}
	// No name is looked up here: requests for a Service go to this proxy, and those for loopback past it.
	services := h.Proxy(h.Stack.RabbitMQ.URL)
	var asked atomic.Value
	services.Intercept(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		asked.Store(r.Host)
		forward.ServeHTTP(w, r)
	})
	w.op = h.Operator(harness.Controllers("user"), harness.Flags("--refresh-interval=1s"), harness.Env("HTTP_PROXY="+services.URL))

	local := w.create(spec{RabbitmqClusterReference: &reference{Name: "mq", Namespace: w.ns}})
	w.refused(local, corev1alpha1.ReasonBackendNotFound, "CRD is not installed")
	w.Must(w.Apply(rabbitmqClusterCRD))
	w.rabbitmqCluster(w.ns, "mq", w.Stack.RabbitMQ.URL, "", 0)
	w.refused(local, corev1alpha1.ReasonBackendUnavailable, "no replicas")
	w.rabbitmqCluster(w.ns, "mq", w.Stack.RabbitMQ.URL, "", 1)

	platform := w.Namespace()
	cluster := &corev1alpha1.ClusterRef{Name: "central", Namespace: platform}
	w.rabbitmqCluster(platform, "central", "", "other", 1)
	foreign := w.create(spec{RabbitmqClusterReference: &reference{Name: "central", Namespace: platform}})
	w.refused(foreign, corev1alpha1.ReasonBackendNotFound, "shared Backend")
	backend := w.sharedBackend(corev1alpha1.RabbitMQ{ClusterRef: cluster}, ownNames())
	w.WaitReason(backend, corev1alpha1.ReasonBackendUnavailable)
	w.Create(&corev1.Service{ObjectMeta: harness.Meta(platform, "central"), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Name: "amqp", Port: 5672}, {Name: "management", Port: 15672}},
	}})
	w.WaitReady(backend)
	w.equal("the address", "central."+platform+".svc:15672", asked.Load())
	w.refused(foreign, corev1alpha1.ReasonDenied, allowedNamespaces)
	w.rabbitmqCluster(platform, "central", "", "*", 1)

	borrowed := &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.ns, "borrowed")}
	borrowed.Spec.RabbitMQ = &corev1alpha1.RabbitMQ{ClusterRef: cluster}
	w.Create(borrowed)
	w.WaitReason(borrowed, corev1alpha1.ReasonDenied)

	for _, u := range []*user{local, foreign} {
		w.WaitReady(u)
		w.holds(u.Status.Username, "owned")
		w.equal("uri", fmt.Sprintf("amqps://%s:%s@mq.example:5671/%%2F", u.Status.Username, w.password(u)), w.data(w.generated(u))["uri"])
	}

	w.op.Restart(harness.Flags("--tenant-backends=false"))
	w.refused(local, corev1alpha1.ReasonDenied, "--tenant-backends")
	w.remove(foreign)
	w.gone(foreign.Status.Username)
}
