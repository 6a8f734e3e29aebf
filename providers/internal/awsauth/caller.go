package awsauth

import (
	"context"
	"os"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// assumed is the keys of a role, and those that it is assumed with.
type assumed struct {
	*aws.CredentialsCache
	base aws.CredentialsProvider
}

type knownCaller struct {
	keyID string
	arn   arn.ARN
}

// Callers returns the identities that the session acts as or rests on, in whatever account: that of its keys,
// the one that assumed the Backend's roleARN, and the operator's own IRSA role. It asks STS once per key.
func (s *Session) Callers(ctx context.Context) ([]arn.ARN, error) {
	own, err := s.callerOf(ctx, s.config.Credentials, &s.own)
	if err != nil {
		return nil, err
	}
	callers := []arn.ARN{own}
	if role, ok := s.config.Credentials.(assumed); ok {
		base, err := s.callerOf(ctx, role.base, &s.base)
		if err != nil {
			return nil, err
		}
		callers = append(callers, base)
	}
	// Other Backends may rest on it, though this one has keys of its own.
	if role, err := arn.Parse(os.Getenv("AWS_ROLE_ARN")); err == nil && s.conn.Trusted {
		callers = append(callers, role)
	}
	return callers, nil
}

func (s *Session) callerOf(ctx context.Context, source aws.CredentialsProvider, known *atomic.Pointer[knownCaller]) (arn.ARN, error) {
	keys, err := source.Retrieve(ctx)
	if err != nil {
		return arn.ARN{}, Classify(err)
	}
	if last := known.Load(); last != nil && last.keyID == keys.AccessKeyID {
		return last.arn, nil
	}
	caller, err := s.whose(ctx, keys)
	if err != nil {
		return arn.ARN{}, Classify(err)
	}
	known.Store(&knownCaller{keyID: keys.AccessKeyID, arn: caller})
	return caller, nil
}

// Accepts reports whether STS takes a call that is signed with another key than the session's.
func (s *Session) Accepts(ctx context.Context, id, secret string) (bool, error) {
	if id == "" || secret == "" {
		return false, nil
	}
	_, err := s.whose(ctx, aws.Credentials{AccessKeyID: id, SecretAccessKey: secret})
	if code := Code(err); code == "InvalidClientTokenId" || code == "SignatureDoesNotMatch" {
		return false, nil
	}
	return err == nil, Classify(err)
}

func (s *Session) whose(ctx context.Context, keys aws.Credentials) (arn.ARN, error) {
	// A client remembers its signing key by the id alone, so it would go on with the first secret that it saw for one.
	reply, err := sts.NewFromConfig(s.config).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}, func(o *sts.Options) {
		o.Credentials = credentials.StaticCredentialsProvider{Value: keys}
	})
	if err != nil {
		return arn.ARN{}, err
	}
	caller, err := arn.Parse(aws.ToString(reply.Arn))
	if err != nil {
		return arn.ARN{}, Malformed()
	}
	return caller, nil
}
