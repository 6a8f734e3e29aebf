//go:build race

package harness_test

import (
	"os"
	"strings"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestTheOperatorUnderTestHasTheRaceDetector(t *testing.T) {
	t.Parallel()
	if h := harness.New(t); !h.Raced() {
		t.Errorf("%s was built without -race", h.Binary)
	}
}

func TestARaceFailsTheTestThoughTheOperatorIsKilled(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	failures := harness.Failures(t, func(t testing.TB) {
		h := harness.New(t)
		op := h.Launch(harness.Binary(self), harness.Env(raceVariable+"=1"), harness.Watch(h.Namespace()))
		h.Eventually(func() error { return op.Logged(raceOver) })
		op.Restart(harness.Binary(h.Binary))
		op.Stop()
	})
	if !strings.Contains(failures, "DATA RACE") || !strings.Contains(failures, "harness_test.race") {
		t.Errorf("the test would have failed with %q, want the detector's report", failures)
	}
}
