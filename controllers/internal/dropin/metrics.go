package dropin

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	dto "github.com/prometheus/client_model/go"
	"k8s.io/apimachinery/pkg/types"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/metrics"
)

// ExportSecretsManagerMetrics repeats Credkeel's own figures under the names that alerts on
// secrets-manager use. It is called before the loops start.
func ExportSecretsManagerMetrics(m *metrics.Metrics, registerer prometheus.Registerer) {
	f, labels := promauto.With(registerer), []string{"namespace", "name"}
	m.Mirror(string(corev1alpha1.KindSecretDefinition), syncMetrics{
		status: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "secrets_manager_controller_last_sync_status",
			Help: "1 if a SecretDefinition's last sync succeeded, else 0.",
		}, labels),
		errors: f.NewCounterVec(prometheus.CounterOpts{
			Name: "secrets_manager_controller_sync_errors_total",
			Help: "Syncs of a SecretDefinition that did not succeed.",
		}, labels),
	})
	registerer.MustRegister(tokenTTL{
		expiries: m.TokenExpiry,
		desc:     prometheus.NewDesc("secrets_manager_vault_token_ttl", "Seconds until the first of the operator's logins expires.", nil, nil),
	})
}

type syncMetrics struct {
	status *prometheus.GaugeVec
	errors *prometheus.CounterVec
}

func (m syncMetrics) Set(key types.NamespacedName, ready bool) {
	status, errors := m.status.WithLabelValues(key.Namespace, key.Name), m.errors.WithLabelValues(key.Namespace, key.Name)
	if ready {
		status.Set(1)
		return
	}
	status.Set(0)
	errors.Inc()
}

func (m syncMetrics) Forget(key types.NamespacedName) {
	m.status.DeleteLabelValues(key.Namespace, key.Name)
	m.errors.DeleteLabelValues(key.Namespace, key.Name)
}

// tokenTTL has no series while no login expires, since a zero would set off alerts.
type tokenTTL struct {
	expiries prometheus.Collector
	desc     *prometheus.Desc
}

func (t tokenTTL) Describe(out chan<- *prometheus.Desc) { out <- t.desc }

func (t tokenTTL) Collect(out chan<- prometheus.Metric) {
	series := make(chan prometheus.Metric)
	go func() {
		defer close(series)
		t.expiries.Collect(series)
	}()
	var first float64
	for metric := range series {
		var sample dto.Metric
		if metric.Write(&sample) == nil && (first == 0 || sample.GetGauge().GetValue() < first) {
			first = sample.GetGauge().GetValue()
		}
	}
	if first != 0 {
		out <- prometheus.MustNewConstMetric(t.desc, prometheus.GaugeValue, max(0, first-float64(time.Now().Unix())))
	}
}
