package rabbitref

import (
	"context"
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// api answers every read with err, or else with a target that is open to some namespaces.
type api struct {
	client.Reader
	openTo string
	err    error
}

func (a api) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if a.err != nil {
		return a.err
	}
	into.SetAnnotations(map[string]string{allowedNamespacesAnnotation: a.openTo})
	if _, isCluster := into.(*unstructured.Unstructured); !isCluster {
		into.(*corev1.Secret).Data = map[string][]byte{"uri": []byte("MQ:15672/")}
	}
	return nil
}

var (
	clusterTarget = Target{kindCluster, client.ObjectKey{Namespace: "infra", Name: "mq"}}
	secretTarget  = Target{kindSecret, clusterTarget.Key}
)

func TestCheckOpen(t *testing.T) {
	for list, want := range map[string]bool{"shop": true, "a, shop ,b": true, "*": true, "": false, "shop2,sho": false, "sh*": false} {
		for _, target := range []Target{clusterTarget, secretTarget} {
			if _, err := NewReader(api{openTo: list}).CheckOpen(t.Context(), target, "shop"); (err == nil) != want {
				t.Errorf("%s, open to %q, gives %v; want allowed = %v", target, list, err, want)
			}
		}
	}
}

func TestSharedBackends(t *testing.T) {
	backend := func(name string, spec *corev1alpha1.RabbitMQ) *corev1alpha1.Backend {
		return &corev1alpha1.Backend{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: name}, Spec: corev1alpha1.BackendSpec{RabbitMQ: spec}}
	}
	all := []*corev1alpha1.Backend{
		backend("vault", nil),
		backend("by-url", &corev1alpha1.RabbitMQ{URL: "http://mq:15672"}),
		backend("namesake", &corev1alpha1.RabbitMQ{ClusterRef: &corev1alpha1.ClusterRef{Name: "mq"}}),
		backend("by-cluster", &corev1alpha1.RabbitMQ{ClusterRef: &corev1alpha1.ClusterRef{Namespace: "infra", Name: "mq"}}),
	}
	resolved := func(backend *corev1alpha1.Backend) *corev1alpha1.RabbitMQ {
		return map[string]*corev1alpha1.RabbitMQ{"by-cluster": {URL: "http://mq:15672"}}[backend.Name]
	}
	var (
		missing   = api{err: apierrors.NewNotFound(schema.GroupResource{}, "mq")}
		forbidden = api{err: apierrors.NewForbidden(schema.GroupResource{}, "mq", errors.New("no"))}
		down      = api{err: apierrors.NewServiceUnavailable("later")}
	)
	for _, c := range []struct {
		why    string
		target Target
		api    api
		shared []*corev1alpha1.Backend
		want   []string
		reason string
	}{
		{"a cluster goes by its name", clusterTarget, api{openTo: "shop"}, all, []string{"by-cluster"}, ""},
		{"a Secret goes by its address", secretTarget, api{openTo: "shop"}, all, []string{"by-cluster", "by-url"}, ""},
		{"a cluster that no Backend names is not read", clusterTarget, down, all[:3], nil, ""},
		{"nor is a Secret, with no broker's Backend", secretTarget, down, all[:1], nil, ""},
		{"a closed cluster", clusterTarget, api{}, all, nil, corev1alpha1.ReasonDenied},
		{"a missing cluster that a Backend names", clusterTarget, missing, all, nil, corev1alpha1.ReasonBackendNotFound},
		{"a missing Secret looks closed", secretTarget, missing, all, nil, corev1alpha1.ReasonDenied},
		{"so does a forbidden one", secretTarget, forbidden, all, nil, corev1alpha1.ReasonDenied},
		{"an outage does not", secretTarget, down, all, nil, corev1alpha1.ReasonKubernetesUnavailable},
	} {
		got, err := NewReader(c.api).SharedBackends(t.Context(), c.target, "shop", slices.Clone(c.shared), resolved)
		if !slices.Equal(got, c.want) || (err == nil) != (c.reason == "") || err != nil && failure.Reason(err) != c.reason {
			t.Errorf("%s: got %q and %v, want %q and reason %q", c.why, got, err, c.want, c.reason)
		}
	}
}

func TestManagementURL(t *testing.T) {
	for address, want := range map[string]corev1alpha1.URL{
		"mq:15672":             "http://mq:15672",
		"HTTPS://MQ/Rabbit/\n": "https://mq/Rabbit",
		"":                     "",
		"amqp://mq":            "",
		"http://a:b@mq":        "",
		"http://mq/x?":         "",
		"http://mq/x#":         "",
	} {
		if got := managementURL(address); got != want {
			t.Errorf("managementURL(%q) = %q, want %q", address, got, want)
		}
	}
}
