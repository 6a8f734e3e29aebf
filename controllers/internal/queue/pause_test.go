package queue

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// pause has the runs of some keys pause for a second, one after the other.
func (b *bench) pause(t *testing.T, names ...string) {
	for _, name := range names {
		go func() {
			if err := (Waiter{b.Queue, Key{Name: name}}).Pause(context.WithoutCancel(t.Context()), time.Second); err != nil {
				t.Error(err)
			}
		}()
		synctest.Wait()
	}
}

func resume() {
	time.Sleep(time.Second)
	synctest.Wait()
}

func TestAPauseLendsTheWorker(t *testing.T) {
	run(t, 1, func(t *testing.T, b *bench) {
		b.add(Urgent, "p/a/1", "p/a/2", "p/a/3")
		b.pause(t, "p/a/1")
		b.wantStarted(t, "p/a/1", "p/a/2")

		resume()
		b.finish("p/a/2")
		b.wantStarted(t, "p/a/1", "p/a/2")
		b.finish("p/a/1")
		b.wantStarted(t, "p/a/1", "p/a/2", "p/a/3")
	})
}

func TestAPausedKeyKeepsItsRunAndItsLane(t *testing.T) {
	run(t, 1, func(t *testing.T, b *bench) {
		b.add(Urgent, "p/a/1")
		b.pause(t, "p/a/1")
		b.add(Urgent, "p/a/1", "p/a/2")
		b.finish("p/a/2")

		resume()
		b.add(Urgent, "p/a/3")
		b.wantStarted(t, "p/a/1", "p/a/2")
		b.finish("p/a/1")
		b.wantStarted(t, "p/a/1", "p/a/2", "p/a/3")
		b.finish("p/a/3")
		b.wantStarted(t, "p/a/1", "p/a/2", "p/a/3", "p/a/1")
	})
}

func TestRunsThatComeBackTakeNoRoomFromOtherLanes(t *testing.T) {
	run(t, 4, func(t *testing.T, b *bench) {
		keys := many("p/a/", 7)
		b.add(Urgent, keys...)
		b.pause(t, keys[:3]...)
		resume()
		b.add(Urgent, "p/b/1", "p/b/2")
		b.wantStarted(t, slices.Concat(keys[:6], []string{"p/b/1"})...)

		for _, key := range keys[:3] {
			b.finish(key)
		}
		b.wantStarted(t, slices.Concat(keys[:6], []string{"p/b/1"})...)
		b.finish("p/b/1")
		b.wantStarted(t, slices.Concat(keys[:6], []string{"p/b/1", "p/b/2"})...)
	})
}

func TestPausesPastTheLimitKeepTheirWorkers(t *testing.T) {
	run(t, 1, func(t *testing.T, b *bench) {
		keys := many("p/a/", pausesPerWorker+2)
		b.add(Urgent, keys...)
		b.pause(t, keys[:pausesPerWorker+1]...)
		b.wantStarted(t, keys[:pausesPerWorker+1]...)
		resume()
	})
}

func TestAPauseEndsWithItsContext(t *testing.T) {
	run(t, 1, func(t *testing.T, b *bench) {
		b.add(Urgent, "p/a/1")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := (Waiter{b.Queue, Key{Name: "p/a/1"}}).Pause(ctx, time.Hour); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
