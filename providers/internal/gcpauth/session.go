package gcpauth

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/credkeel/credkeel/providers"
)

const (
	// refusalPause is how long a refused login stands in for further attempts.
	refusalPause = 5 * time.Second
	// loginTimeout ends a login that all of its callers may have left.
	loginTimeout = time.Minute
)

// Session makes requests under one identity. It logs in on first use, and again when its token is about to expire.
type Session struct {
	http   *http.Client
	login  login
	shared singleflight.Group

	mu        sync.Mutex
	token     *oauth2.Token
	refusal   error
	refusedAt time.Time
}

// NewSession returns the session of a Backend of type gcp. It does no I/O.
func NewSession(conn providers.Connection) (*Session, error) {
	login, err := loginOf(conn)
	if err != nil {
		return nil, err
	}
	return &Session{http: conn.HTTP, login: login}, nil
}

// Send is Request.Send with the session's token. A Refusal is always the request's, never the login's.
func (s *Session) Send(ctx context.Context, request Request, reply any) error {
	token, err := s.currentToken(ctx)
	if err != nil {
		return err
	}
	err = request.Send(ctx, s.http, token.AccessToken, reply)
	if RefusalOf(err).Status == "UNAUTHENTICATED" {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.token == token {
			s.token = nil
		}
	}
	return err
}

func (s *Session) currentToken(ctx context.Context) (*oauth2.Token, error) {
	if token, err := s.remembered(); token != nil || err != nil {
		return token, err
	}
	select {
	case result := <-s.shared.DoChan("", func() (any, error) { return s.renew(context.WithoutCancel(ctx)) }):
		return result.Val.(*oauth2.Token), result.Err
	case <-ctx.Done():
		return nil, providers.Unanswered(ctx.Err())
	}
}

// remembered returns the outcome of the last login while that holds, and otherwise nothing.
func (s *Session) remembered() (*oauth2.Token, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.token.Valid():
		return s.token, nil
	case time.Since(s.refusedAt) < refusalPause:
		return nil, s.refusal
	default:
		return nil, nil
	}
}

func (s *Session) renew(ctx context.Context) (*oauth2.Token, error) {
	if token, err := s.remembered(); token != nil || err != nil {
		return token, err
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	token, err := s.login(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.token = token
	if errors.Is(err, providers.ErrRejected) {
		s.refusal, s.refusedAt = err, time.Now()
	}
	return token, err
}
