// Command tighten makes generated CRDs refuse the values that their Go types cannot hold.
//
// The API server accepts a lower-case timestamp, and any 64-bit number as an int32. One such
// object would make every list of its kind undecodable, and so stop the operator for all
// tenants. Markers cannot reach into metav1.Condition, so this runs after controller-gen.
package main

import (
	"fmt"
	"math"
	"os"

	"sigs.k8s.io/yaml"
)

// The format already checks the calendar and the clock.
const timestamp = `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`

func main() {
	for _, path := range os.Args[1:] {
		if err := rewrite(path); err != nil {
			fmt.Fprintf(os.Stderr, "tighten: %s: %v\n", path, err)
			os.Exit(1)
		}
	}
}

func rewrite(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// The CRD's own type would add empty fields to the file.
	var crd map[string]any
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	tighten(crd)
	if text, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), text...), 0o644)
}

func tighten(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			tighten(child)
		}
	case map[string]any:
		for _, child := range node {
			tighten(child)
		}
		require := func(keyword string, value any) {
			if _, ok := node[keyword]; !ok {
				node[keyword] = value
			}
		}
		switch node["format"] {
		case "date-time":
			require("pattern", timestamp)
		case "int32":
			require("minimum", math.MinInt32)
			require("maximum", math.MaxInt32)
		}
	}
}
