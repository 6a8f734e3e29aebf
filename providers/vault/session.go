package vault

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/credkeel/credkeel/providers"
)

const (
	// refreshTimeout ends a login or renewal that all of its callers may have left.
	refreshTimeout = 90 * time.Second
	minPause       = time.Second
	maxPause       = 30 * time.Second
)

// session keeps one token for all of a client's requests. Two thirds into the token's life
// it renews it, or logs in again if that would gain too little. A replaced token is left to
// expire, since requests may be under way with it.
type session struct {
	server   *server
	login    method
	onExpiry func(time.Time)
	flight   singleflight.Group

	mu     sync.Mutex
	token  *token
	timer  *time.Timer
	closed bool
	// The last failed login, which stands in for another attempt until retryAt.
	failure error
	retryAt time.Time
	// refusals counts the refused logins since the last good one.
	refusals int
}

func newSession(server *server, login method, onExpiry func(time.Time)) *session {
	return &session{server: server, login: login, onExpiry: onExpiry}
}

func (s *session) send(ctx context.Context, r request) (*reply, error) {
	reply, _, err := s.exchange(ctx, r)
	return reply, err
}

// exchange makes a request with the session's token, and once more with a new one if that has
// died. It also returns the token that got the reply. Like server.send, it may fail with a reply.
func (s *session) exchange(ctx context.Context, r request) (*reply, *token, error) {
	for range 2 {
		token, err := s.current(ctx)
		if err != nil {
			return nil, nil, err
		}
		reply, err := s.server.send(ctx, token.id, r)
		if err != nil {
			return reply, token, err
		}
		if dead, err := s.server.tokenIsDead(ctx, token.id, r, reply); err != nil || !dead {
			return reply, token, err
		}
		s.drop(token)
	}
	return nil, nil, providers.Errorf(providers.ErrRejected, "Vault's tokens die as soon as they are issued; check the role's token_ttl and token_num_uses")
}

func (s *session) drop(dead *token) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.token != nil && s.token.id == dead.id {
		s.token = nil
	}
}

func (s *session) check(ctx context.Context) error {
	reply, err := s.send(ctx, lookUpSelf())
	switch {
	case err != nil:
		return err
	case reply.status == http.StatusOK, reply.status == http.StatusForbidden:
		// A token that is refused without being dead merely lacks the default policy.
		return nil
	default:
		return reply.unexpected()
	}
}

func (s *session) held() *token {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.token
}

// current returns a usable token. However many callers need one, there is one login.
func (s *session) current(ctx context.Context) (*token, error) {
	if held := s.held(); held.usable() {
		return held, nil
	}
	return s.awaitRefresh(ctx)
}

// upToDate is current, but waits for a refresh that is due. If that fails, a usable token will do.
func (s *session) upToDate(ctx context.Context) (*token, error) {
	fresh, err := s.awaitRefresh(ctx)
	if held := s.held(); err != nil && held.usable() {
		return held, nil
	}
	return fresh, err
}

func (s *session) awaitRefresh(ctx context.Context) (*token, error) {
	select {
	case result := <-s.startRefresh(context.WithoutCancel(ctx)):
		fresh, _ := result.Val.(*token)
		return fresh, result.Err
	case <-ctx.Done():
		return nil, providers.Unanswered(ctx.Err())
	}
}

func (s *session) startRefresh(ctx context.Context) <-chan singleflight.Result {
	return s.flight.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
		defer cancel()
		return s.refresh(ctx)
	})
}

func (s *session) refresh(ctx context.Context) (*token, error) {
	held := s.held()
	if held.usable() && !held.due() {
		return held, nil
	}
	fresh, err := s.renewOrLogIn(ctx, held)
	if err != nil {
		if held.usable() {
			s.schedule(max(time.Until(held.expiry())/3, minPause))
		}
		return nil, err
	}

	s.mu.Lock()
	s.token = fresh
	closed := s.closed
	s.mu.Unlock()
	if fresh.ttl != 0 {
		s.schedule(fresh.ttl*2/3 - time.Since(fresh.issued))
	}
	if s.onExpiry != nil && !closed {
		s.onExpiry(fresh.expiry())
	}
	return fresh, nil
}

func (s *session) renewOrLogIn(ctx context.Context, held *token) (*token, error) {
	if !held.usable() || !held.renewable {
		return s.logIn(ctx)
	}
	issued := time.Now()
	reply, err := s.server.send(ctx, held.id, request{method: http.MethodPost, path: "auth/token/renew-self"})
	if err != nil {
		return nil, err
	}
	if reply.Auth == nil || reply.Auth.LeaseDuration <= 0 {
		return s.logIn(ctx)
	}
	// Near its maximum TTL a token is still renewed, but for less.
	ttl := seconds(reply.Auth.LeaseDuration)
	return &token{id: held.id, issued: issued, ttl: ttl, renewable: reply.Auth.Renewable && ttl >= held.ttl}, nil
}

func (s *session) logIn(ctx context.Context) (*token, error) {
	s.mu.Lock()
	failure, retryAt := s.failure, s.retryAt
	s.mu.Unlock()
	if time.Now().Before(retryAt) {
		return nil, failure
	}

	fresh, err := s.login(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.failure, s.retryAt = err, time.Now().Add(s.pauseAfter(err))
		return nil, err
	}
	s.refusals = 0
	return fresh, nil
}

// pauseAfter counts a failed login. It needs the mutex held.
func (s *session) pauseAfter(err error) time.Duration {
	if !errors.Is(err, providers.ErrRejected) {
		return minPause
	}
	pause := min(minPause<<s.refusals, maxPause)
	if pause < maxPause {
		s.refusals++
	}
	return pause
}

func (s *session) schedule(after time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	if !s.closed {
		// The floor keeps a slow server with short-lived tokens from causing a tight loop.
		s.timer = time.AfterFunc(max(after, minPause/2), func() { s.startRefresh(context.Background()) })
	}
}

func (s *session) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.timer != nil {
		s.timer.Stop()
	}
}
