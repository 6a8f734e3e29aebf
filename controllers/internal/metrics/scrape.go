package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// scrape makes gauges that share their labels. A registry holds every series until the reply is
// written, and the library's own would each take three times the memory.
type scrape struct {
	gauges []*gauge
	labels map[[2]string]*dto.LabelPair
	values map[float64]*dto.Gauge
}

func newScrape() *scrape {
	return &scrape{labels: map[[2]string]*dto.LabelPair{}, values: map[float64]*dto.Gauge{}}
}

// label returns a label that many series have.
func (s *scrape) label(name, value string) *dto.LabelPair {
	key := [2]string{name, value}
	if s.labels[key] == nil {
		s.labels[key] = &dto.LabelPair{Name: new(name), Value: new(value)}
	}
	return s.labels[key]
}

// add takes the labels in the order of their names.
func (s *scrape) add(desc *prometheus.Desc, value float64, labels ...*dto.LabelPair) {
	if s.values[value] == nil {
		s.values[value] = &dto.Gauge{Value: new(value)}
	}
	s.gauges = append(s.gauges, &gauge{desc, labels, s.values[value]})
}

type gauge struct {
	desc   *prometheus.Desc
	labels []*dto.LabelPair
	value  *dto.Gauge
}

func (g *gauge) Desc() *prometheus.Desc { return g.desc }

func (g *gauge) Write(into *dto.Metric) error {
	into.Label, into.Gauge = g.labels, g.value
	return nil
}
