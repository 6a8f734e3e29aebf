// Package metrics declares everything that Credkeel exports to Prometheus.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics holds the collectors. A backend label is <namespace>/<name>, or flags:<type>.
type Metrics struct {
	DriftRepairs      *prometheus.CounterVec
	Abandoned         *prometheus.CounterVec
	LeftBehind        *prometheus.CounterVec
	ReconcileDuration *prometheus.HistogramVec
	NamespaceReadable *prometheus.GaugeVec
	BackendRequests   *prometheus.CounterVec
	BackendErrors     *prometheus.CounterVec
	BackendLatency    *prometheus.HistogramVec
	HeldRemovals      *prometheus.GaugeVec
	TokenExpiry       *prometheus.GaugeVec

	factory promauto.Factory
	objects *objects
	ends    *ends
	mirrors map[string]Mirror
}

// New registers the collectors.
func New(registerer prometheus.Registerer) *Metrics {
	// controller-runtime adds these only with its own controllers. Having them already is no error.
	_ = registerer.Register(collectors.NewGoCollector())
	_ = registerer.Register(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	objects, ends := newObjects(), newEnds()
	registerer.MustRegister(objects, ends)
	f := promauto.With(registerer)
	seconds := []float64{.005, .025, .1, .25, 1, 2.5, 10, 30}
	return &Metrics{
		factory: f,
		mirrors: map[string]Mirror{},
		objects: objects,
		ends:    ends,
		DriftRepairs: f.NewCounterVec(prometheus.CounterOpts{
			Name: "credkeel_drift_repairs_total",
			Help: "Reconciles that had to change something although the object itself had not changed.",
		}, []string{"kind"}),
		Abandoned: f.NewCounterVec(prometheus.CounterOpts{
			Name: "credkeel_abandoned_objects_total",
			Help: "Deleted objects that were released without their backend being cleaned up.",
		}, []string{"kind"}),
		LeftBehind: f.NewCounterVec(prometheus.CounterOpts{
			Name: "credkeel_left_behind_objects_total",
			Help: "Deleted objects that left something in their backend on purpose.",
		}, []string{"kind"}),
		ReconcileDuration: f.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "credkeel_reconcile_duration_seconds",
			Help:    "How long one reconcile of one object took.",
			Buckets: seconds,
		}, []string{"kind"}),
		NamespaceReadable: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "credkeel_namespace_readable",
			Help: "1 if a namespace in --watch-namespaces is being watched, 0 if it is missing or forbidden.",
		}, []string{"namespace"}),
		BackendRequests: f.NewCounterVec(prometheus.CounterOpts{
			Name: "credkeel_backend_requests_total",
			Help: "HTTP requests to a backend, by the class of the reply: 2xx to 5xx, or none.",
		}, []string{"backend", "code"}),
		BackendErrors: f.NewCounterVec(prometheus.CounterOpts{
			Name: "credkeel_backend_errors_total",
			Help: "HTTP requests to a backend that got no reply, or 401, 403, 429 or 5xx.",
		}, []string{"backend"}),
		BackendLatency: f.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "credkeel_backend_request_duration_seconds",
			Help:    "How long a backend took to answer, without the wait for its rate limit.",
			Buckets: seconds,
		}, []string{"backend"}),
		HeldRemovals: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "credkeel_backend_held_removals",
			Help: "Removals that a Backend's removalLimit holds until they are released. A Backend without a limit has no series.",
		}, []string{"backend"}),
		TokenExpiry: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "credkeel_backend_token_expiry_timestamp_seconds",
			Help: "When the login to a backend expires. The tenant label is set where each namespace has its own.",
		}, []string{"backend", "tenant"}),
	}
}

// AddKind exports the length of a kind's queue, and starts its counters at zero so that the
// first increase shows.
func (m *Metrics) AddKind(kind string, waiting func() int) {
	m.DriftRepairs.WithLabelValues(kind)
	m.Abandoned.WithLabelValues(kind)
	m.LeftBehind.WithLabelValues(kind)
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "credkeel_queue_length",
		Help:        "Objects that are waiting for a worker.",
		ConstLabels: prometheus.Labels{"kind": kind},
	}, func() float64 { return float64(waiting()) })
}

// ForgetBackend removes the series of a Backend that is gone.
func (m *Metrics) ForgetBackend(backend string) {
	labels := prometheus.Labels{"backend": backend}
	m.BackendRequests.DeletePartialMatch(labels)
	m.BackendErrors.DeletePartialMatch(labels)
	m.BackendLatency.DeletePartialMatch(labels)
	m.HeldRemovals.DeletePartialMatch(labels)
	m.TokenExpiry.DeletePartialMatch(labels)
}
