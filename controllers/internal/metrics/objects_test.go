package metrics

import (
	"maps"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

func TestLateObjectsAreCountedByBackend(t *testing.T) {
	registry := prometheus.NewRegistry()
	m := New(registry)
	for _, name := range []string{"a", "b", "recovered", "deleted"} {
		m.SetObject("User", types.NamespacedName{Name: name}, Readiness{Backend: "slow", Late: true})
	}
	m.SetObject("User", types.NamespacedName{Name: "recovered"}, Readiness{Backend: "slow"})
	m.ForgetObject("User", types.NamespacedName{Name: "deleted"})
	m.SetObject("User", types.NamespacedName{Name: "punctual"}, Readiness{Backend: "fast"})
	m.SetObject("User", types.NamespacedName{Name: "unbound"}, Readiness{})

	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	exported := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "credkeel_backend_late_objects" {
				exported[series.GetLabel()[0].GetValue()] = series.GetGauge().GetValue()
			}
		}
	}
	if want := map[string]float64{"slow": 2, "fast": 0}; !maps.Equal(exported, want) || m.LateObjects("slow") != 2 || m.LateObjects("fast") != 0 {
		t.Errorf("exported %v, and counted %d and %d; want %v", exported, m.LateObjects("slow"), m.LateObjects("fast"), want)
	}
}

func TestEachSeriesHasTheLabelsThatItDeclares(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	m, at := New(registry), time.Unix(7, 0)
	m.SetObject("User", types.NamespacedName{Namespace: "shop", Name: "a"}, Readiness{Reason: "Synced", Ready: true})
	m.SetObject("User", types.NamespacedName{Namespace: "shop", Name: "b"}, Readiness{Reason: "Denied", Backend: "broker", Due: at, Expiry: at, Revoking: true})
	if _, err := registry.Gather(); err != nil {
		t.Error(err)
	}
}
