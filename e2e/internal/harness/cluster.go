package harness

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/e2e/internal/stack"
)

// PrivateCluster returns a harness on a control plane of this test's own, with
// an audit log and the same backends. It holds the CRDs of the given plurals
// ("users", or "*" for all) and no others. Starting one takes several seconds.
func (h *Harness) PrivateCluster(plurals ...string) *Harness {
	h.t.Helper()
	opts := stack.KubernetesOptions{Audit: true}
	for _, plural := range plurals {
		files, err := filepath.Glob(filepath.Join(h.Root, "config", "crd", "bases", "*_"+plural+".yaml"))
		h.Must(err)
		if len(files) == 0 {
			h.t.Fatalf("config/crd/bases has no CRD of %s", plural)
		}
		opts.CRDs = append(opts.CRDs, files...)
	}
	own := h.For(h.t)
	own.host, own.private = h.newHost(), true
	var err error
	own.Stack.Kubernetes, err = own.host.StartKubernetes(h.Context(), opts)
	h.Must(err)
	own.connect()
	return own
}

// InstallCRDs adds the CRDs in files or directories of the checkout to a private cluster, and
// waits until they can be used.
func (h *Harness) InstallCRDs(manifests ...string) {
	h.t.Helper()
	h.Must(h.host.InstallCRDs(h.Context(), h.Stack.Kubernetes, manifests...))
	h.connect()
}

// AuditEvent is one request in the audit log. A watch appears when it starts and
// again when it ends.
type AuditEvent struct {
	Verb, RequestURI, UserAgent string

	User           struct{ Username string }
	ObjectRef      struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
}

// Audit lists the requests that a ServiceAccount has made to a private cluster.
func (h *Harness) Audit(namespace, serviceAccount string) []AuditEvent {
	h.t.Helper()
	if !h.private {
		h.t.Fatal("only a PrivateCluster has an audit log; elsewhere use KubernetesProxy")
	}
	data, err := os.ReadFile(h.Stack.Kubernetes.AuditLog)
	h.Must(err)
	var events []AuditEvent
	// The last line may be half written.
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var event AuditEvent
		h.Must(json.Unmarshal(line, &event))
		if event.User.Username == "system:serviceaccount:"+namespace+":"+serviceAccount {
			events = append(events, event)
		}
	}
	return events
}

// Token mints a token for a ServiceAccount, which it creates if need be.
func (h *Harness) Token(namespace, serviceAccount string, audiences ...string) string {
	h.t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: Meta(namespace, serviceAccount)}
	h.Must(client.IgnoreAlreadyExists(h.Client.Create(h.Context(), account)))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	h.Must(h.Client.SubResource("token").Create(h.Context(), account, request))
	return request.Status.Token
}

// Kubeconfig writes a kubeconfig that logs in with token, and returns its path.
func (h *Harness) Kubeconfig(token string) string {
	h.t.Helper()
	path := filepath.Join(h.host.Dir, Name("kubeconfig"))
	h.Must(h.Stack.Kubernetes.WriteKubeconfig(path, token))
	return path
}

// KubernetesProxy fronts the API server, for an operator started with Through.
func (h *Harness) KubernetesProxy() *Proxy {
	h.t.Helper()
	// Clients send their token only over TLS.
	return h.Proxy(h.Stack.Kubernetes.URL, ServeTLS(h.CA()), trustTarget(h.Stack.Kubernetes.CAPEM))
}

// KubeconfigThrough writes the administrator's kubeconfig for a proxy from KubernetesProxy, and returns its path.
func (h *Harness) KubeconfigThrough(proxy *Proxy) string {
	h.t.Helper()
	proxied := h.For(h.t)
	proxied.Stack.Kubernetes.URL, proxied.Stack.Kubernetes.CAPEM = proxy.URL, string(proxy.ca.CertPEM)
	return proxied.Kubeconfig(h.Stack.Kubernetes.Token)
}
