package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/credkeel/credkeel/providers"
)

const interval = time.Minute

// batching is a store whose calls take 10 ms, and whose every value is the time at which it was read.
type batching struct {
	Provider
	mu sync.Mutex
	// fault fails every batch, and failing the names in it. A batch leaves out those and unbatched.
	fault     error
	failing   map[string]error
	unbatched string

	singles []string
	batches [][]string
}

func (*batching) Close() error   { return nil }
func (*batching) BatchSize() int { return 20 }

func stamp() []byte { return strconv.AppendInt(nil, time.Now().UnixNano(), 10) }

func (b *batching) Observe(_ context.Context, ref Ref) (State, error) {
	defer time.Sleep(10 * time.Millisecond)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.singles = append(b.singles, ref.Path)
	if err := b.failing[ref.Path]; err != nil {
		return State{}, err
	}
	return State{Value: stamp(), Batchable: &Batchable{Reader: b, Name: ref.Path}}, nil
}

func (b *batching) ReadBatch(_ context.Context, names []string) (map[string][]byte, error) {
	defer time.Sleep(10 * time.Millisecond)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.batches = append(b.batches, names)
	if b.fault != nil {
		return nil, b.fault
	}
	values := map[string][]byte{}
	for _, name := range names {
		if b.failing[name] == nil && name != b.unbatched {
			values[name] = stamp()
		}
	}
	return values, nil
}

// take returns the calls since it was last called.
func (b *batching) take() (singles []string, batches [][]string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	singles, batches, b.singles, b.batches = b.singles, b.batches, nil, nil
	return singles, batches
}

// rounds reads names 0 to n-1 in turn, once in each call of the function that it returns, and then lets them grow too old.
func rounds(t *testing.T, c Provider, n int) (round func() map[string]error, interests []*providers.Interest) {
	for range n {
		interests = append(interests, &providers.Interest{})
	}
	return func() map[string]error {
		failed := map[string]error{}
		for i, interest := range interests {
			if !interest.Stands() {
				continue
			}
			if _, err := c.Observe(providers.WithInterest(t.Context(), interest), Ref{Path: strconv.Itoa(i), MaxAge: interval * 8 / 10}); err != nil {
				failed[strconv.Itoa(i)] = err
			}
		}
		time.Sleep(interval * 9 / 10)
		return failed
	}, interests
}

func withBatches(t *testing.T, test func(*testing.T, *batching, Provider)) {
	synctest.Test(t, func(t *testing.T) {
		live := &batching{failing: map[string]error{}}
		c := Cached(live)
		defer c.Close()
		test(t, live, c)
	})
}

func wantCalls(t *testing.T, live *batching, when string, singles, batches int) {
	t.Helper()
	if gotSingles, gotBatches := live.take(); len(gotSingles) != singles || len(gotBatches) != batches {
		t.Errorf("%s: %d single reads and %d batches, want %d and %d", when, len(gotSingles), len(gotBatches), singles, batches)
	}
}

// The callers keep the loop's times: each asks again at 85% to 95% of the interval after its answer was read.
func TestIdleCallersFillTheirBatches(t *testing.T) {
	const callers, measured = 1000, 6
	for _, spread := range []time.Duration{time.Second, 2 * interval} {
		withBatches(t, func(t *testing.T, live *batching, c Provider) {
			ctx, stop := context.WithCancel(providers.WithInterest(t.Context(), &providers.Interest{}))
			var all sync.WaitGroup
			for i := range callers {
				random := rand.New(rand.NewPCG(1, uint64(i)))
				all.Go(func() {
					time.Sleep(spread * time.Duration(i) / callers)
					for shown := time.Now(); ; {
						state, err := c.Observe(ctx, Ref{Path: strconv.Itoa(i), MaxAge: interval * 8 / 10})
						if err != nil {
							return
						}
						read, _ := strconv.ParseInt(string(state.Value), 10, 64)
						if time.Since(shown) > interval || read != state.AsOf.UnixNano() {
							t.Errorf("a value was shown for %s after it was read, and the next is of %d but said to be of %s", time.Since(shown), read, state.AsOf)
						}
						shown = state.AsOf
						time.Sleep(time.Until(shown.Add(time.Duration(float64(interval) * (0.85 + 0.1*random.Float64())))))
					}
				})
			}
			time.Sleep(spread + 3*interval)
			live.take()
			time.Sleep(measured * interval)
			singles, batches := live.take()
			stop()
			all.Wait()
			calls, names := len(singles)+len(batches), len(singles)+len(slices.Concat(batches...))
			t.Logf("begun within %s: %.1f calls for 1,000 names, %.1f in an interval", spread, 1000*float64(calls)/float64(names), float64(calls)/measured)
			if names != 20*calls || calls > (measured+1)*60 {
				t.Errorf("begun within %s: %d calls read %d names in %d intervals", spread, calls, names, measured)
			}
		})
	}
}

func TestWhatIsNotReadInABatch(t *testing.T) {
	withBatches(t, func(t *testing.T, live *batching, c Provider) {
		round, interests := rounds(t, c, 40)
		round()
		wantCalls(t, live, "new names", 40, 0)

		if _, err := c.Observe(t.Context(), Ref{Path: "0"}); err != nil {
			t.Fatal(err)
		}
		wantCalls(t, live, "a live read", 1, 0)

		interests[7].Withdraw()
		round()
		if singles, batches := live.take(); len(batches) != 2 || slices.Contains(slices.Concat(append(batches, singles)...), "7") {
			t.Errorf("after an interest was withdrawn: read %q and %q", singles, batches)
		}
	})
}

func TestANameThatABatchDoesNotAnswerIsReadAlone(t *testing.T) {
	withBatches(t, func(t *testing.T, live *batching, c Provider) {
		round, _ := rounds(t, c, 10)
		round()
		live.take()
		live.failing["0"], live.failing["5"], live.unbatched = providers.ErrNotFound, providers.ErrRejected, "7"
		for i := range 2 {
			if failed := round(); len(failed) != 2 || !errors.Is(failed["0"], providers.ErrNotFound) || !errors.Is(failed["5"], providers.ErrRejected) {
				t.Errorf("got the failures %v", failed)
			}
			singles, batches := live.take()
			if fmt.Sprint(singles) != "[0 5 7]" || len(batches) != 1 || len(batches[0]) != []int{10, 7}[i] {
				t.Errorf("round %d read %q and %q", i, singles, batches)
			}
		}
	})
}

func TestBatchesThatAreRefusedAreTriedAgainAfterAnHour(t *testing.T) {
	withBatches(t, func(t *testing.T, live *batching, c Provider) {
		round, _ := rounds(t, c, 200)
		live.fault = providers.ErrRejected
		for range 60 {
			if failed := round(); len(failed) > 0 {
				t.Fatalf("got the failures %v", failed)
			}
		}
		wantCalls(t, live, "without the right", 60*200, maxRefusals)

		live.fault = nil
		for range 10 {
			round()
		}
		live.take()
		round()
		wantCalls(t, live, "with it", 0, 10)
	})
}

func TestAnOutageDoesNotEndBatches(t *testing.T) {
	withBatches(t, func(t *testing.T, live *batching, c Provider) {
		round, _ := rounds(t, c, 200)
		round()
		live.fault = providers.ErrUnavailable
		round()
		live.take()
		live.fault = nil
		round()
		wantCalls(t, live, "afterwards", 0, 10)
	})
}

func TestAnAnswerIsKeptForItsBatchOnlyWhileItIsWanted(t *testing.T) {
	withBatches(t, func(t *testing.T, _ *batching, c Provider) {
		round, interests := rounds(t, c, 3)
		round()
		interests[0].Withdraw()
		time.Sleep(5 * interval)
		if reads, _ := c.(*cache).held(); reads != 2 {
			t.Errorf("%d answers are kept, want 2", reads)
		}
	})
}
