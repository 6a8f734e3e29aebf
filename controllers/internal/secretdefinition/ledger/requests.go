package ledger

import (
	"cmp"
	"slices"
	"time"
)

// Fate is what is to become of credentials. It is empty while they may be kept in service.
type Fate string

const (
	// Retired credentials are to be replaced, and work until they run out.
	Retired Fate = "retired"
	// Revoking credentials are to be replaced and revoked.
	Revoking Fate = "revoking"
	// Revoked credentials have been.
	Revoked Fate = "revoked"
)

// Cause is why new credentials were asked for. It is also the reason of the event that tells of them.
type Cause string

// The causes, for rotate-at and for revoke-at.
const (
	Rotation   Cause = "Rotated"
	Revocation Cause = "Revoked"
)

// Requests is the values of a definition's rotate-at and revoke-at annotations.
type Requests struct {
	Rotate Request `json:"rotate,omitzero"`
	Revoke Request `json:"revoke,omitzero"`
}

// Request is one value of an annotation. It is zero for none.
type Request struct {
	// Digest stands for the value, which can be longer than a record should be.
	Digest string `json:"digest"`
	// Ignored is set if a release that did not act on such annotations had it before.
	Ignored bool `json:"ignored,omitempty"`
}

// NewRequest returns the request that an annotation's value makes.
func NewRequest(value string) Request {
	if value == "" {
		return Request{}
	}
	return Request{Digest: digest(value)}
}

// Follows reports whether the request is one, and another than last.
func (r Request) Follows(last Request) bool { return r.Digest != "" && r.Digest != last.Digest }

// Inherit completes a record from a release that did not act on requests, so that those which
// it left standing are never acted on. It does nothing to any other record.
func (r *Record) Inherit(standing Requests) {
	if r.Taken == nil {
		standing.Rotate.Ignored, standing.Revoke.Ignored = standing.Rotate.Digest != "", standing.Revoke.Digest != ""
		r.Taken = &standing
	}
}

// Take settles the fate of all that has been issued so far, if one of the requests is new, and
// reports whether one is. The request and its effect are one write, so no kill can part them,
// and all that follows is worked out from the entries alone. Inherit must have been called.
func (r *Record) Take(asked Requests) bool {
	rotate, revoke := asked.Rotate.Follows(r.Taken.Rotate), asked.Revoke.Follows(r.Taken.Revoke)
	if rotate {
		r.Taken.Rotate = asked.Rotate
	}
	if revoke {
		r.Taken.Revoke = asked.Revoke
	}
	for i := range r.Entries {
		switch e := &r.Entries[i]; {
		case revoke && e.Fate != Revoked:
			e.Fate, r.Owed = Revoking, Revocation
		case rotate:
			e.Fate, r.Owed = cmp.Or(e.Fate, Retired), cmp.Or(r.Owed, Rotation)
		}
	}
	return rotate || revoke
}

// Revoking returns the entries that are yet to be revoked and have not run out, the newest first.
func (r *Record) Revoking(now time.Time) (entries []Entry) {
	for _, e := range slices.Backward(r.Entries) {
		if e.Fate == Revoking && now.Before(e.Expires) {
			entries = append(entries, e)
		}
	}
	return entries
}

// RevokedAt returns the entry as it is once the store has revoked it.
func (e Entry) RevokedAt(now time.Time) Entry {
	e.Fate, e.Expires, e.PEM = Revoked, now, ""
	return e
}

// Revocable reports whether the store can be told which credentials these are.
func (e Entry) Revocable() bool { return e.LeaseID != "" || e.Serial != "" }
