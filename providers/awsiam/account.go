package awsiam

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/credkeel/credkeel/providers/iam"
)

// readAccount returns the groups and users by folded name, or the SDK's own error, for the caller
// to tell the causes apart.
func (c *client) readAccount(ctx context.Context) (map[string]iam.State, map[string]bool, error) {
	var r reading
	groups, users := map[string]iam.State{}, map[string]bool{}
	members := map[string]map[string]string{}
	err := r.pages(func(marker *string) (bool, *string, error) {
		page, err := c.api.GetAccountAuthorizationDetails(ctx, &sdk.GetAccountAuthorizationDetailsInput{
			Filter:   []types.EntityType{types.EntityTypeUser, types.EntityTypeGroup},
			Marker:   marker,
			MaxItems: aws.Int32(pageSize),
		})
		if err != nil {
			return false, nil, err
		}
		for _, user := range page.UserDetailList {
			name := r.text(nameFormat, user.UserName)
			users[iam.Fold(name)] = true
			for _, joined := range user.GroupList {
				group := iam.Fold(r.text(nameFormat, &joined))
				if members[group] == nil {
					members[group] = map[string]string{}
				}
				members[group][iam.Fold(name)] = name
			}
		}
		for _, detail := range page.GroupDetailList {
			state := r.groupDetail(detail)
			groups[iam.Fold(state.Name)] = state
		}
		return page.IsTruncated, page.Marker, nil
	})
	if err != nil {
		return nil, nil, err
	}
	for name, state := range groups {
		maps.Copy(state.Members, members[name])
	}
	return groups, users, nil
}

func (r *reading) groupDetail(detail types.GroupDetail) iam.State {
	state := iam.State{
		Group: r.group(&types.Group{
			GroupName: detail.GroupName, Path: detail.Path, GroupId: detail.GroupId, Arn: detail.Arn, CreateDate: detail.CreateDate,
		}),
		Members: map[string]string{},
	}
	state.Policies, state.InlinePolicies = r.policyDetails(detail.AttachedManagedPolicies, detail.GroupPolicyList)
	return state
}

func (c *client) readGroups(ctx context.Context) (map[string]iam.State, error) {
	groups, _, err := c.readAccount(ctx)
	return groups, err
}

// readPrincipals returns all users, or all roles, by folded name. Its error is the SDK's own.
func (c *client) readPrincipals(ctx context.Context, kind iam.PrincipalKind) (map[string]iam.PrincipalState, error) {
	var r reading
	found := map[string]iam.PrincipalState{}
	add := func(state iam.PrincipalState, attached []types.AttachedPolicy, inline []types.PolicyDetail) {
		state.Policies, state.InlinePolicies = r.policyDetails(attached, inline)
		found[iam.Fold(state.Name)] = state
	}
	in := &sdk.GetAccountAuthorizationDetailsInput{Filter: []types.EntityType{types.EntityTypeUser}, MaxItems: aws.Int32(pageSize)}
	if kind == iam.Role {
		in.Filter[0] = types.EntityTypeRole
	}
	err := list(ctx, &r, c.api.GetAccountAuthorizationDetails, in, &in.Marker, func(page *sdk.GetAccountAuthorizationDetailsOutput) (bool, *string) {
		if kind == iam.User {
			for _, u := range page.UserDetailList {
				add(r.user(&types.User{
					UserName: u.UserName, Path: u.Path, UserId: u.UserId, Arn: u.Arn, Tags: u.Tags, PermissionsBoundary: u.PermissionsBoundary,
				}), u.AttachedManagedPolicies, u.UserPolicyList)
			}
		} else {
			for _, role := range page.RoleDetailList {
				add(r.role(&types.Role{
					RoleName: role.RoleName, Path: role.Path, RoleId: role.RoleId, Arn: role.Arn, Tags: role.Tags,
					PermissionsBoundary: role.PermissionsBoundary, AssumeRolePolicyDocument: role.AssumeRolePolicyDocument,
				}), role.AttachedManagedPolicies, role.RolePolicyList)
			}
		}
		return page.IsTruncated, page.Marker
	})
	return found, err
}

func (r *reading) policyDetails(attached []types.AttachedPolicy, inline []types.PolicyDetail) (arns []string, documents map[string]string) {
	arns, documents = r.policyARNs(attached), map[string]string{}
	slices.Sort(arns)
	for _, policy := range inline {
		documents[r.text(nameFormat, policy.PolicyName)] = r.document(policy.PolicyDocument)
	}
	return arns, documents
}
