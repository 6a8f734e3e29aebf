package harness

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Metrics is the text of one scrape.
func (o *Operator) Metrics() string {
	o.h.t.Helper()
	text, err := o.TryMetrics()
	o.h.Must(err)
	return text
}

// TryMetrics is Metrics for a process that may be down.
func (o *Operator) TryMetrics() (string, error) { return o.get(o.MetricsURL + "/metrics") }

// Metric sums the series of a metric that have the given labels, each written
// name=value. Found is false when there are none.
func (o *Operator) Metric(name string, labels ...string) (sum float64, found bool) {
	o.h.t.Helper()
	for line := range strings.Lines(o.Metrics()) {
		rest, ok := strings.CutPrefix(strings.TrimSpace(line), name)
		if !ok || !strings.HasPrefix(rest, "{") && !strings.HasPrefix(rest, " ") {
			continue
		}
		lacks := func(label string) bool {
			key, value, _ := strings.Cut(label, "=")
			return !strings.Contains(","+rest[1:], fmt.Sprintf(",%s=%q", key, value))
		}
		if slices.ContainsFunc(labels, lacks) {
			continue
		}
		value, err := strconv.ParseFloat(rest[strings.LastIndexByte(rest, ' ')+1:], 64)
		o.h.Must(err)
		sum, found = sum+value, true
	}
	return sum, found
}

// MetricIs returns nil if Metric finds the value want.
func (o *Operator) MetricIs(want float64, name string, labels ...string) error {
	o.h.t.Helper()
	switch got, found := o.Metric(name, labels...); {
	case !found:
		return fmt.Errorf("%s%q is not exported", name, labels)
	case got != want:
		return fmt.Errorf("%s%q is %v, want %v", name, labels, got, want)
	}
	return nil
}
