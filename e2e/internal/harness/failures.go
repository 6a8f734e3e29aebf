package harness

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Failures runs check with a stand-in for t, and returns what it would have failed t with, one
// line each. It shows that a check fails on a planted fault.
func Failures(t testing.TB, check func(testing.TB)) string {
	stand := &standIn{TB: t}
	// Each runs on a goroutine of its own, which Fatal ends.
	run := func(step func()) {
		var done sync.WaitGroup
		done.Go(step)
		done.Wait()
	}
	run(func() { check(stand) })
	for _, cleanup := range slices.Backward(stand.cleanups) {
		run(cleanup)
	}
	return strings.Join(stand.failures, "\n")
}

type standIn struct {
	testing.TB
	cleanups []func()

	mu       sync.Mutex
	failures []string
}

func (s *standIn) Cleanup(cleanup func())            { s.cleanups = append(s.cleanups, cleanup) }
func (s *standIn) Errorf(format string, args ...any) { s.Error(fmt.Sprintf(format, args...)) }
func (s *standIn) Fatalf(format string, args ...any) { s.Fatal(fmt.Sprintf(format, args...)) }

func (s *standIn) Fatal(args ...any) {
	s.Error(args...)
	runtime.Goexit()
}

func (s *standIn) Error(args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, fmt.Sprint(args...))
}
