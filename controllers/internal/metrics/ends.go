package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

// SetAccessEnd exports why and when an object's access ends. With no reason it removes the series.
func (m *Metrics) SetAccessEnd(kind string, key types.NamespacedName, reason string, at time.Time) {
	m.ends.mu.Lock()
	defer m.ends.mu.Unlock()
	if reason == "" {
		delete(m.ends.coming, object{kind, key})
	} else {
		m.ends.coming[object{kind, key}] = end{reason, at}
	}
}

// ends is apart from objects, because access may outlive its object.
type ends struct {
	desc *prometheus.Desc

	mu     sync.Mutex
	coming map[object]end
}

type end struct {
	reason string
	at     time.Time
}

func newEnds() *ends {
	return &ends{coming: map[object]end{}, desc: prometheus.NewDesc("credkeel_access_end_timestamp_seconds",
		"When an object's access expires or is revoked. The series goes once that has been carried out.",
		[]string{"kind", "namespace", "name", "reason"}, nil)}
}

func (e *ends) Describe(out chan<- *prometheus.Desc) { out <- e.desc }

func (e *ends) Collect(out chan<- prometheus.Metric) {
	e.mu.Lock()
	coming := maps.Clone(e.coming)
	e.mu.Unlock()
	for object, end := range coming {
		out <- prometheus.MustNewConstMetric(e.desc, prometheus.GaugeValue, float64(end.at.Unix()), object.kind, object.key.Namespace, object.key.Name, end.reason)
	}
}
