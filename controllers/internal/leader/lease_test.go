package leader

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// lock stands for the Lease in the API server. Its holder is nil once it is deleted.
type lock struct {
	resourcelock.Interface
	holder *string
	delay  time.Duration
}

func (*lock) Identity() string { return "me" }

func (l *lock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if l.holder == nil {
		return nil, nil, apierrors.NewNotFound(schema.GroupResource{}, "lease")
	}
	return &resourcelock.LeaderElectionRecord{HolderIdentity: *l.holder}, nil, nil
}

func (l *lock) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	time.Sleep(l.delay)
	l.holder = &record.HolderIdentity
	return nil
}

// The clock is synctest's.
func TestAwait(t *testing.T) {
	type step func(*Lease, *lock)
	var (
		renew = func(l *Lease, _ *lock) {
			_, _, _ = l.Get(t.Context())
			_ = l.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "me"})
		}
		release = func(l *Lease, _ *lock) { _ = l.Update(t.Context(), resourcelock.LeaderElectionRecord{}) }
		pause   = func(d time.Duration) step { return func(*Lease, *lock) { time.Sleep(d) } }
		heldBy  = func(holder *string) step { return func(_ *Lease, l *lock) { l.holder = holder } }
		slowly  = func(_ *Lease, l *lock) { l.delay = RenewDeadline }
		waits   = context.DeadlineExceeded
	)
	for _, c := range []struct {
		why   string
		steps []step
		want  error
	}{
		{"a standby", nil, waits},
		{"a standby that takes over", []step{heldBy(new("other")), renew}, nil},
		{"just within the deadline", []step{renew, pause(RenewDeadline - 1)}, nil},
		{"past it", []step{renew, pause(RenewDeadline)}, waits},
		{"the deadline runs from the request, not the answer", []step{slowly, renew}, waits},
		{"nobody took over meanwhile", []step{renew, pause(time.Hour), renew}, nil},
		{"somebody did", []step{renew, pause(time.Hour), heldBy(new("other")), renew}, ErrLost},
		{"and has stepped down again", []step{renew, pause(time.Hour), heldBy(new("")), renew}, ErrLost},
		{"or may have, before the Lease was deleted", []step{renew, pause(time.Hour), heldBy(nil), renew}, ErrLost},
		{"the Lease was deleted while it held", []step{renew, heldBy(nil), renew}, nil},
		{"released", []step{renew, release}, ErrLost},
	} {
		t.Run(c.why, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lease, stored := NewLease(), &lock{}
				lease.Interface = stored
				for _, step := range c.steps {
					step(lease, stored)
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if got := lease.Await(ctx); !errors.Is(got, c.want) {
					t.Errorf("Await gives %v, want %v", got, c.want)
				}
				if got := lease.Start(ctx); errors.Is(got, ErrLost) != errors.Is(c.want, ErrLost) {
					t.Errorf("Start gives %v, with Await giving %v", got, c.want)
				}
			})
		})
	}
}

// client-go releases a lease by reading it and writing it back empty, whoever holds it by then.
func TestOnlyItsHolderReleasesTheLease(t *testing.T) {
	for holder, want := range map[string]string{"me": "", "other": "other"} {
		lease, stored := NewLease(), &lock{}
		lease.Interface = stored
		if err := lease.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "me"}); err != nil {
			t.Fatal(err)
		}
		// The second round is the retry after a conflict.
		for range 2 {
			stored.holder = &holder
			_, _, _ = lease.Get(t.Context())
			if _ = lease.Update(t.Context(), resourcelock.LeaderElectionRecord{}); *stored.holder != want {
				t.Errorf("a lease held by %q is left to %q, want %q", holder, *stored.holder, want)
			}
		}
	}
}

func TestARenewalLetsAWaitingRequestGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease, done := NewLease(), make(chan error)
		lease.Interface = &lock{}
		go func() { done <- lease.Await(t.Context()) }()
		synctest.Wait()
		if err := errors.Join(lease.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "me"}), <-done); err != nil {
			t.Error(err)
		}
	})
}

func TestOnlyWritesAreGuarded(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	lease := NewLease()
	lease.lose()
	for _, c := range []struct {
		method, query string
		want          error
	}{
		{http.MethodGet, "", nil},
		{http.MethodPost, "?dryRun=All", nil},
		{http.MethodPost, "", ErrLost},
		{http.MethodPut, "", ErrLost},
		{http.MethodPatch, "", ErrLost},
		{http.MethodDelete, "", ErrLost},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, server.URL+c.query, nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := lease.Guard(server.Client()).Do(request)
		if err == nil {
			_ = response.Body.Close()
		}
		if !errors.Is(err, c.want) {
			t.Errorf("%s %s gives %v, want %v", c.method, c.query, err, c.want)
		}
	}
}
