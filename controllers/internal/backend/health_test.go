package backend

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/event"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/metrics"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/providers"
)

func testConfig() Config {
	return Config{
		Scope:   scope.NewSnapshot(nil, scope.Namespaces{}, "ops"),
		Metrics: metrics.New(prometheus.NewRegistry()),
	}
}

func broker(namespace, name string) (*corev1alpha1.Backend, client.ObjectKey) {
	backend := &corev1alpha1.Backend{Spec: corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{URL: "http://127.0.0.1"}}}
	backend.Namespace, backend.Name = namespace, name
	return backend, client.ObjectKeyFromObject(backend)
}

func TestALaggingCacheHidesNoChangeOfHealth(t *testing.T) {
	stored, key := broker("ops", "broker")
	scheme, config := runtime.NewScheme(), testConfig()
	if err := corev1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	config.API = fake.NewClientBuilder().WithScheme(scheme).WithObjects(stored).WithStatusSubresource(stored).Build()
	config.Events = event.NewRecorder(config.API, logr.Discard())
	r := NewRegistry(config)
	b := r.newLiveBackend(stored)
	report := func(cached *corev1alpha1.Backend, reason string) error {
		return errors.Join(r.report(t.Context(), b, cached, status.Verdict{Reason: reason}), config.API.Get(t.Context(), key, stored))
	}
	mustReport := func(reason string) {
		t.Helper()
		if err := report(stored.DeepCopy(), reason); err != nil || stored.Status.Conditions[0].Reason != reason {
			t.Fatalf("reporting %s gave %v and %+v", reason, err, stored.Status)
		}
	}

	mustReport(corev1alpha1.ReasonSynced)
	lagging := stored.DeepCopy()
	mustReport(corev1alpha1.ReasonBackendRejected)
	if err := report(lagging, corev1alpha1.ReasonSynced); !failure.Raced(err) {
		t.Errorf("got %v while status says %s, want the check to be repeated", err, stored.Status.Conditions[0].Reason)
	}

	mustReport(corev1alpha1.ReasonSynced)
	version := stored.ResourceVersion
	if mustReport(corev1alpha1.ReasonSynced); stored.ResourceVersion != version {
		t.Error("an unchanged verdict was written again")
	}
}

type panicking struct{ providers.Client }

func (panicking) Check(context.Context) error { panic("text of a reply") }

func TestAPanicInAHealthCheckIsAFailedCheck(t *testing.T) {
	const kind = corev1alpha1.KindUser
	r := NewRegistry(Config{
		Scope: testConfig().Scope,
		Open:  map[corev1alpha1.Kind]Opener{kind: func(providers.Connection) (providers.Client, error) { return panicking{}, nil }},
		Flags: map[corev1alpha1.Kind]Flags{kind: {Spec: corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{URL: "http://127.0.0.1"}}}},
	})
	b := r.flags[kind]
	_, err := r.diagnose(t.Context(), b, b.object.Load())
	if err == nil || !strings.Contains(err.Error(), "internal error") || strings.Contains(err.Error(), "reply") {
		t.Errorf("got %v, want an internal error that does not quote the panic", err)
	}
}
