// Package leader keeps a replica from acting on a lease that it may have lost.
//
// client-go stops a leader only after it has tried for a whole renew deadline to renew. A process
// that was frozen past its lease would work on for that long, with what it read before, beside
// the new leader. So every request waits here until the lease is known to be held.
package leader

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	// LeaseDuration is how long after a renewal no other replica takes over.
	LeaseDuration = 15 * time.Second
	// RenewDeadline is how long after a renewal a request may start.
	RenewDeadline = 10 * time.Second
)

// ErrLost means that another replica may have led since this one did. What this one remembers is
// then out of date, even if it could win the lease back.
var ErrLost = errors.New("leader election lost")

// Lease is an election's lock that knows when it was last renewed.
type Lease struct {
	// Interface is set before the election starts.
	resourcelock.Interface

	// lost is done once this replica may never write again.
	lost context.Context //nolint:containedctx // it is a signal, and scopes no call
	lose func()
	// superseded is set once another replica may have led since this one did.
	superseded atomic.Bool

	mu sync.Mutex
	// renewedAt is when the last renewal that succeeded was sent; zero before this replica has led.
	renewedAt time.Time
	// renewed is closed, and replaced, by each renewal.
	renewed chan struct{}
}

// NewLease returns a lease that is not held.
func NewLease() *Lease {
	lost, lose := context.WithCancel(context.Background())
	return &Lease{lost: lost, lose: lose, renewed: make(chan struct{})}
}

// Await returns nil as soon as the lease has been renewed within RenewDeadline.
func (l *Lease) Await(ctx context.Context) error {
	for {
		_, fresh, renewed := l.state()
		if l.lost.Err() != nil {
			return ErrLost
		}
		if fresh {
			return nil
		}
		select {
		case <-renewed:
		case <-l.lost.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Guard returns a client for the API server whose writes wait for the lease.
func (l *Lease) Guard(api *http.Client) *http.Client {
	guarded := *api
	guarded.Transport = guard{lease: l, next: api.Transport}
	return &guarded
}

type guard struct {
	lease *Lease
	next  http.RoundTripper
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") {
		if err := g.lease.Await(request.Context()); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, err
		}
	}
	return g.next.RoundTrip(request)
}

// Start ends the process, through its manager, as soon as the lease is lost.
func (l *Lease) Start(ctx context.Context) error {
	select {
	case <-l.lost.Done():
		return ErrLost
	case <-ctx.Done():
		return nil
	}
}

// Get implements resourcelock.Interface. A Lease that was deleted tells nothing of who held it last.
func (l *Lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if led, fresh, _ := l.state(); led && (err == nil && record.HolderIdentity != l.Identity() || apierrors.IsNotFound(err) && !fresh) {
		l.superseded.Store(true)
		l.lose()
	}
	return record, raw, err
}

// Create implements resourcelock.Interface.
func (l *Lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update implements resourcelock.Interface.
func (l *Lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *Lease) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	// client-go would even release a lease that it has just read to be another replica's.
	if l.superseded.Load() {
		return ErrLost
	}
	if record.HolderIdentity != l.Identity() {
		// It is being released, and another replica may take over before the answer is here.
		l.lose()
		return send(ctx, record)
	}
	if l.lost.Err() != nil {
		return ErrLost
	}
	sentAt := time.Now()
	if err := send(ctx, record); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.renewed)
	l.renewedAt, l.renewed = sentAt, make(chan struct{})
	return nil
}

func (l *Lease) state() (led, fresh bool, renewed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The monotonic clock may stand still while a machine is paused, and the wall clock may be set back.
	age := max(time.Since(l.renewedAt), time.Since(l.renewedAt.Round(0)))
	return !l.renewedAt.IsZero(), age < RenewDeadline, l.renewed
}
