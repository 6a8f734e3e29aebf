package loop

import (
	"testing"
	"time"
)

func TestSharedReadAge(t *testing.T) {
	// People write ten years for "never".
	for interval, want := range map[time.Duration]time.Duration{time.Second: 800 * time.Millisecond, 87600 * time.Hour: 70080 * time.Hour} {
		if got := sharedReadAge(interval); got != want {
			t.Errorf("sharedReadAge(%s) = %s, want %s", interval, got, want)
		}
	}
}
