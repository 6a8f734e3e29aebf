package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/credkeel/credkeel/providers"
)

// counter is a store whose reads take a second and answer with their own number.
type counter struct {
	Provider
	reads atomic.Int32
	// answer, if set, replaces that.
	answer func() (State, error)
}

func (c *counter) Observe(ctx context.Context, _ Ref) (State, error) {
	n := c.reads.Add(1)
	time.Sleep(time.Second)
	if c.answer != nil {
		return c.answer()
	}
	return State{Value: []byte(strconv.Itoa(int(n)))}, ctx.Err()
}

func (*counter) Close() error { return nil }

// withCache runs test on a fake clock.
func withCache(t *testing.T, test func(*testing.T, *counter, *cache)) {
	synctest.Test(t, func(t *testing.T) {
		live := &counter{}
		test(t, live, Cached(live).(*cache))
	})
}

func wantRead(t *testing.T, c *cache, ref Ref, want string) {
	t.Helper()
	if state, err := c.Observe(t.Context(), ref); err != nil || string(state.Value) != want {
		t.Errorf("Observe(%+v) = read %s, %v; want read %s", ref, state.Value, err, want)
	}
}

func (c *cache) held() (reads, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.reads), c.bytes
}

func TestCallersShareOneReadPerInterval(t *testing.T) {
	withCache(t, func(t *testing.T, _ *counter, c *cache) {
		ref := Ref{Path: "a", MaxAge: time.Minute}
		for _, want := range []string{"1", "2"} {
			var callers sync.WaitGroup
			for range 100 {
				callers.Go(func() { wantRead(t, c, ref, want) })
			}
			callers.Wait()
			time.Sleep(58 * time.Second)
			wantRead(t, c, ref, want)
			time.Sleep(time.Second)
		}
	})
}

func TestPathsAndVersionsAreKeptApart(t *testing.T) {
	withCache(t, func(t *testing.T, _ *counter, c *cache) {
		for range 2 {
			wantRead(t, c, Ref{Path: "a", MaxAge: time.Minute}, "1")
			wantRead(t, c, Ref{Path: "b", MaxAge: time.Minute}, "2")
			wantRead(t, c, Ref{Path: "a", Version: "1", MaxAge: time.Minute}, "3")
		}
	})
}

func TestLiveReadJoinsNoEarlierOneAndReplacesIt(t *testing.T) {
	withCache(t, func(t *testing.T, _ *counter, c *cache) {
		ref := Ref{Path: "a", MaxAge: time.Minute}
		var earlier sync.WaitGroup
		defer earlier.Wait()
		earlier.Go(func() { wantRead(t, c, ref, "1") })
		synctest.Wait()
		wantRead(t, c, Ref{Path: "a"}, "2")
		wantRead(t, c, ref, "2")
	})
}

func TestCancellingTheFirstCallerSparesTheOthers(t *testing.T) {
	withCache(t, func(t *testing.T, _ *counter, c *cache) {
		ref := Ref{Path: "a", MaxAge: time.Minute}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := c.Observe(ctx, ref); !errors.Is(err, providers.ErrUnavailable) {
			t.Errorf("the cancelled caller got %v", err)
		}
		wantRead(t, c, ref, "1")
	})
}

func TestWhichOutcomesAreKept(t *testing.T) {
	for name, tc := range map[string]struct {
		answer func() (State, error)
		err    error
		kept   bool
	}{
		"a value":      {func() (State, error) { return State{}, nil }, nil, true},
		"not found":    {func() (State, error) { return State{}, providers.ErrNotFound }, providers.ErrNotFound, true},
		"a refusal":    {func() (State, error) { return State{}, providers.ErrRejected }, providers.ErrRejected, false},
		"a panic":      {func() (State, error) { panic("malformed reply") }, providers.ErrUnavailable, false},
		"a huge value": {func() (State, error) { return State{Value: make([]byte, maxCacheBytes)}, nil }, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			withCache(t, func(t *testing.T, live *counter, c *cache) {
				live.answer = tc.answer
				began := time.Now()
				for range 2 {
					state, err := c.Observe(t.Context(), Ref{Path: "a", MaxAge: time.Minute})
					if !errors.Is(err, tc.err) || (tc.kept && !state.AsOf.Equal(began)) {
						t.Errorf("got an answer as of %v and %v, want %v and %v", state.AsOf, err, began, tc.err)
					}
				}
				if kept := live.reads.Load() == 1; kept != tc.kept {
					t.Errorf("kept = %v, want %v", kept, tc.kept)
				}
			})
		})
	}
}

func TestAnswersLeaveMemoryOnceNobodyWouldTakeThem(t *testing.T) {
	withCache(t, func(t *testing.T, _ *counter, c *cache) {
		wantRead(t, c, Ref{Path: "brief"}, "1")
		wantRead(t, c, Ref{Path: "hourly"}, "2")
		wantRead(t, c, Ref{Path: "hourly", MaxAge: time.Hour}, "2")
		time.Sleep(30 * time.Minute)
		if reads, _ := c.held(); reads != 1 {
			t.Errorf("%d answers are held, want the hourly one", reads)
		}
		wantRead(t, c, Ref{Path: "hourly", MaxAge: time.Hour}, "2")
		time.Sleep(30*time.Minute + 2*minKeep)
		if reads, bytes := c.held(); reads != 0 || bytes != 0 {
			t.Errorf("%d answers of %d bytes are still held", reads, bytes)
		}

		wantRead(t, c, Ref{Path: "last"}, "3")
		if err := c.Close(); err != nil {
			t.Error(err)
		}
		if reads, _ := c.held(); reads != 0 {
			t.Errorf("%d answers are held after Close", reads)
		}
	})
}

func TestAnswersKeptForAYearNeitherPileUpNorKeepOthersOut(t *testing.T) {
	for name, tc := range map[string]struct {
		paths int
		state State
		err   error
	}{
		"missing secrets": {paths: maxCacheBytes/(answerCost+maxPathLength) + 1, err: providers.ErrNotFound},
		"large secrets":   {paths: 40, state: State{Value: make([]byte, 1<<20)}},
	} {
		t.Run(name, func(t *testing.T) {
			withCache(t, func(t *testing.T, live *counter, c *cache) {
				live.answer = func() (State, error) { return tc.state, tc.err }
				observe := func(path string, maxAge time.Duration) {
					if _, err := c.Observe(t.Context(), Ref{Path: path, MaxAge: maxAge}); !errors.Is(err, tc.err) {
						t.Fatal(err)
					}
				}
				for i := range tc.paths {
					observe(fmt.Sprintf("%0*d", maxPathLength, i), 365*24*time.Hour)
				}
				if reads, bytes := c.held(); reads >= tc.paths || bytes > maxCacheBytes {
					t.Errorf("%d of %d answers are held, in %d bytes", reads, tc.paths, bytes)
				}
				live.reads.Store(0)
				observe("another", time.Minute)
				observe("another", time.Minute)
				if reads := live.reads.Load(); reads != 1 {
					t.Errorf("two callers of another path took %d reads", reads)
				}
			})
		})
	}
}

// fiveFields is a store that answers at once, with a small secret of its own for each path.
type fiveFields struct{ Provider }

func (fiveFields) Observe(context.Context, Ref) (state State, err error) {
	err = json.Unmarshal([]byte(`{"a":"one","b":"two","c":"three","d":"four","e":"five"}`), &state.Fields)
	return state, err
}

func BenchmarkMemoryPerAnswer(b *testing.B) {
	const paths = 10_000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before, c := heap(), Cached(fiveFields{})
		for i := range paths {
			if _, err := c.Observe(b.Context(), Ref{Path: fmt.Sprint("secret/data/shop/", i)}); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric((heap()-before)/paths, "B/answer")
		runtime.KeepAlive(c)
	}
}

// failedWriter is a store whose writes take a second, and may have arrived although they fail.
type failedWriter struct {
	*counter
	Writer
}

func (failedWriter) Put(context.Context, Stored, State, string) error {
	time.Sleep(time.Second)
	return providers.ErrUnavailable
}

func TestAWriteOutdatesReadsThatAreOverOrUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cached := Cached(failedWriter{counter: &counter{}}).(writeThrough)
		current, pinned, other := Ref{Path: "a", MaxAge: time.Hour}, Ref{Path: "a", Version: "1", MaxAge: time.Hour}, Ref{Path: "b", MaxAge: time.Hour}
		wantRead(t, cached.cache, pinned, "1")
		wantRead(t, cached.cache, other, "2")
		var reader sync.WaitGroup
		reader.Go(func() {
			time.Sleep(time.Second / 2)
			wantRead(t, cached.cache, current, "3")
		})
		if err := cached.Put(t.Context(), Stored{Path: "a"}, State{}, ""); !errors.Is(err, providers.ErrUnavailable) {
			t.Errorf("Put gave %v", err)
		}
		wantRead(t, cached.cache, current, "4")
		reader.Wait()
		wantRead(t, cached.cache, current, "4")
		wantRead(t, cached.cache, pinned, "5")
		wantRead(t, cached.cache, other, "2")
	})
}

func TestCachedHasTheAbilitiesOfItsStoreAndNoOthers(t *testing.T) {
	type listing struct {
		*counter
		Lister
	}
	type both struct {
		failedWriter
		Lister
	}
	for _, live := range []Provider{&counter{}, failedWriter{}, listing{}, both{}} {
		abilities := func(p Provider) [2]bool {
			_, writes := p.(Writer)
			_, lists := p.(Lister)
			return [2]bool{writes, lists}
		}
		if got, want := abilities(Cached(live)), abilities(live); got != want {
			t.Errorf("%T writes and lists: %v, cached: %v", live, want, got)
		}
	}
}
