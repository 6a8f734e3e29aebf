// Package collector says how often the operator collects garbage.
package collector

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A large heap is mostly long-lived caches, so collecting three times as often as Go's
	// default saves a third of it.
	leastPercent, defaultPercent = 30, 100
	// On a small heap that would save little, and take a third of the processor time of a burst.
	leastGrowth = 8 << 20
)

// Pace sets GOGC by the size of the heap, now and after each collection.
func Pace() { pace(0) }

func pace(before int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := percentFor(live[0].Value.Uint64())
	if percent != before {
		debug.SetGCPercent(percent) // It stops every goroutine.
	}
	// Something without a pointer might share its allocation, and so outlive the next collection.
	runtime.AddCleanup(new(*byte), pace, percent)
}

func percentFor(liveBytes uint64) int {
	return max(leastPercent, int(defaultPercent*leastGrowth/max(liveBytes, leastGrowth)))
}
