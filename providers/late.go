package providers

import (
	"context"
	"time"
)

// LateAnswerGrace is how long beyond its Backend's timeout a request may go on, where giving it up
// would lose the only word of something that it created. That takes three parties: the caller
// says OnOverdue, the provider picks the request with WantLateAnswer, and the HTTP client times
// it with RequestTimeout.
const LateAnswerGrace = time.Minute

type (
	overdueKey struct{}
	lateKey    struct{}
)

// OnOverdue returns a context for a caller who can use a late answer. At the timeout of a request
// that wants one, overdue is called and the request goes on.
func OnOverdue(ctx context.Context, overdue func()) context.Context {
	return context.WithValue(ctx, overdueKey{}, overdue)
}

// WantLateAnswer returns the context for a request whose answer is of use even when it is late.
func WantLateAnswer(ctx context.Context) context.Context {
	return context.WithValue(ctx, lateKey{}, ctx.Value(overdueKey{}))
}

// RequestTimeout is context.WithTimeout, with LateAnswerGrace where caller and provider ask for it.
func RequestTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	overdue, ok := ctx.Value(lateKey{}).(func())
	if !ok {
		return context.WithTimeout(ctx, timeout)
	}
	timer := time.AfterFunc(timeout, overdue)
	ctx, cancel := context.WithTimeout(ctx, timeout+LateAnswerGrace)
	return ctx, func() {
		timer.Stop()
		cancel()
	}
}
