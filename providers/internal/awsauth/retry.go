package awsauth

import (
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

const (
	maxAttempts  = 4
	firstBackoff = 40 * time.Millisecond
)

// newRetryer rides out a refusal or a server error within a third of a second. Anything longer,
// and a request with no reply, is left to the reconcile loop, which waits without holding a worker.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxAttempts
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			longest := firstBackoff << min(max(attempt-1, 0), maxAttempts)
			return longest/2 + rand.N(longest/2), nil
		})
		o.Retryables = []retry.IsErrorRetryable{retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
			return aws.BoolTernary(turnedAway(err) || status(err) >= http.StatusInternalServerError)
		})}
	})
}

// turnedAway reports a request that was not carried out, and may do better next time.
func turnedAway(err error) bool {
	return Throttled(err) || expired(err)
}

// AtMostOnce narrows a retryer for a request that must not be carried out twice.
func AtMostOnce(retryer aws.Retryer) aws.Retryer {
	return atMostOnce{retryer}
}

type atMostOnce struct{ aws.Retryer }

func (atMostOnce) IsErrorRetryable(err error) bool { return turnedAway(err) }
