package awsiam

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

var _ iam.Lister = (*client)(nil)

// List implements iam.Lister.
func (c *client) List(ctx context.Context) (account iam.Account, err error) {
	began := time.Now()
	if account.Groups, err = c.readGroups(ctx); err == nil {
		account.Users, err = c.readPrincipals(ctx, iam.User)
	}
	if err == nil {
		account.Roles, err = c.readPrincipals(ctx, iam.Role)
	}
	if err != nil {
		return iam.Account{}, awsauth.Classify(err)
	}
	for _, key := range slices.Sorted(maps.Keys(account.Groups)) {
		group := account.Groups[key]
		group.AsOf = began
		account.Groups[key] = group
		for member := range group.Members {
			if user, listed := account.Users[member]; listed {
				user.Groups = append(user.Groups, group.Name)
				account.Users[member] = user
			}
		}
	}
	for _, principals := range []map[string]iam.PrincipalState{account.Users, account.Roles} {
		for key, principal := range principals {
			principal.AsOf = began
			principals[key] = principal
		}
	}
	return account, nil
}

// GroupsOf implements iam.Lister.
func (c *client) GroupsOf(ctx context.Context, name string) (string, []string, error) {
	var r reading
	found, err := user{c.users, c.api.GetUser, &name}.get(ctx, &r)
	switch {
	case awsauth.Code(err) == codeNoSuchEntity:
		return "", nil, nil
	case err != nil:
		return "", nil, awsauth.Classify(err)
	case iam.Fold(found.Name) != iam.Fold(name):
		return "", nil, awsauth.Malformed()
	}
	var groups []string
	in := &sdk.ListGroupsForUserInput{UserName: &found.Name}
	err = list(ctx, &r, c.users.ListGroupsForUser, in, &in.Marker, func(page *sdk.ListGroupsForUserOutput) (bool, *string) {
		for _, group := range page.Groups {
			groups = append(groups, r.text(nameFormat, group.GroupName))
		}
		return page.IsTruncated, page.Marker
	})
	if changed(err) {
		return "", nil, errPrincipalChanged
	} else if err != nil {
		return "", nil, awsauth.Classify(err)
	}
	slices.Sort(groups)
	return found.Name, groups, nil
}

// Credentials implements iam.Lister.
func (c *client) Credentials(ctx context.Context, user string) (iam.Credentials, error) {
	keys, err := c.readKeys(ctx, new(reading), user)
	if awsauth.Code(err) == codeNoSuchEntity {
		return iam.Credentials{}, nil
	} else if err != nil {
		return iam.Credentials{}, awsauth.Classify(err)
	}
	switch reply, err := c.users.GetLoginProfile(ctx, &sdk.GetLoginProfileInput{UserName: &user}); {
	case awsauth.Code(err) == codeNoSuchEntity:
		return iam.Credentials{AccessKeys: keys}, nil
	case err != nil:
		return iam.Credentials{}, awsauth.Classify(err)
	case reply.LoginProfile == nil || reply.LoginProfile.CreateDate == nil:
		return iam.Credentials{}, awsauth.Malformed()
	default:
		return iam.Credentials{AccessKeys: keys, PasswordSince: *reply.LoginProfile.CreateDate}, nil
	}
}

// PolicyDocument implements iam.Lister.
func (c *client) PolicyDocument(ctx context.Context, arn string) (string, error) {
	document, err := c.readPolicy(ctx, arn)
	if awsauth.Code(err) == codeNoSuchEntity {
		return "", providers.Errorf(providers.ErrNotFound, "policy %q, or its default version, does not exist", arn)
	}
	return document, awsauth.Classify(err)
}

func (c *client) readPolicy(ctx context.Context, arn string) (string, error) {
	policy, err := c.api.GetPolicy(ctx, &sdk.GetPolicyInput{PolicyArn: &arn})
	if err != nil {
		return "", err
	}
	if policy.Policy == nil || aws.ToString(policy.Policy.DefaultVersionId) == "" {
		return "", awsauth.Malformed()
	}
	version, err := c.getPolicyVersion(ctx, &sdk.GetPolicyVersionInput{PolicyArn: &arn, VersionId: policy.Policy.DefaultVersionId})
	if err != nil {
		return "", err
	}
	if version.PolicyVersion == nil {
		return "", awsauth.Malformed()
	}
	var r reading
	document := r.document(version.PolicyVersion.Document)
	return document, r.err
}
