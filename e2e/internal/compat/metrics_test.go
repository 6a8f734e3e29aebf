package compat

import "testing"

func TestMetrics(t *testing.T) {
	const sample = `# TYPE ready gauge
ready{kind="User",name="a"} 1
# TYPE seconds histogram
seconds_bucket{le="2.5"} 1
seconds_bucket{le="+Inf"} 1
seconds_sum 1
seconds_count 1
`
	plant(t, sample, []edit{
		{"new metric", "# TYPE seconds", "more 1\n# TYPE seconds", ""},
		{"other series", `"a"} 1`, `"b"} 0`, ""},
		{"renamed metric", "ready", "healthy", "ready: was removed"},
		{"changed type", "gauge", "counter", `ready: type changed from "GAUGE" to "COUNTER"`},
		{"removed label", `,name="a"`, "", `ready: labels changed from ["kind","name"] to ["kind"]`},
		{"new label", `name="a"`, `name="a",backend="b"`, `ready: labels changed from ["kind","name"] to ["backend","kind","name"]`},
		{"removed bucket", "2.5", "3", `seconds: buckets lost "2.5"`},
	}, func(_ *testing.T, before, after string) ([]string, error) { return Metrics(before, after) })
}
