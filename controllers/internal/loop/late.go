package loop

import (
	"cmp"
	"time"
)

// punctuality says whether an object is checked as often as its interval asks.
type punctuality struct {
	// dueBy is when the next check should be over; zero after a failure, which has its own report.
	dueBy time.Time
	// missed counts the checks in a row that were not.
	missed int
}

// late is false after one miss, which any pause of the process may cause.
func (p punctuality) late() bool { return p.missed >= 2 }

// checked notes the end of a check that rested on a read from asOf, if it says so.
func (p punctuality) checked(asOf, now time.Time, interval time.Duration) punctuality {
	next := punctuality{dueBy: cmp.Or(asOf, now).Add(interval).Add(max(interval/10, 2*time.Second))}
	if !p.dueBy.IsZero() && now.After(p.dueBy) {
		next.missed = p.missed + 1
	}
	return next
}
