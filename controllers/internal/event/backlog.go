package event

import "time"

const (
	// A namespace is in a burst once it has had more events than this with no lull between them. The
	// work that causes them then goes first: they wait for a lull, but not past maxDelay, nor once
	// the backlog is half full.
	burst    = 20
	lull     = 500 * time.Millisecond
	maxDelay = 30 * time.Second
	// Backlogs longer than this take a quarter of one connection's time between them. They thus
	// give way while the API server is slow, and catch up once it is not.
	longBacklog = 100
	// Past maxBacklog, new events are only logged.
	maxBacklog = 10_000
)

// backlog is a namespace's unwritten events. It is kept until there are none and a lull has passed.
type backlog struct {
	events []*pending
	// streak counts the events since the last lull, of which the latest came at lastAt.
	streak int
	lastAt time.Time
}

func (b *backlog) add(event *pending) {
	if b.quiet() {
		b.streak = 0
	}
	b.events, b.streak, b.lastAt = append(b.events, event), b.streak+1, event.at
}

func (b *backlog) quiet() bool { return time.Since(b.lastAt) >= lull }

func (b *backlog) long() bool { return len(b.events) > longBacklog }

// due returns the event to write now, or nil.
func (b *backlog) due() *pending {
	if len(b.events) == 0 || b.streak > burst && !b.quiet() && len(b.events) < maxBacklog/2 && time.Since(b.events[0].at) < maxDelay {
		return nil
	}
	return b.events[0]
}
