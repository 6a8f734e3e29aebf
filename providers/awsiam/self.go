package awsiam

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

// Self implements iam.Principals.
func (c *client) Self(ctx context.Context) ([]iam.Principal, error) {
	account, err := c.session.Account(ctx)
	if err != nil {
		return nil, err
	}
	callers, err := c.session.Callers(ctx)
	if err != nil {
		return nil, err
	}
	var self []iam.Principal
	for _, caller := range callers {
		if principal, ok := principalOf(caller, account); ok && !slices.Contains(self, principal) {
			self = append(self, principal)
		}
	}
	return self, nil
}

// principalOf goes by the name, which is unique in an account whatever the path. The ARN of a role's
// session has no path, and ends in the session's name. The root and a federated user are no principal.
func principalOf(caller arn.ARN, account awsauth.Account) (iam.Principal, bool) {
	if caller.Partition != account.Partition || caller.AccountID != account.ID {
		return iam.Principal{}, false
	}
	switch kind, rest, _ := strings.Cut(caller.Resource, "/"); kind {
	case "user", "role":
		return iam.Principal{Kind: iam.PrincipalKind(kind), Name: path.Base(rest)}, true
	case "assumed-role":
		return iam.Principal{Kind: iam.Role, Name: path.Base(path.Dir(rest))}, true
	}
	return iam.Principal{}, false
}
