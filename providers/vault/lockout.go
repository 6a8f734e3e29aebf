package vault

import (
	"context"
	"errors"
	"runtime"
	"time"
	"weak"

	"github.com/credkeel/credkeel/providers"
)

// lockoutPause is just over the time after which Vault forgets a role's failed logins. It
// counts from the last of them, so any shorter pause would add up to a lockout in the end.
const lockoutPause = 16 * time.Minute

// appRole is one AppRole login at one server. It includes the secret id, so that a Backend
// with a wrong one cannot hold up those with the right one.
type appRole struct{ server, namespace, mount, roleID, secretID string }

// strikeError is a failed login that Vault counts towards locking the role.
type strikeError struct{ error }

func (e strikeError) Unwrap() error { return e.error }

// guard keeps the clients of one appRole from locking it. Five strikes do, and it spends two,
// which leaves room for a restart or a second wrong guess before the right credentials.
type guard struct {
	// turn is full during a login, and protects the other fields.
	turn chan struct{}
	// strike is the last one since a good login. It stands in for another attempt until retryAt.
	strike  error
	retryAt time.Time
}

func (l *Logins) guardOf(role appRole) *guard {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.guards[role].Value(); known != nil {
		return known
	}
	if l.guards == nil {
		l.guards = map[appRole]weak.Pointer[guard]{}
	}
	made := &guard{turn: make(chan struct{}, 1)}
	l.guards[role] = weak.Make(made)
	runtime.AddCleanup(made, l.forget, role)
	return made
}

func (l *Logins) forget(role appRole) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.guards[role].Value() == nil {
		delete(l.guards, role)
	}
}

// around returns login, made one at a time and paused after a strike. Other failures are left
// to each client, since they may come from its own settings.
func (g *guard) around(login method) method {
	return func(ctx context.Context) (*token, error) {
		select {
		case g.turn <- struct{}{}:
			defer func() { <-g.turn }()
		case <-ctx.Done():
			return nil, providers.Unanswered(ctx.Err())
		}
		if time.Now().Before(g.retryAt) {
			return nil, g.strike
		}
		fresh, err := login(ctx)
		switch _, struck := errors.AsType[strikeError](err); {
		case err == nil:
			g.strike = nil
		case struck && g.strike == nil:
			g.strike, g.retryAt = err, time.Now().Add(maxPause)
		case struck:
			g.retryAt = time.Now().Add(lockoutPause)
		}
		return fresh, err
	}
}
