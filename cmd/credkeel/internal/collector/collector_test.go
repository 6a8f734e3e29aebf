package collector

import (
	"context"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func TestPercentFor(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 100, 4: 100, 8: 100, 16: 50, 26: 30, 400: 30} {
		if got := percentFor(liveMiB << 20); got != want {
			t.Errorf("%d MiB: got %d, want %d", liveMiB, got, want)
		}
	}
}

func TestThePaceFollowsTheHeap(t *testing.T) {
	await := func(want uint64) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		if wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			runtime.GC()
			metrics.Read(percent)
			return percent[0].Value.Uint64() == want, nil
		}) != nil {
			t.Fatalf("GOGC is %d, want %d", percent[0].Value.Uint64(), want)
		}
	}
	Pace()
	held := make([]byte, 64<<20)
	await(30)
	runtime.KeepAlive(held)
	await(100)
}
