package vault

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/credkeel/credkeel/providers"
)

const (
	// lockoutPause is just over the time after which Vault forgets a role's failed logins. It
	// counts from the last of them, so any shorter pause would add up to a lockout in the end.
	lockoutPause = 16 * time.Minute
	// maxStrikes is one short of the number that locks a role.
	maxStrikes = 4
	// maxRetryStrikes is where secret ids that have failed before stop, to leave room for new ones.
	maxRetryStrikes = 2
)

// strikeError is a failed login that Vault counts towards locking the role.
type strikeError struct{ error }

func (e strikeError) Unwrap() error { return e.error }

// appRole counts the strikes of one role at one server as Vault does, whoever made them.
type appRole struct {
	// turn is full during a login. It protects the other fields, and those of the role's secret ids.
	turn       chan struct{}
	strikes    int
	lastStrike time.Time
	// lapsed is set if one of the strikes came from a secret id that had worked, so that others may have ended too.
	lapsed bool
	// failing holds when each of the secret ids that are refused was last needed.
	failing map[*secretID]time.Time
}

// secretID is what is known of one of a role's secret ids.
type secretID struct {
	// works is set if its last login succeeded.
	works bool
	// strike is the last one since a good login. It stands in for another attempt until retryAt.
	strike  error
	retryAt time.Time
}

// paced returns login, made one at a time and held back where another strike could lock the role.
// Other failures are left to each client, since they may come from its own settings.
func (l *Logins) paced(mount authMount, roleID, secret string, login method) method {
	where := fmt.Sprintf("%q %q %q %q", mount.server.identity(), mount.server.namespace, mount.path, roleID)
	role := l.roles.get(where, &appRole{turn: make(chan struct{}, 1), failing: map[*secretID]time.Time{}})
	id := l.secretIDs.get(where+secret, &secretID{})
	return func(ctx context.Context) (*token, error) {
		select {
		case role.turn <- struct{}{}:
			defer func() { <-role.turn }()
		case <-ctx.Done():
			return nil, providers.Unanswered(ctx.Err())
		}
		role.age(id, time.Now())
		switch {
		case id.strike != nil && (time.Now().Before(id.retryAt) || role.strikes >= maxRetryStrikes):
			return nil, id.strike
		case role.strikes >= maxStrikes && (!id.works || role.lapsed):
			return nil, providers.Errorf(providers.ErrRejected,
				"the login at %s is held back, because Vault has refused %d others for this role and one more would lock it out; it is tried within %.0f minutes. Correct the secret_id of every Backend that uses the role",
				mount.path, maxStrikes, lockoutPause.Minutes())
		}
		fresh, err := login(ctx)
		if _, struck := errors.AsType[strikeError](err); struck {
			role.struck(id, err, time.Now())
		} else if err == nil {
			// Vault forgets a role's strikes at a good login.
			*id, role.strikes, role.lapsed = secretID{works: true}, 0, false
			delete(role.failing, id)
		}
		return fresh, err
	}
}

// age forgets what is older than Vault's memory, and notes that id is needed.
func (r *appRole) age(id *secretID, now time.Time) {
	if now.Sub(r.lastStrike) >= lockoutPause {
		r.strikes, r.lapsed = 0, false
	}
	maps.DeleteFunc(r.failing, func(_ *secretID, needed time.Time) bool { return now.Sub(needed) > lockoutPause })
	if id.strike != nil {
		r.failing[id] = now
	}
}

func (r *appRole) struck(id *secretID, strike error, now time.Time) {
	r.strikes, r.lastStrike, r.lapsed, r.failing[id] = r.strikes+1, now, r.lapsed || id.works, now
	pause := maxPause
	if id.strike != nil {
		// Long enough for each of the others to have its turn.
		pause = lockoutPause * time.Duration(len(r.failing))
	}
	*id = secretID{strike: strike, retryAt: now.Add(pause)}
	// The count must outlast the clients, which each edit of a Backend's Secret replaces.
	time.AfterFunc(lockoutPause, func() { runtime.KeepAlive(r) })
}

// shared gives one value to all who ask for the same name, for as long as any of them holds it.
// It keeps only a digest of the name. The zero value is ready for use.
type shared[V any] struct {
	mu     sync.Mutex
	values map[[sha256.Size]byte]weak.Pointer[V]
}

// get returns the value of that name, which is fresh if there is none.
func (s *shared[V]) get(name string, fresh *V) *V {
	key := sha256.Sum256([]byte(name))
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.values[key].Value(); known != nil {
		return known
	}
	if s.values == nil {
		s.values = map[[sha256.Size]byte]weak.Pointer[V]{}
	}
	s.values[key] = weak.Make(fresh)
	runtime.AddCleanup(fresh, s.forget, key)
	return fresh
}

func (s *shared[V]) forget(key [sha256.Size]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values[key].Value() == nil {
		delete(s.values, key)
	}
}
