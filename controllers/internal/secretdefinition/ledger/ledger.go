// Package ledger remembers what was issued to each SecretDefinition.
//
// It is kept in the operator's namespace, because a tenant can write its own Secret and status:
// a lease id read from there could be anybody's. It holds no secret value. Credentials are
// recognised in a Secret by their seals.
package ledger

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// Burst is how many times in a row credentials are issued outside their schedule.
	Burst = 10
	// Pace is how often they are from then on.
	Pace = 5 * time.Minute
	// maxEntries bounds a definition's credentials that are still valid.
	maxEntries = 16
)

// Record is what was issued to one definition. It goes by name, so that it survives a restore.
type Record struct {
	Namespace string `json:"namespace"`
	// Name is the definition's, or <Kind>/<name> for an object of another kind that holds a definition.
	Name string `json:"name"`
	// Entries holds the newest last.
	Entries []Entry `json:"entries,omitempty"`
	// RestedAt is when a whole Burst is allowed again.
	RestedAt time.Time `json:"restedAt,omitzero"`
	// Latest is the salt of the last answer that was counted. Wasted says why it was of no use, if it was not.
	Latest string `json:"latest,omitempty"`
	Wasted string `json:"wasted,omitempty"`
	// Taken holds the last requests that were acted on. It is nil in the record of a release that knew none.
	Taken *Requests `json:"taken,omitempty"`
	// Owed is set from a request until the Secret holds new credentials.
	Owed Cause `json:"owed,omitempty"`

	resourceVersion, stored string
}

// Entry is one set of credentials.
type Entry struct {
	// Salt is random. It names the entry, and keys its seals.
	Salt string `json:"salt"`
	// Order is a digest of what was asked for.
	Order   string  `json:"order"`
	Backend Backend `json:"backend"`
	// LeaseID is empty for a certificate or a token.
	LeaseID string `json:"leaseID,omitempty"`
	// Serial is a certificate's serial number, and Path where it was issued. An entry may lack both.
	Serial string `json:"serial,omitempty"`
	Path   string `json:"path,omitempty"`
	// PEM is the certificate itself, from when its Secret is taken away until it has been revoked.
	PEM  string `json:"pem,omitempty"`
	Fate Fate   `json:"fate,omitempty"`
	// TTL is the lifetime that they were issued with.
	TTL       time.Duration `json:"ttlNanoseconds"`
	Expires   time.Time     `json:"expires"`
	Renewable bool          `json:"renewable,omitempty"`
	Login     Login         `json:"login,omitzero"`
	Seals     Seals         `json:"seals"`
}

// Backend names the Backend that issued.
type Backend struct {
	Name  string             `json:"name"`
	Scope corev1alpha1.Scope `json:"scope"`
	// Account is the AccountDigest of an AWS Backend, whose registry is another once that changes.
	Account string `json:"account,omitempty"`
}

// Login is the login that credentials end with, as it was last seen. It may have been renewed
// since, but never ends sooner, so another process can go by it.
type Login struct {
	ID      string    `json:"id"`
	Due     time.Time `json:"due,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
}

// NewEntry describes credentials whose fields have these values.
func NewEntry(order *store.Order, backend Backend, issued store.Issued, values map[string][]byte) Entry {
	e := Entry{
		Salt: rand.Text(), Order: Digest(order), Backend: backend, LeaseID: issued.LeaseID, Serial: issued.Serial,
		TTL: issued.TTL, Expires: issued.At.Add(issued.TTL), Renewable: issued.Renewable, Login: Login(issued.Login),
	}
	if e.Serial != "" {
		e.Path = order.Path
	}
	e.Seals = Seals{Fields: slices.Sorted(maps.Keys(values)), Values: e.seal(values)}
	return e
}

// RenewAt is when a third of the lifetime is left. A renewal that is cut short moves it by as
// little, so that credentials which are replaced then always last for that third.
func (e *Entry) RenewAt() time.Time { return e.Expires.Add(-e.TTL / 3) }

// Deadlines returns when the credentials or their login next need attention, and when they end without it.
func (e *Entry) Deadlines() (due, expiry time.Time) {
	return sooner(e.RenewAt(), e.Login.Due), sooner(e.Expires, e.Login.Expires)
}

func sooner(a, orNever time.Time) time.Time {
	if !orNever.IsZero() && orNever.Before(a) {
		return orNever
	}
	return a
}

// Renewed notes what a renewal at the given time was granted. One that falls short is the last.
func (e *Entry) Renewed(at time.Time, granted time.Duration) {
	if e.Renewable = granted >= e.TTL; granted > 0 {
		e.Expires = at.Add(granted)
	}
}

// Orphaned reports whether the credentials' login is due and is not the one that is kept renewed.
func (e *Entry) Orphaned(current store.Login, now time.Time) bool {
	return e.Login.ID != current.ID && !e.Login.Due.IsZero() && !now.Before(e.Login.Due)
}

// Follow notes a renewal of the credentials' login. A new process sees the end of the same
// token a moment off, which is not worth a write.
func (e *Entry) Follow(current store.Login, now time.Time) {
	if e.Login.ID == current.ID && (!now.Before(e.Login.Due) || current.Expires.Sub(e.Login.Expires).Abs() > 2*time.Second) {
		e.Login = Login(current)
	}
}

// Put replaces the entry of the same salt, or adds it as the newest.
func (r *Record) Put(e Entry) {
	if i := slices.IndexFunc(r.Entries, func(other Entry) bool { return other.Salt == e.Salt }); i >= 0 {
		r.Entries[i] = e
	} else {
		r.Entries = append(r.Entries, e)
	}
}

// Clone returns a copy whose entries can be changed. Taken is shared.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Entries = slices.Clone(r.Entries)
	return &clone
}

// Remove forgets an entry.
func (r *Record) Remove(salt string) {
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool { return e.Salt == salt })
}

// Newest reports whether nothing was issued after the entry.
func (r *Record) Newest(salt string) bool {
	return len(r.Entries) > 0 && r.Entries[len(r.Entries)-1].Salt == salt
}

// Prune forgets the entries that have expired, but for the one in use.
func (r *Record) Prune(inUse string, now time.Time) {
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool { return e.Salt != inUse && !now.Before(e.Expires) })
}

// Surplus returns the oldest entry that is not in use, if one must go to make room for another.
func (r *Record) Surplus(inUse string) (Entry, bool) {
	if len(r.Entries) < maxEntries {
		return Entry{}, false
	}
	return r.Entries[slices.IndexFunc(r.Entries, func(e Entry) bool { return e.Salt != inUse })], true
}

// Working returns the entries that have neither run out nor been revoked.
func (r *Record) Working(now time.Time) []Entry {
	return slices.DeleteFunc(slices.Clone(r.Entries), func(e Entry) bool { return e.Fate == Revoked || !now.Before(e.Expires) })
}

// Leases returns the entries whose lease has not run out.
func (r *Record) Leases(now time.Time) []Entry {
	return slices.DeleteFunc(slices.Clone(r.Entries), func(e Entry) bool { return e.LeaseID == "" || !now.Before(e.Expires) })
}

// AllowedAt returns from when credentials may be issued outside their schedule.
func (r *Record) AllowedAt() time.Time { return r.RestedAt.Add(-(Burst - 1) * Pace) }

// Spend counts credentials that were issued outside their schedule.
func (r *Record) Spend(now time.Time) {
	if r.RestedAt.Before(now) {
		r.RestedAt = now
	}
	r.RestedAt = r.RestedAt.Add(Pace)
}
