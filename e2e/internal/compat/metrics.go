package compat

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics compares two scrapes: the name, type, labels and buckets of each metric. A further
// label is a break too, since queries match series by all their labels.
func Metrics(released, current string) ([]string, error) {
	before, err := readMetrics(released)
	if err != nil {
		return nil, err
	}
	after, err := readMetrics(current)
	if err != nil {
		return nil, err
	}
	var b breaks
	for name, was := range before {
		is, ok := after[name]
		if !ok {
			b.add(name, "was removed")
			continue
		}
		b.same(name, "type", was.kind, is.kind)
		b.same(name, "labels", was.labels, is.labels)
		b.kept(name, "buckets", was.buckets, is.buckets)
	}
	return b.sorted(), nil
}

type metric struct {
	kind    string
	labels  []string
	buckets []any
}

func readMetrics(scrape string) (map[string]metric, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape))
	if err != nil {
		return nil, err
	}
	if len(families) == 0 {
		return nil, errors.New("the scrape holds no metric")
	}
	metrics := map[string]metric{}
	for name, family := range families {
		m, labels := metric{kind: family.GetType().String()}, map[string]bool{}
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = true
			}
		}
		for _, bucket := range family.GetMetric()[0].GetHistogram().GetBucket() {
			m.buckets = append(m.buckets, model.SampleValue(bucket.GetUpperBound()).String())
		}
		m.labels = slices.Sorted(maps.Keys(labels))
		metrics[name] = m
	}
	return metrics, nil
}
