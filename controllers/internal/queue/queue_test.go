package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// bench runs a queue whose work lasts until the test finishes it. Keys are pool/lane/name.
type bench struct {
	*Queue
	mu      sync.Mutex
	started []string
	running map[string]chan struct{}
}

func run(t *testing.T, workers int, test func(*testing.T, *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{running: map[string]chan struct{}{}}
		b.Queue = New(workers, func(key Key) Place {
			parts := strings.Split(key.Name, "/")
			return Place{Pool: parts[0], Lane: parts[1]}
		})
		go b.Run(t.Context(), func(ctx context.Context, key Key) {
			done := make(chan struct{})
			b.mu.Lock()
			if b.running[key.Name] != nil {
				t.Errorf("%s runs twice at once", key.Name)
			}
			b.started, b.running[key.Name] = append(b.started, key.Name), done
			b.mu.Unlock()
			select {
			case <-done:
			case <-ctx.Done():
			}
		})
		synctest.Wait()
		test(t, b)
	})
}

func (b *bench) add(priority Priority, names ...string) {
	for _, name := range names {
		b.Add(Key{Name: name}, priority)
		synctest.Wait()
	}
}

func (b *bench) finish(name string) {
	b.mu.Lock()
	close(b.running[name])
	delete(b.running, name)
	b.mu.Unlock()
	synctest.Wait()
}

func (b *bench) finishLatest(times int) {
	for range times {
		b.finish(b.started[len(b.started)-1])
	}
}

func (b *bench) wantStarted(t *testing.T, want ...string) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if diff := cmp.Diff(want, b.started); diff != "" {
		t.Errorf("started (-want +got):\n%s", diff)
	}
}

func many(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func TestAFullPoolHoldsUpNoOther(t *testing.T) {
	run(t, 2, func(t *testing.T, b *bench) {
		b.add(Urgent, "hung/a/1", "hung/b/1", "hung/c/1", "healthy/a/1")
		b.wantStarted(t, "hung/a/1", "hung/b/1", "healthy/a/1")
	})
}

func TestOneLaneCannotFillAPool(t *testing.T) {
	run(t, 4, func(t *testing.T, b *bench) {
		b.add(Urgent, many("p/busy/", 100)...)
		b.add(Routine, "p/quiet/1")
		b.wantStarted(t, "p/busy/0", "p/busy/1", "p/busy/2", "p/quiet/1")
	})
}

func TestLanesTakeTurns(t *testing.T) {
	run(t, 1, func(t *testing.T, b *bench) {
		b.add(Urgent, many("p/busy/", 100)...)
		b.add(Urgent, many("p/quiet/", 2)...)
		b.finishLatest(4)
		b.wantStarted(t, "p/busy/0", "p/busy/1", "p/quiet/0", "p/busy/2", "p/quiet/1")
	})
}

func TestEditsGoBeforeDriftChecks(t *testing.T) {
	run(t, 1, func(t *testing.T, b *bench) {
		b.add(Routine, many("p/a/", 100)...)
		b.add(Urgent, "p/a/50", "p/b/new")
		b.finishLatest(3)
		b.wantStarted(t, "p/a/0", "p/a/50", "p/b/new", "p/a/1")
	})
}

func TestStuckDriftChecksLeaveWorkersForEdits(t *testing.T) {
	run(t, 4, func(t *testing.T, b *bench) {
		b.add(Routine, slices.Concat(many("p/a/", 100), many("p/b/", 100))...)
		b.add(Urgent, "p/a/50")
		b.wantStarted(t, "p/a/0", "p/a/1", "p/b/0", "p/a/50")
	})
}

func TestOfTwoWorkersAStuckDriftCheckHoldsOnlyOne(t *testing.T) {
	run(t, 2, func(t *testing.T, b *bench) {
		b.add(Routine, "p/a/0", "p/a/1", "p/b/0")
		b.wantStarted(t, "p/a/0", "p/b/0")
	})
}

func TestAFloodOfEditsLeavesTurnsForDriftChecks(t *testing.T) {
	run(t, 1, func(t *testing.T, b *bench) {
		b.add(Urgent, many("p/busy/", 100)...)
		b.add(Routine, "p/quiet/1")
		b.finishLatest(plainTurnEvery)
		if !slices.Contains(b.started, "p/quiet/1") {
			t.Errorf("started %v, want p/quiet/1 among them", b.started)
		}
	})
}

func TestAKeyAddedWhileRunningRunsOnceMore(t *testing.T) {
	run(t, 4, func(t *testing.T, b *bench) {
		b.add(Urgent, "p/a/1", "p/a/1", "p/a/1")
		b.finishLatest(2)
		b.wantStarted(t, "p/a/1", "p/a/1")
		if len(b.items) != 0 || len(b.pools) != 0 || b.Len() != 0 {
			t.Errorf("an idle queue still holds %v and %v", b.items, b.pools)
		}
	})
}

func TestOnlyTheLatestTimerFires(t *testing.T) {
	run(t, 4, func(t *testing.T, b *bench) {
		b.AddAfter(Key{Name: "p/a/1"}, time.Second)
		b.AddAfter(Key{Name: "p/a/1"}, time.Minute)
		time.Sleep(59 * time.Second) // The clock is synctest's.
		synctest.Wait()
		b.wantStarted(t)
		time.Sleep(time.Second)
		synctest.Wait()
		b.wantStarted(t, "p/a/1")
	})
}

func TestOnlyAKeyThatWaitsForRunIsDemoted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, started := New(1, func(Key) Place { return Place{} }), make(chan string)
		add := func(seenTo, edited string) {
			q.Add(Key{Name: seenTo}, Urgent)
			q.Add(Key{Name: edited}, Urgent)
			q.Demote(Key{Name: seenTo})
		}
		add("a", "b")
		q.Demote(Key{Name: "unknown"})
		go q.Run(t.Context(), func(_ context.Context, key Key) { started <- key.Name })
		synctest.Wait()
		add("c", "d")
		if diff := cmp.Diff([]string{"b", "c", "d", "a"}, []string{<-started, <-started, <-started, <-started}); diff != "" {
			t.Errorf("order (-want +got):\n%s", diff)
		}
	})
}
