package tenure

import (
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
)

// Presence is what is known of a record's object.
type Presence int

// An object that is Unknown cannot be read. One that is Deleting waits for its finalizer.
const (
	Unknown Presence = iota
	Present
	Deleting
	Gone
)

// Facts are what a holding is judged by.
type Facts struct {
	Now time.Time
	// Kind is the object's, such as User.
	Kind string
	// CanExpire and CleansUp say whether expiresAt and mustCleanUp are for that kind.
	CanExpire, CleansUp bool

	Presence Presence
	// ExpiresAt is the spec's, of an object that is there.
	ExpiresAt time.Time

	// Terms are nil if the holding's Backend is missing, or what it grants could not be worked out.
	Terms *Terms
}

// Terms are what a Backend offers one namespace.
type Terms struct {
	Grants grant.Set
	// Doubtful is set if a denial by Grants proves nothing.
	Doubtful bool
	Revokes  bool
	After    time.Duration
}

// defaultAfter is for an onDenied without after.
const defaultAfter = 10 * time.Minute

// TermsOf returns the terms of a Backend that has these grants for a namespace.
func TermsOf(spec *corev1alpha1.BackendSpec, grants grant.Set) *Terms {
	terms := &Terms{Grants: grants, Doubtful: grants.Doubtful(), After: defaultAfter}
	if on := spec.OnDenied; on != nil && !grants.Unbounded() {
		if terms.Revokes = on.Action == corev1alpha1.DeniedRevoke; on.After != nil {
			terms.After = on.After.Duration
		}
	}
	return terms
}

// Revise returns a holding as the facts leave it.
func (h Holding) Revise(f Facts) Holding {
	// An object that is there after its things were deleted is another of the same name.
	h.Left = h.Left || f.Presence == Gone || f.Presence == Present && h.Ended == Deleted
	if !h.Left && f.Presence != Unknown && h.Ended == "" && h.mayMoveTo(f.ExpiresAt, f) {
		h.ExpiresAt = f.ExpiresAt
	}
	if f.Terms == nil {
		return h
	}
	// A demand to clean up outlasts its grant, or offboarding a tenant would lift it. A new one
	// does not reach back to what was left before. Doubt plays no part: a sync goes by the same grant.
	if chosen, err := h.coverUntil(h.ExpiresAt, f); err == nil {
		h.MustCleanUp = f.CleansUp && chosen.Grant != nil && chosen.MustCleanUp && (h.MustCleanUp || !h.Left)
	}
	// The lifetime is left out: a new maxLifetime revokes nothing.
	switch _, err := f.Terms.Grants.Cover(f.Kind, h.Request); {
	case err == nil || !f.Terms.Revokes || f.Terms.Doubtful:
		h.DeniedSince = time.Time{}
	case h.DeniedSince.IsZero():
		h.DeniedSince = f.Now.UTC()
	}
	return h
}

// mayMoveTo lets the date come forward at any time, and go back as far as a grant allows.
func (h Holding) mayMoveTo(date time.Time, f Facts) bool {
	if h.ExpiresAt.IsZero() || !date.IsZero() && date.Before(h.ExpiresAt) {
		return true
	}
	if f.Terms == nil {
		return false
	}
	_, err := h.coverUntil(date, f)
	return err == nil
}

func (h Holding) coverUntil(date time.Time, f Facts) (grant.Chosen, error) {
	return f.Terms.Grants.Lasting(&grant.Lifetime{CanExpire: f.CanExpire, ExpiresAt: date, Now: f.Now}).Cover(f.Kind, h.Request)
}

// Bound reports whether a revised holding has to be on record.
func (h Holding) Bound(f Facts) bool {
	switch {
	case h.Left && h.Ended != "":
		return h.MustCleanUp && h.Ended != Deleted
	case h.Left && f.Terms == nil && h.Local():
		// The tenant's own Backend has gone with its object.
		return false
	default:
		return h.Ended != "" || !h.ExpiresAt.IsZero() || h.MustCleanUp || f.Terms == nil || f.Terms.Revokes
	}
}

// Coming returns how and when a revised holding ends, if it has not and nothing else happens.
func (h Holding) Coming(f Facts) (end End, at time.Time) {
	if h.Ended != "" {
		return "", time.Time{}
	}
	if !h.ExpiresAt.IsZero() {
		end, at = Expired, h.ExpiresAt
	}
	// A revocation may be held back, so an expiry that is due goes first.
	if f.Terms == nil || h.DeniedSince.IsZero() || end == Expired && !at.After(f.Now) {
		return end, at
	}
	if revokeAt := h.DeniedSince.Add(f.Terms.After); end == "" || revokeAt.Before(at) {
		return Revoked, revokeAt
	}
	return end, at
}

// Due returns what a revised holding calls for now, in the order in which to do it. Access that
// has ended stays due, so that nobody turns it on again by hand.
func (h Holding) Due(f Facts) (due []End) {
	end, at := h.Coming(f)
	if at.After(f.Now) {
		end = ""
	}
	switch deletes := h.MustCleanUp && (h.Left || f.Presence == Deleting); {
	case h.Ended == Deleted:
		return nil
	case deletes && end == Expired:
		// A deletion may be held back too.
		return []End{Expired, Deleted}
	case deletes:
		return []End{Deleted}
	case h.Ended != "":
		return []End{h.Ended}
	case end != "":
		return []End{end}
	default:
		return nil
	}
}
