package kubernetes

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// remote creates a local Backend in the namespace shop. It also returns the start of a spec that uses it.
func (f fixture) remote(url, authority, token string) (*corev1alpha1.Backend, string) {
	meta := harness.Meta(f.shop, harness.Name("remote"))
	backend := &corev1alpha1.Backend{ObjectMeta: meta, Spec: corev1alpha1.BackendSpec{Kubernetes: &corev1alpha1.Kubernetes{
		URL: corev1alpha1.URL(url), TLS: corev1alpha1.TLS{CABundle: authority}, SecretRef: &corev1alpha1.SecretRef{Name: meta.Name},
	}}}
	f.Create(&corev1.Secret{ObjectMeta: meta, StringData: data{"token": token}}, backend)
	return backend, "backendRef: {name: " + meta.Name + ", scope: Local}, "
}

func TestAnotherCluster(t *testing.T) {
	f := tenants(t)
	f = f.start(harness.Flags("--allowed-backend-hosts=127.0.0.1"))
	cluster, token := f.Stack.Kubernetes, f.Token(f.home, "reader")
	f.allow(f.home, f.home, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get", "list"}})
	backend, ref := f.remote(cluster.URL+"/", cluster.CAPEM, token+"\n")
	f.WaitReady(backend)

	f.run("values arrive byte for byte", func(f fixture) { f.copiesBytes(ref) })
	f.run("the token's rights decide", func(f fixture) {
		f.fails(f.define(f.shop, ref+whole, f.home+"/absent"), corev1alpha1.ReasonNotFound, "does not exist in the other cluster")
		f.fails(f.define(f.shop, ref+"dataFrom: [{path: %s/db, optional: true}]", f.nearby), corev1alpha1.ReasonBackendRejected, "get Secret "+f.nearby+"/db")
		f.fails(f.define(f.shop, ref+"dataFrom: [{path: %s, find: {}, optional: true}]", f.nearby), corev1alpha1.ReasonBackendRejected, "list the Secrets")
		f.fails(f.define(f.shop, ref+whole, pathOf(f.offer("token", "", nil, asToken))), corev1alpha1.ReasonDenied, "ServiceAccount token")
	})
	f.run("find lists metadata alone", func(f fixture) {
		proxy := f.KubernetesProxy()
		_, ref := f.remote(proxy.URL, proxy.CAPEM(), token)
		found := f.offer("db", "", data{"a": "planted"}, labelled("prod"))
		f.offer("db", "", data{"a": "test"}, labelled("test"))
		f.offer("db", "", data{"a": "token"}, labelled("prod"), asToken)
		definition := f.define(f.shop, ref+"dataFrom: [{path: %s, key: a, find: {tags: {example.com/env: prod}}}]", f.home)
		f.holds(definition, data{found.Name: "planted"})
		for _, r := range proxy.Requests(harness.Path("/secrets")) {
			if !strings.HasSuffix(r.Path, found.Name) && !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadataList") {
				f.t.Errorf("%v fetches content that is not needed", r)
			}
		}
		f.NoLeak(f.op, definition, "planted", token)
	})
	f.run("a 404 about something else removes nothing", func(f fixture) {
		proxy := f.KubernetesProxy()
		backend, ref := f.remote(proxy.URL, proxy.CAPEM(), cluster.Token)
		definition := f.define(f.shop, ref+"whenMissing: Delete, "+whole, pathOf(f.offer("kept", "", data{"a": "1"})))
		f.holds(definition, data{"a": "1"})
		undo := proxy.Fail(http.StatusNotFound, `{"kind":"Status","reason":"NotFound","details":{"kind":"clusters","name":"blue"}}`)
		f.Reconcile(definition)
		f.fails(definition, corev1alpha1.ReasonBackendUnavailable, "check the Backend's url")
		undo()
		f.WaitReady(definition)
		// The API server's own answer to a path that it does not serve, which only an administrator gets.
		f.Update(backend, func() { backend.Spec.Kubernetes.URL += "/api/v1" })
		f.fails(definition, corev1alpha1.ReasonBackendUnavailable, "check the Backend's url")
		f.holds(definition, data{"a": "1"})
	})
	f.run("a Backend says what is wrong with it", func(f fixture) {
		for _, c := range []struct{ url, authority, token, reason, want string }{
			{cluster.URL, cluster.CAPEM, "expired", corev1alpha1.ReasonBackendRejected, "does not accept"},
			{cluster.URL, cluster.CAPEM, "Bearer " + token, corev1alpha1.ReasonInvalidSpec, "bare token"},
			{cluster.URL, "", token, corev1alpha1.ReasonBackendUnavailable, "caBundle"},
			{strings.Replace(cluster.URL, "127.0.0.1", "localhost", 1), cluster.CAPEM, token, corev1alpha1.ReasonDenied, "localhost"},
		} {
			backend, _ := f.remote(c.url, c.authority, c.token)
			f.fails(backend, c.reason, c.want)
		}
	})
	f.run("a client certificate is a login", func(f fixture) {
		// The API server takes no client certificates, so this one answers in its place.
		authority := f.CA()
		gateway := f.Proxy(cluster.URL, harness.ServeMutualTLS(authority))
		gateway.Handle(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "" {
				_, _ = w.Write([]byte(`{"kind":"APIVersions"}`))
			}
		})
		pair, err := authority.Issue("reader")
		f.Must(err)
		meta := harness.Meta(f.shop, "by-certificate")
		backend := &corev1alpha1.Backend{ObjectMeta: meta, Spec: corev1alpha1.BackendSpec{Kubernetes: &corev1alpha1.Kubernetes{
			URL: corev1alpha1.URL(gateway.URL), TLS: corev1alpha1.TLS{CABundle: gateway.CAPEM(), ClientCertSecretRef: &corev1alpha1.SecretRef{Name: meta.Name}},
		}}}
		f.Create(&corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{corev1.TLSCertKey: pair.CertPEM, corev1.TLSPrivateKeyKey: pair.KeyPEM}}, backend)
		f.WaitReady(backend)
	})
}
