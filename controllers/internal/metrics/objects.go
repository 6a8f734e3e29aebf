package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

// Readiness is how an object's last reconcile ended.
type Readiness struct {
	Reason string
	Ready  bool
	// Due and Expiry are when its credentials fall due and expire. A zero time has no series.
	Due, Expiry time.Time
	// Revoking is set while a revoke-at request cannot be carried out.
	Revoking bool
}

// Mirror exports the outcome of each reconcile under other names.
type Mirror interface {
	Set(key types.NamespacedName, ready bool)
	Forget(key types.NamespacedName)
}

// Mirror gives a kind its mirror. It is called before the kind's loop starts.
func (m *Metrics) Mirror(kind string, mirror Mirror) { m.mirrors[kind] = mirror }

// SetObject exports an object's series.
func (m *Metrics) SetObject(kind string, key types.NamespacedName, readiness Readiness) {
	if mirror, ok := m.mirrors[kind]; ok {
		mirror.Set(key, readiness.Ready)
	}
	m.objects.mu.Lock()
	defer m.objects.mu.Unlock()
	m.objects.states[object{kind, key}] = readiness
}

// ForgetObject removes the series of an object that is gone.
func (m *Metrics) ForgetObject(kind string, key types.NamespacedName) {
	if mirror, ok := m.mirrors[kind]; ok {
		mirror.Forget(key)
	}
	m.objects.mu.Lock()
	defer m.objects.mu.Unlock()
	delete(m.objects.states, object{kind, key})
}

// objects builds its series when it is scraped. A GaugeVec would hold a kilobyte for each.
type objects struct {
	ready, due, expiry, revoking *prometheus.Desc

	mu     sync.Mutex
	states map[object]Readiness
}

type object struct {
	kind string
	key  types.NamespacedName
}

func newObjects() *objects {
	return &objects{
		ready: prometheus.NewDesc("credkeel_object_ready",
			"1 if the object is Ready, else 0, with the reason of its Ready condition.",
			[]string{"kind", "namespace", "name", "reason"}, nil),
		due: prometheus.NewDesc("credkeel_credentials_due_timestamp_seconds",
			"When an object's credentials are next to be rotated, renewed or replaced.",
			[]string{"kind", "namespace", "name"}, nil),
		expiry: prometheus.NewDesc("credkeel_credentials_expiry_timestamp_seconds",
			"When an object's credentials stop working unless they are renewed or replaced.",
			[]string{"kind", "namespace", "name"}, nil),
		revoking: prometheus.NewDesc("credkeel_revocation_waiting",
			"1 for an object whose revoke-at request cannot be carried out yet. Other objects have no series.",
			[]string{"kind", "namespace", "name"}, nil),
		states: map[object]Readiness{},
	}
}

func (o *objects) Describe(out chan<- *prometheus.Desc) {
	out <- o.ready
	out <- o.due
	out <- o.expiry
	out <- o.revoking
}

func (o *objects) Collect(out chan<- prometheus.Metric) {
	o.mu.Lock()
	states := maps.Clone(o.states)
	o.mu.Unlock()

	for object, state := range states {
		gauge := func(desc *prometheus.Desc, value float64, more ...string) {
			labels := append([]string{object.kind, object.key.Namespace, object.key.Name}, more...)
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		}
		if state.Ready {
			gauge(o.ready, 1, state.Reason)
		} else {
			gauge(o.ready, 0, state.Reason)
		}
		if state.Revoking {
			gauge(o.revoking, 1)
		}
		if !state.Due.IsZero() {
			gauge(o.due, float64(state.Due.Unix()))
		}
		if !state.Expiry.IsZero() {
			gauge(o.expiry, float64(state.Expiry.Unix()))
		}
	}
}
