package providers

import (
	"context"
	"sync/atomic"
)

// Interest says that whoever reads something is going to ask for it again, so that a client may
// read it beforehand, together with something else. It stands until it is withdrawn.
type Interest struct{ withdrawn atomic.Bool }

// Withdraw ends the interest, which may be nil.
func (i *Interest) Withdraw() {
	if i != nil {
		i.withdrawn.Store(true)
	}
}

// Stands reports whether there is an interest that has not been withdrawn.
func (i *Interest) Stands() bool { return i != nil && !i.withdrawn.Load() }

type interestKey struct{}

// WithInterest returns a context for the reads that an interest is in.
func WithInterest(ctx context.Context, interest *Interest) context.Context {
	return context.WithValue(ctx, interestKey{}, interest)
}

// InterestOf returns the interest of a context, or nil.
func InterestOf(ctx context.Context) *Interest {
	interest, _ := ctx.Value(interestKey{}).(*Interest)
	return interest
}
