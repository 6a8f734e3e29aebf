package rabbitmq

import (
	"context"
	"maps"
	"reflect"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

// vhostSnapshot answers drift checks from the last listing of the virtual hosts.
type vhostSnapshot struct {
	listing singleflight.Group

	mu sync.Mutex
	// vhosts is nil if the listing that began at listedAt failed halfway.
	vhosts   map[string]*broker.VHost
	listedAt time.Time
	// changed holds when each was last written, or seen to differ from the snapshot.
	changed map[string]time.Time
}

// refresh lists the broker if the snapshot is too old. Callers that wait meanwhile share the
// outcome, a failure included, so that a broker that hangs costs one timeout and not one each.
func (s *vhostSnapshot) refresh(ctx context.Context, maxAge time.Duration, list func(context.Context) (map[string]*broker.VHost, error)) error {
	s.mu.Lock()
	fresh := time.Since(s.listedAt) < maxAge
	s.mu.Unlock()
	if fresh {
		return nil
	}
	outcome := s.listing.DoChan("", func() (any, error) {
		started := time.Now()
		// It is for the others too, and each request has the Backend's timeout.
		vhosts, err := list(context.WithoutCancel(ctx))
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.vhosts, s.listedAt = vhosts, started
			maps.DeleteFunc(s.changed, func(_ string, at time.Time) bool { return at.Before(started) })
		}
		return nil, err
	})
	select {
	case result := <-outcome:
		return result.Err
	case <-ctx.Done():
		return providers.Unanswered(ctx.Err())
	}
}

// lookup returns a virtual host from the snapshot, nil if it has none, unless only a live read will do.
func (s *vhostSnapshot) lookup(name string) (found *broker.VHost, asOf time.Time, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, changed := s.changed[name]
	return s.vhosts[name], s.listedAt, !changed && s.vhosts != nil
}

func (s *vhostSnapshot) wrote(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	put(&s.changed, name, time.Now())
}

// saw notes the result of a live read, so that the snapshot never takes a caller back behind it.
func (s *vhostSnapshot) saw(name string, found *broker.VHost) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !reflect.DeepEqual(s.vhosts[name], found) {
		put(&s.changed, name, time.Now())
	}
}
