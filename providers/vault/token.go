package vault

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/credkeel/credkeel/providers/store"
)

// maxTTL bounds every lifetime that a server reports.
const maxTTL = 10 * 365 * 24 * time.Hour

// token never changes: a renewal makes another with the same id.
type token struct {
	id        string
	issued    time.Time
	ttl       time.Duration // zero if it has no known end
	renewable bool
}

func seconds(n int) time.Duration {
	return time.Duration(min(max(n, 0), int(maxTTL.Seconds()))) * time.Second
}

func (t *token) expiry() time.Time {
	if t.ttl == 0 {
		return time.Time{}
	}
	return t.issued.Add(t.ttl)
}

func (t *token) usable() bool {
	return t != nil && (t.ttl == 0 || time.Since(t.issued) < t.ttl)
}

func (t *token) due() bool {
	return t.ttl != 0 && time.Since(t.issued) >= t.ttl*2/3
}

func (t *token) login() store.Login {
	// Enough to tell tokens apart. They are random, so it is no help in guessing one.
	sum := sha256.Sum256([]byte("login/" + t.id))
	login := store.Login{ID: hex.EncodeToString(sum[:6]), Expires: t.expiry()}
	if t.ttl != 0 {
		login.Due = t.issued.Add(t.ttl * 2 / 3)
	}
	return login
}
