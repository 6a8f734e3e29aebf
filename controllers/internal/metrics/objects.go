package metrics

import (
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"k8s.io/apimachinery/pkg/types"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Readiness is how an object's last reconcile ended.
type Readiness struct {
	Reason string
	Ready  bool
	// Backend is the label of its Backend, if it has one.
	Backend string
	// Late is set while it is checked less often than its refresh interval asks.
	Late bool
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
	m.objects.states[object{kind, key}] = unique.Make(readiness)
}

// LateObjects counts the objects of a Backend that are Late.
func (m *Metrics) LateObjects(backend string) (count int) {
	m.objects.mu.Lock()
	defer m.objects.mu.Unlock()
	for _, shared := range m.objects.states {
		if state := shared.Value(); state.Late && state.Backend == backend {
			count++
		}
	}
	return count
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
	ready, failing, due, expiry, revoking, lateObjects *prometheus.Desc

	mu     sync.Mutex
	states map[object]unique.Handle[Readiness] // Most objects are in the same few states.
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
		failing: prometheus.NewDesc("credkeel_object_failing",
			"1 for an object that is not Ready, suspended, expired or revoked, with its Backend and reason. Other objects have no series.",
			[]string{"kind", "namespace", "name", "backend", "reason"}, nil),
		lateObjects: prometheus.NewDesc("credkeel_backend_late_objects",
			"A Backend's objects whose last two drift checks came later than their refresh interval.",
			[]string{"backend"}, nil),
		states: map[object]unique.Handle[Readiness]{},
	}
}

func (o *objects) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{o.ready, o.due, o.expiry, o.revoking, o.failing, o.lateObjects} {
		out <- desc
	}
}

func (o *objects) Collect(out chan<- prometheus.Metric) {
	for _, gauge := range o.gauges() {
		out <- gauge
	}
}

func (o *objects) gauges() []*gauge {
	o.mu.Lock()
	defer o.mu.Unlock()
	s, late, nameLabel := newScrape(), map[string]int{}, new("name")
	for object, shared := range o.states {
		state := shared.Value()
		kind, namespace := s.label("kind", object.kind), s.label("namespace", object.key.Namespace)
		name, reason := &dto.LabelPair{Name: nameLabel, Value: new(object.key.Name)}, s.label("reason", state.Reason)
		if state.Ready {
			s.add(o.ready, 1, kind, name, namespace, reason)
		} else {
			s.add(o.ready, 0, kind, name, namespace, reason)
		}
		if !state.Ready && !slices.Contains([]string{corev1alpha1.ReasonSuspended, corev1alpha1.ReasonExpired, corev1alpha1.ReasonRevoked}, state.Reason) {
			s.add(o.failing, 1, s.label("backend", state.Backend), kind, name, namespace, reason)
		}
		if state.Late {
			late[state.Backend]++
		} else if _, listed := late[state.Backend]; !listed && state.Backend != "" {
			late[state.Backend] = 0
		}
		if state.Revoking {
			s.add(o.revoking, 1, kind, name, namespace)
		}
		if !state.Due.IsZero() {
			s.add(o.due, float64(state.Due.Unix()), kind, name, namespace)
		}
		if !state.Expiry.IsZero() {
			s.add(o.expiry, float64(state.Expiry.Unix()), kind, name, namespace)
		}
	}
	for backend, count := range late {
		s.add(o.lateObjects, float64(count), s.label("backend", backend))
	}
	return s.gauges
}
