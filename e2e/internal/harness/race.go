package harness

import (
	"debug/buildinfo"
	"runtime/debug"
	"slices"
	"strings"
)

// Raced reports whether the binary under test was built with the race detector, under which it
// takes several times the memory and the time.
func (h *Harness) Raced() bool {
	h.t.Helper()
	info, err := buildinfo.ReadFile(h.Binary)
	h.Must(err)
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// reportRaces reads the log, since a process that is killed has no exit code to tell of a race.
func (o *Operator) reportRaces() {
	const opening, closing = "WARNING: DATA RACE", "=================="
	for _, rest := range strings.Split(o.Log(), opening)[1:] {
		report, _, _ := strings.Cut(rest, closing)
		o.h.t.Errorf("the operator in %s reported:\n%s%s", o.Namespace, opening, report)
	}
}
