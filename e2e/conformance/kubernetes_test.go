package conformance

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/kubestore"
	"github.com/credkeel/credkeel/providers/store"
)

func kubernetesConnection(h *harness.Harness) providers.Connection {
	cluster, roots := h.Stack.Kubernetes, x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(cluster.CAPEM))
	return providers.Connection{
		Spec:        corev1alpha1.BackendSpec{Kubernetes: &corev1alpha1.Kubernetes{URL: corev1alpha1.URL(cluster.URL)}},
		Credentials: map[string]string{"token": cluster.Token},
		HTTP:        &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}},
	}
}

func TestKubernetes(t *testing.T) {
	namespace := harness.New(t).Namespace()
	run(t, func(_ *testing.T, h *harness.Harness) storeSubject {
		s := asStore(namespace+"/", storeSubject{
			open:             kubestore.Open,
			conn:             kubernetesConnection(h),
			wrongCredentials: map[string]string{"token": "not-this-one"},
			write: func(name, value string) {
				secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, name)}
				h.Must(client.IgnoreAlreadyExists(h.Client.Create(h.Context(), secret)))
				h.Update(secret, func() { secret.StringData = map[string]string{"value": value} })
			},
		})
		s.value = func(state store.State) string { return string(state.Data["value"]) }
		return s
	})
}

// A store that cannot be written is no writable, so its listings are tried here.
func TestListingKubernetes(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const count = 120 // More than one page.
	c, namespace := &storeTrial{t: t, h: h, folder: "db"}, h.Namespace()
	c.root, c.separator, c.conn = namespace+"/", "-", kubernetesConnection(h)
	c.seed = func(name, _ string, has tags) {
		secret := &corev1.Secret{ObjectMeta: harness.Meta(namespace, name)}
		secret.Labels = has
		h.Create(secret)
	}
	c.wire = newWire(c.conn.HTTP)
	c.conn.HTTP = &http.Client{Transport: c.wire}
	provider, err := kubestore.Open(c.conn)
	h.Must(err)
	t.Cleanup(func() { h.Must(provider.Close()) })
	c.Lister = provider.(store.Lister)

	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("%03d", i))
	}
	c.seedAll(names...)
	c.seedAll("hidden")
	c.seed("dbadmin", "", nil)
	c.finds(c.below(nil, count), names...)
	_, err = c.List(t.Context(), c.below(nil, count-1))
	c.wantClass(err, providers.ErrInvalid)

	c.folder = "tagged"
	c.listsByTags()

	c.cutAfter(1)
	if got, err := c.List(t.Context(), c.below(nil, count)); !errors.Is(err, providers.ErrUnavailable) || got != nil {
		t.Errorf("cut after one page, the listing gave %v, %v", got, err)
	}
}
