package awsiam

import (
	"context"
	"sync"
	"time"

	"github.com/aws/smithy-go/middleware"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

// The bounds of the gap between two requests to an account that is throttling.
const (
	shortestGap = 10 * time.Millisecond
	longestGap  = time.Second
)

// pace finds the rate that an account tolerates, which IAM does not publish. It holds nothing
// back until it is throttled. Then each refusal doubles the gap between requests, and each
// success takes a tenth off it. The Backend's qps is a separate, fixed ceiling.
//
// The SDK's adaptive retry mode would not do as well:
//   - Its limiter belongs to a retryer, which a client is given before it knows its account. IAM
//     throttles the account, so all the Backends that lead there have to slow down together.
//   - After one refusal it stays on for good, and allows at most twice the rate at which requests
//     were lately sent, down to one in two seconds. An operator is mostly idle, so each later
//     burst of changes would start at that crawl.
//   - Every refusal cuts its rate again, even that of a request sent before the last cut.
type pace struct {
	// line lets one request at a time wait for the limiter, so that a change of pace
	// applies to those behind it and not only to those yet to come.
	line    *semaphore.Weighted
	limiter *rate.Limiter

	mu  sync.Mutex
	gap time.Duration
	// slowed is when the gap last grew. Requests that were under way by then say nothing about it.
	slowed time.Time
}

func newPace() *pace {
	return &pace{line: semaphore.NewWeighted(1), limiter: rate.NewLimiter(rate.Inf, 1)}
}

// do runs one attempt in its turn, and learns from the outcome.
func (p *pace) do(ctx context.Context, attempt func() error) error {
	if err := p.wait(ctx); err != nil {
		if ctx.Err() != nil {
			return providers.Unanswered(ctx.Err())
		}
		return awsauth.Throttling()
	}
	sent := time.Now()
	err := attempt()

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case sent.Before(p.slowed):
	case awsauth.Throttled(err):
		p.gap, p.slowed = min(max(2*p.gap, shortestGap), longestGap), time.Now()
	case p.gap < shortestGap/2:
		p.gap = 0
	case err == nil || awsauth.Code(err) != "":
		p.gap -= p.gap / 10
	}
	p.limiter.SetLimit(rate.Every(p.gap))
	return err
}

func (p *pace) wait(ctx context.Context) error {
	if err := p.line.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.line.Release(1)
	return p.limiter.Wait(ctx)
}

// paced puts every attempt at a request, retries too, through the account's pace.
func (c *client) paced(stack *middleware.Stack) error {
	step := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
		out middleware.FinalizeOutput, metadata middleware.Metadata, err error,
	) {
		account, err := c.account(ctx)
		if err != nil {
			return out, metadata, err
		}
		err = account.pace.do(ctx, func() (err error) {
			out, metadata, err = next.HandleFinalize(ctx, in)
			return err
		})
		return out, metadata, err
	}
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("Pace", step), "Retry", middleware.After)
}
