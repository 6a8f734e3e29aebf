// Package tenure keeps account of access that has to end one day: it has an expiresAt, its grant has
// mustCleanUp, or its Backend revokes what is denied. A tenant controls its objects, so what each
// one holds is recorded in the operator's namespace before it is given.
//
// record.go has the record, judge.go decides what is due, and store.go keeps the records. Package loop acts on them.
package tenure

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
)

// Object names what a record is about.
type Object struct {
	// Kind has its API group, as in User.broker.credkeel.io.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (o Object) String() string { return o.Kind + "/" + o.Namespace + "/" + o.Name }

// Record is what one object holds. The format is stored in clusters, and so is promised.
type Record struct {
	Object
	Holdings Holdings `json:"holdings"`
}

// Holding is one request that was granted.
type Holding struct {
	// Backend is zero for an object that needs none. Its System is set for a broker or an account.
	Backend corev1alpha1.BackendPin `json:"backend,omitzero"`
	// Principal is its name in the backend, for a kind that cannot find its things without.
	Principal string        `json:"principal,omitempty"`
	Request   grant.Request `json:"request,omitzero"`

	ExpiresAt   time.Time `json:"expiresAt,omitzero"`
	MustCleanUp bool      `json:"mustCleanUp,omitempty"`
	// DeniedSince is when it was first seen to have lost its grant, on a Backend that revokes.
	DeniedSince time.Time `json:"deniedSince,omitzero"`

	// Left is set once the object is gone, or has been given something in another place.
	Left bool `json:"left,omitempty"`
	// Ended is what has been carried out.
	Ended End `json:"ended,omitempty"`
}

// End is a way in which access ends.
type End string

// The ends. Only Deleted cannot be undone.
const (
	Expired End = corev1alpha1.ReasonExpired
	Revoked End = corev1alpha1.ReasonRevoked
	Deleted End = "Deleted"
)

// SamePlace reports whether two holdings are about the same things, which therefore end together.
// Things stay with their Backend when its broker is rebuilt, and so gets another identity.
func (h Holding) SamePlace(other Holding) bool {
	a, b := h.Backend, other.Backend
	return h.Principal == other.Principal && (a.System != "" && a.System == b.System || h.Through(&b))
}

// Through reports whether a pin, which may be nil for none, names the holding's Backend.
func (h Holding) Through(pin *corev1alpha1.BackendPin) bool {
	other := ptr.Deref(pin, corev1alpha1.BackendPin{})
	return h.Backend.Name == other.Name && h.Backend.Scope == other.Scope
}

// Local reports whether it is on a Backend of the tenant's own.
func (h Holding) Local() bool { return h.Backend.Scope == corev1alpha1.ScopeLocal }

// Expires reports whether it has a date that has yet to be carried out.
func (h Holding) Expires() bool { return h.Ended == "" && !h.ExpiresAt.IsZero() }

func (h Holding) sameRequest(other Holding) bool {
	return h.SamePlace(other) && h.Backend == other.Backend && storedAlike(h.Request, other.Request)
}

// storedAlike leaves out what is not stored, and takes an empty list for an absent one.
func storedAlike[T grant.Request | Holding](a, b T) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

// Holdings is usually one. Until an edit has been synced in full, the object may still hold what it
// asked for before. No method changes its receiver.
type Holdings []Holding

// maxUnsynced bounds the holdings of an object that is edited again and again, and never synced.
const maxUnsynced = 8

// Equal reports whether two lists would be stored alike.
func (all Holdings) Equal(other Holdings) bool { return slices.EqualFunc(all, other, storedAlike) }

// Own returns those that the object has not left.
func (all Holdings) Own() Holdings {
	return all.Without(func(h Holding) bool { return h.Left })
}

// Without returns those that do not match.
func (all Holdings) Without(match func(Holding) bool) Holdings {
	return slices.DeleteFunc(slices.Clone(all), match)
}

// Admit returns the holdings as they must be on record before a sync gives what next asks for.
// Unless bound, next needs no record of its own.
func (all Holdings) Admit(next Holding, bound bool) Holdings {
	all = all.Without(func(h Holding) bool { return h.SamePlace(next) && h.Ended != "" })
	for i := range all {
		all[i].Left = !all[i].SamePlace(next)
	}
	if i := slices.IndexFunc(all, next.sameRequest); i >= 0 {
		all[i] = next
	} else if bound {
		all = append(all, next)
	}
	if own := all.Own(); len(own) > maxUnsynced {
		// The oldest is the one that was synced last.
		return all.Without(own[1].sameRequest)
	}
	return all
}

// Found returns the holdings once an object that is not being synced has been found to hold something.
// What an earlier object of its name left there keeps its terms, or making it anew would shed them.
func (all Holdings) Found(held Holding) Holdings {
	if !slices.ContainsFunc(all, held.SamePlace) {
		return append(slices.Clone(all), held)
	}
	all = slices.Clone(all)
	for i := range all {
		all[i].Left = all[i].Left && !all[i].SamePlace(held)
	}
	return all
}

// Synced returns the holdings once the backend has all that next asks for, and nothing else.
func (all Holdings) Synced(next Holding) Holdings {
	return all.Without(func(h Holding) bool { return h.SamePlace(next) && !h.sameRequest(next) })
}

// End returns the holdings once the access in one's place has ended.
func (all Holdings) End(place Holding, end End) Holdings {
	all = slices.Clone(all)
	for i := range all {
		if all[i].SamePlace(place) {
			all[i].Ended = end
		}
	}
	return all
}
