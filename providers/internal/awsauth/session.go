// Package awsauth logs in to AWS for the providers that talk to it, and turns the SDK's
// errors into the classes of package providers.
package awsauth

import (
	"context"
	"regexp"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/sync/singleflight"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/tenant"
)

var (
	accountID     = regexp.MustCompile(`^[0-9]{12}$`)
	partitionName = regexp.MustCompile(`^aws(-[a-z]{1,8}){0,3}$`)
)

// Account is an AWS account. Account ids are unique only within a partition.
type Account struct {
	Partition string
	ID        string
}

// Session is the login of one Connection. It hands out no key before STS has said whose it
// is, so a client made from Config cannot reach an account other than the pinned one.
type Session struct {
	conn     providers.Connection
	config   aws.Config // with the keys as they come, unverified
	sts      *sts.Client
	verified atomic.Pointer[verifiedKey]
	flight   singleflight.Group
	// The callers behind config's keys and, if those are an assumed role's, behind the keys that assumed it.
	own, base atomic.Pointer[knownCaller]
}

type verifiedKey struct {
	id      string
	account Account
}

// Open prepares the login that conn describes. It sends nothing.
func Open(conn providers.Connection) (*Session, error) {
	config, err := newConfig(conn)
	if err != nil {
		return nil, err
	}
	s := &Session{conn: conn, config: config}
	s.config.APIOptions = append(s.config.APIOptions, s.renewExpired)
	s.sts = sts.NewFromConfig(s.config)
	return s, nil
}

// Config returns the configuration to make service clients from.
func (s *Session) Config() aws.Config {
	config := s.config.Copy()
	config.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		keys, _, err := s.login(ctx)
		return keys, err
	})
	return config
}

// Account returns the account that the session is logged in to. It asks STS once per key.
func (s *Session) Account(ctx context.Context) (Account, error) {
	_, account, err := s.login(ctx)
	return account, err
}

// Check asks STS whether it still accepts the credentials, which needs no permission.
// A session that has none, because each tenant has its own, only asks whether STS is up.
func (s *Session) Check(ctx context.Context) error {
	if tenant.Missing(s.conn) {
		return checkUp(ctx, s.sts.AssumeRoleWithWebIdentity)
	}
	keys, err := s.keys(ctx)
	if err != nil {
		return err
	}
	_, err = s.verify(ctx, keys)
	return err
}

// Close makes a session a providers.Client. It has no background work to end.
func (s *Session) Close() error { return nil }

func (s *Session) login(ctx context.Context) (aws.Credentials, Account, error) {
	keys, err := s.keys(ctx)
	if err != nil {
		return aws.Credentials{}, Account{}, err
	}
	if known := s.verified.Load(); known != nil && known.id == keys.AccessKeyID {
		return keys, known.account, nil
	}
	account, err := s.verify(ctx, keys)
	if err != nil {
		return aws.Credentials{}, Account{}, err
	}
	return keys, account, nil
}

func (s *Session) keys(ctx context.Context) (aws.Credentials, error) {
	keys, err := s.config.Credentials.Retrieve(ctx)
	if err != nil {
		return aws.Credentials{}, Classify(err)
	}
	return keys, nil
}

// verify lets callers that arrive together share one request, which outlives any one of them.
func (s *Session) verify(ctx context.Context, keys aws.Credentials) (Account, error) {
	var account Account
	if err := ctx.Err(); err != nil {
		return account, providers.Unanswered(err)
	}
	answer := s.flight.DoChan(keys.AccessKeyID, func() (_ any, err error) {
		// No caller can recover from a panic in this goroutine, and the server may be a tenant's.
		defer func() {
			if recover() != nil {
				err = Malformed()
			}
		}()
		return s.askAccount(context.WithoutCancel(ctx), keys)
	})
	select {
	case result := <-answer:
		account, _ = result.Val.(Account)
		return account, result.Err
	case <-ctx.Done():
		return account, providers.Unanswered(ctx.Err())
	}
}

func (s *Session) askAccount(ctx context.Context, keys aws.Credentials) (Account, error) {
	caller, err := s.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}, func(o *sts.Options) {
		o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return keys, nil })
	})
	if err != nil {
		return Account{}, Classify(err)
	}
	principal, err := arn.Parse(aws.ToString(caller.Arn))
	account := Account{Partition: principal.Partition, ID: aws.ToString(caller.Account)}
	if err != nil || !accountID.MatchString(account.ID) || !partitionName.MatchString(account.Partition) {
		return Account{}, Malformed()
	}
	if want := s.conn.Spec.AWS.AccountID; want != "" && account.ID != want {
		s.verified.Store(nil)
		return Account{}, providers.Errorf(providers.ErrRejected,
			"the credentials belong to AWS account %s, not to the Backend's accountID %s; correct one of them", account.ID, want)
	}
	previous := s.verified.Swap(&verifiedKey{id: keys.AccessKeyID, account: account})
	if s.conn.OnExpiry != nil && (previous == nil || previous.id != keys.AccessKeyID) {
		s.conn.OnExpiry(keys.Expires)
	}
	return account, nil
}

// invalidator is a source of keys that caches them.
type invalidator interface{ Invalidate() }

// renewExpired drops a key that AWS finds expired before its time, so that the next attempt logs in again.
func (s *Session) renewExpired(stack *middleware.Stack) error {
	step := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
		middleware.FinalizeOutput, middleware.Metadata, error,
	) {
		out, metadata, err := next.HandleFinalize(ctx, in)
		if cache, ok := s.config.Credentials.(invalidator); ok && expired(err) {
			cache.Invalidate()
		}
		return out, metadata, err
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("RenewExpired", step), middleware.After)
}
