package awsiam

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/credkeel/credkeel/providers/iam"
)

type role struct {
	api  roleCalls
	name *string
}

func (r *reading) role(role *types.Role) iam.PrincipalState {
	if r.require(role != nil); role == nil {
		return iam.PrincipalState{}
	}
	state := r.principal(role.RoleName, role.Path, role.RoleId, role.Arn, role.Tags, role.PermissionsBoundary)
	if aws.ToString(role.AssumeRolePolicyDocument) != "" {
		state.TrustPolicy = r.document(role.AssumeRolePolicyDocument)
	}
	state.MaxSessionDuration = time.Duration(aws.ToInt32(role.MaxSessionDuration)) * time.Second
	return state
}

func (p role) get(ctx context.Context, r *reading) (iam.PrincipalState, error) {
	reply, err := p.api.GetRole(ctx, &sdk.GetRoleInput{RoleName: p.name})
	if err != nil {
		return iam.PrincipalState{}, err
	}
	state := r.role(reply.Role)
	return state, r.err
}

func (p role) attached(ctx context.Context, r *reading) (arns []string, err error) {
	in := &sdk.ListAttachedRolePoliciesInput{RoleName: p.name, MaxItems: aws.Int32(pageSize)}
	err = list(ctx, r, p.api.ListAttachedRolePolicies, in, &in.Marker, func(page *sdk.ListAttachedRolePoliciesOutput) (bool, *string) {
		arns = append(arns, r.policyARNs(page.AttachedPolicies)...)
		return page.IsTruncated, page.Marker
	})
	return arns, err
}

func (p role) inline(ctx context.Context, r *reading) (names []string, err error) {
	in := &sdk.ListRolePoliciesInput{RoleName: p.name, MaxItems: aws.Int32(pageSize)}
	err = list(ctx, r, p.api.ListRolePolicies, in, &in.Marker, func(page *sdk.ListRolePoliciesOutput) (bool, *string) {
		names = append(names, r.names(page.PolicyNames)...)
		return page.IsTruncated, page.Marker
	})
	return names, err
}

func (p role) document(ctx context.Context, policy string) (*string, error) {
	reply, err := p.api.GetRolePolicy(ctx, &sdk.GetRolePolicyInput{RoleName: p.name, PolicyName: &policy})
	if err != nil {
		return nil, err
	}
	return reply.PolicyDocument, nil
}

func (p role) attachments(ctx context.Context, r *reading, state *iam.PrincipalState) error {
	in := &sdk.ListInstanceProfilesForRoleInput{RoleName: p.name, MaxItems: aws.Int32(pageSize)}
	err := list(ctx, r, p.api.ListInstanceProfilesForRole, in, &in.Marker, func(page *sdk.ListInstanceProfilesForRoleOutput) (bool, *string) {
		for _, profile := range page.InstanceProfiles {
			state.Attachments = append(state.Attachments, fmt.Sprintf("instance profile %q", r.text(nameFormat, profile.InstanceProfileName)))
		}
		return page.IsTruncated, page.Marker
	})
	slices.Sort(state.Attachments)
	return err
}

func (p role) create(ctx context.Context, r *reading, change iam.CreatePrincipal) (iam.PrincipalState, error) {
	reply, err := p.api.CreateRole(ctx, &sdk.CreateRoleInput{
		RoleName: p.name, Path: optional(change.Path), Tags: tagList(change.Tags), PermissionsBoundary: optional(change.Boundary),
		AssumeRolePolicyDocument: &change.TrustPolicy, MaxSessionDuration: seconds(change.MaxSessionDuration),
	}, atMostOnce)
	if err != nil {
		return iam.PrincipalState{}, err
	}
	return r.role(reply.Role), nil
}

func (p role) send(ctx context.Context, change iam.PrincipalChange) (err error) {
	switch change := change.(type) {
	case iam.DeletePrincipal:
		_, err = p.api.DeleteRole(ctx, &sdk.DeleteRoleInput{RoleName: p.name})
	case iam.SetBoundary:
		_, err = p.api.PutRolePermissionsBoundary(ctx, &sdk.PutRolePermissionsBoundaryInput{RoleName: p.name, PermissionsBoundary: &change.ARN})
	case iam.SetTags:
		_, err = p.api.TagRole(ctx, &sdk.TagRoleInput{RoleName: p.name, Tags: tagList(change.Tags)})
	case iam.RemoveTags:
		_, err = p.api.UntagRole(ctx, &sdk.UntagRoleInput{RoleName: p.name, TagKeys: change.Keys})
	case iam.AttachPrincipalPolicy:
		_, err = p.api.AttachRolePolicy(ctx, &sdk.AttachRolePolicyInput{RoleName: p.name, PolicyArn: &change.ARN})
	case iam.DetachPrincipalPolicy:
		_, err = p.api.DetachRolePolicy(ctx, &sdk.DetachRolePolicyInput{RoleName: p.name, PolicyArn: &change.ARN})
	case iam.PutPrincipalPolicy:
		_, err = p.api.PutRolePolicy(ctx, &sdk.PutRolePolicyInput{RoleName: p.name, PolicyName: &change.Name, PolicyDocument: &change.Document})
	case iam.DeletePrincipalPolicy:
		_, err = p.api.DeleteRolePolicy(ctx, &sdk.DeleteRolePolicyInput{RoleName: p.name, PolicyName: &change.Name})
	case iam.SetTrustPolicy:
		_, err = p.api.UpdateAssumeRolePolicy(ctx, &sdk.UpdateAssumeRolePolicyInput{RoleName: p.name, PolicyDocument: &change.Document})
	case iam.SetMaxSessionDuration:
		_, err = p.api.UpdateRole(ctx, &sdk.UpdateRoleInput{RoleName: p.name, MaxSessionDuration: seconds(change.Duration)})
	default:
		err = noCall(iam.Role, change)
	}
	return err
}

func seconds(d time.Duration) *int32 { return optional(int32(d.Seconds())) }
