package awsiam

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

// CreateAccessKey implements iam.Principals.
func (c *client) CreateAccessKey(ctx context.Context, user string) (id, secret string, err error) {
	reply, err := c.users.CreateAccessKey(ctx, &sdk.CreateAccessKeyInput{UserName: &user}, func(o *sdk.Options) { o.Retryer = aws.NopRetryer{} })
	switch {
	case awsauth.Code(err) == "LimitExceeded":
		return "", "", providers.Errorf(providers.ErrQuota, "IAM user %q is at IAM's quota of %d access keys; delete one", user, iam.MaxAccessKeys)
	case err != nil:
		return "", "", explainFor(iam.Principal{Kind: iam.User, Name: user}, nil, err)
	case reply.AccessKey == nil:
		return "", "", awsauth.Malformed()
	}
	var r reading
	id, secret = r.text(keyFormat, reply.AccessKey.AccessKeyId), r.text(secretFormat, reply.AccessKey.SecretAccessKey)
	if r.err != nil {
		return "", "", r.err
	}
	return id, secret, nil
}

// TryAccessKey implements iam.Principals.
func (c *client) TryAccessKey(ctx context.Context, id, secret string) (bool, error) {
	return c.session.Accepts(ctx, id, secret)
}

// AccessKeyLastUsed implements iam.Principals.
func (c *client) AccessKeyLastUsed(ctx context.Context, id string) (time.Time, error) {
	reply, err := c.users.GetAccessKeyLastUsed(ctx, &sdk.GetAccessKeyLastUsedInput{AccessKeyId: &id})
	switch {
	case awsauth.Code(err) == codeNoSuchEntity:
		return time.Time{}, nil
	case err != nil || reply.AccessKeyLastUsed == nil:
		return time.Time{}, awsauth.Classify(err)
	}
	return aws.ToTime(reply.AccessKeyLastUsed.LastUsedDate), nil
}

// readKeys returns a user's keys, oldest first.
func (c *client) readKeys(ctx context.Context, r *reading, user string) ([]iam.AccessKey, error) {
	var keys []iam.AccessKey
	in := &sdk.ListAccessKeysInput{UserName: &user}
	err := list(ctx, r, c.users.ListAccessKeys, in, &in.Marker, func(page *sdk.ListAccessKeysOutput) (bool, *string) {
		for _, key := range page.AccessKeyMetadata {
			r.require(key.Status != "" && key.CreateDate != nil)
			keys = append(keys, iam.AccessKey{
				ID: r.text(keyFormat, key.AccessKeyId), Active: key.Status == types.StatusTypeActive, Created: aws.ToTime(key.CreateDate),
			})
		}
		return page.IsTruncated, page.Marker
	})
	slices.SortFunc(keys, func(a, b iam.AccessKey) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return keys, err
}
