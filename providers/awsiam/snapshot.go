package awsiam

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

const (
	// settleTime is how long after a write IAM may still answer without it.
	settleTime = 5 * time.Second
	// deniedPause keeps a missing permission from filling CloudTrail with refusals.
	deniedPause = 5 * time.Minute
)

// snapshot is the latest reading of all of an account's groups, users or roles. Each of the three is
// read only while something asks for it.
type snapshot[State any] struct {
	// turn is held by the one caller that may refresh.
	turn *semaphore.Weighted

	mu     sync.Mutex
	asOf   time.Time
	things map[string]State // by folded name; never changed once stored
	// settled is when a reading can be trusted to hold the last write to each thing.
	settled map[string]time.Time
}

func newSnapshot[State any]() *snapshot[State] {
	return &snapshot[State]{turn: semaphore.NewWeighted(1), settled: map[string]time.Time{}}
}

// wrote keeps a thing from being answered out of any reading that might lack a write.
func (s *snapshot[State]) wrote(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settled[iam.Fold(name)] = time.Now().Add(settleTime)
}

func (s *snapshot[State]) settling(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settled[iam.Fold(name)].After(time.Now())
}

func (s *snapshot[State]) takenSince(oldest time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.things != nil && !s.asOf.Before(oldest)
}

func (s *snapshot[State]) store(asOf time.Time, things map[string]State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asOf, s.things = asOf, things
	maps.DeleteFunc(s.settled, func(_ string, settled time.Time) bool { return settled.Before(asOf) })
}

// forgetSettled drops the writes that any later reading will hold, if there is no earlier one.
// Without it they would pile up in an account that never grants a snapshot.
func (s *snapshot[State]) forgetSettled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); s.things == nil {
		maps.DeleteFunc(s.settled, func(_ string, settled time.Time) bool { return settled.Before(now) })
	}
}

// lookup finds a thing that does not exist too, as a zero State. A zero time means that there is no answer.
func (s *snapshot[State]) lookup(name string) (state State, asOf time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, written := s.settled[iam.Fold(name)]; written {
		return state, asOf
	}
	return s.things[iam.Fold(name)], s.asOf
}

// view is one client's access to a snapshot that others may share.
type view[State any] struct {
	*snapshot[State]
	// read returns everything by folded name, or the SDK's own error.
	read func(context.Context) (map[string]State, error)

	access sync.Mutex
	// entitled is set once these credentials have read a snapshot, so that a Backend never
	// sees more of the account than its own role may.
	entitled bool
	// liveUntil is when to try for a snapshot again after a failure.
	liveUntil time.Time
}

// find answers from the snapshot, refreshing it if it is older than maxAge. If asOf is zero and
// there is no error, the thing has to be read by itself.
func (v *view[State]) find(ctx context.Context, name string, maxAge time.Duration) (state State, asOf time.Time, err error) {
	oldest := time.Now().Add(-maxAge)
	decided := func() bool {
		v.access.Lock()
		defer v.access.Unlock()
		if time.Now().Before(v.liveUntil) || v.settling(name) {
			return true
		}
		if !v.entitled || !v.takenSince(oldest) {
			return false
		}
		state, asOf = v.lookup(name)
		return true
	}

	if decided() {
		return state, asOf, nil
	}
	if err := v.turn.Acquire(ctx, 1); err != nil {
		return state, asOf, providers.Unanswered(err)
	}
	defer v.turn.Release(1)
	if decided() { // by the caller whose turn came first
		return state, asOf, nil
	}
	if err := v.refresh(ctx, maxAge); err != nil {
		return state, asOf, err
	}
	decided()
	return state, asOf, nil
}

// refresh takes a snapshot, or else switches the client to reads of single things for a while. It
// fails only where those would make matters worse.
func (v *view[State]) refresh(ctx context.Context, interval time.Duration) error {
	began := time.Now()
	things, err := v.read(ctx)

	v.access.Lock()
	defer v.access.Unlock()
	switch {
	case err == nil:
		v.store(began, things)
		v.entitled = true
	case awsauth.AccessDenied(err):
		v.entitled, v.liveUntil = false, time.Now().Add(deniedPause)
		v.forgetSettled()
	case errors.Is(ctx.Err(), context.Canceled), awsauth.Throttled(err):
		return awsauth.Classify(err)
	default:
		v.liveUntil = time.Now().Add(min(interval, deniedPause))
	}
	return nil
}
