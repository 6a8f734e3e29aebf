package awsiam

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

type user struct {
	api     userCalls
	getUser call[sdk.GetUserInput, sdk.GetUserOutput]
	name    *string
}

func (r *reading) user(u *types.User) iam.PrincipalState {
	if r.require(u != nil); u == nil {
		return iam.PrincipalState{}
	}
	return r.principal(u.UserName, u.Path, u.UserId, u.Arn, u.Tags, u.PermissionsBoundary)
}

func (p user) get(ctx context.Context, r *reading) (iam.PrincipalState, error) {
	reply, err := p.getUser(ctx, &sdk.GetUserInput{UserName: p.name})
	if err != nil {
		return iam.PrincipalState{}, err
	}
	state := r.user(reply.User)
	return state, r.err
}

func (p user) attached(ctx context.Context, r *reading) (arns []string, err error) {
	in := &sdk.ListAttachedUserPoliciesInput{UserName: p.name, MaxItems: aws.Int32(pageSize)}
	err = list(ctx, r, p.api.ListAttachedUserPolicies, in, &in.Marker, func(page *sdk.ListAttachedUserPoliciesOutput) (bool, *string) {
		arns = append(arns, r.policyARNs(page.AttachedPolicies)...)
		return page.IsTruncated, page.Marker
	})
	return arns, err
}

func (p user) inline(ctx context.Context, r *reading) (names []string, err error) {
	in := &sdk.ListUserPoliciesInput{UserName: p.name, MaxItems: aws.Int32(pageSize)}
	err = list(ctx, r, p.api.ListUserPolicies, in, &in.Marker, func(page *sdk.ListUserPoliciesOutput) (bool, *string) {
		names = append(names, r.names(page.PolicyNames)...)
		return page.IsTruncated, page.Marker
	})
	return names, err
}

func (p user) document(ctx context.Context, policy string) (*string, error) {
	reply, err := p.api.GetUserPolicy(ctx, &sdk.GetUserPolicyInput{UserName: p.name, PolicyName: &policy})
	if err != nil {
		return nil, err
	}
	return reply.PolicyDocument, nil
}

func (p user) attachments(ctx context.Context, r *reading, state *iam.PrincipalState) error {
	note := func(count int, what string) {
		if count > 0 && !slices.Contains(state.Attachments, what) {
			state.Attachments = append(state.Attachments, what)
		}
	}
	_, err := p.api.GetLoginProfile(ctx, &sdk.GetLoginProfileInput{UserName: p.name})
	if err == nil {
		note(1, "a login profile")
	} else if awsauth.Code(err) != codeNoSuchEntity {
		return err
	}

	groups := &sdk.ListGroupsForUserInput{UserName: p.name}
	err = list(ctx, r, p.api.ListGroupsForUser, groups, &groups.Marker, func(page *sdk.ListGroupsForUserOutput) (bool, *string) {
		for _, group := range page.Groups {
			state.Groups = append(state.Groups, r.text(nameFormat, group.GroupName))
		}
		return page.IsTruncated, page.Marker
	})
	slices.Sort(state.Groups)
	if err == nil {
		in := &sdk.ListMFADevicesInput{UserName: p.name}
		err = list(ctx, r, p.api.ListMFADevices, in, &in.Marker, func(page *sdk.ListMFADevicesOutput) (bool, *string) {
			note(len(page.MFADevices), "an MFA device")
			return page.IsTruncated, page.Marker
		})
	}
	if err == nil {
		in := &sdk.ListSigningCertificatesInput{UserName: p.name}
		err = list(ctx, r, p.api.ListSigningCertificates, in, &in.Marker, func(page *sdk.ListSigningCertificatesOutput) (bool, *string) {
			note(len(page.Certificates), "a signing certificate")
			return page.IsTruncated, page.Marker
		})
	}
	if err == nil {
		in := &sdk.ListSSHPublicKeysInput{UserName: p.name}
		err = list(ctx, r, p.api.ListSSHPublicKeys, in, &in.Marker, func(page *sdk.ListSSHPublicKeysOutput) (bool, *string) {
			note(len(page.SSHPublicKeys), "an SSH public key")
			return page.IsTruncated, page.Marker
		})
	}
	return err
}

func (p user) create(ctx context.Context, r *reading, change iam.CreatePrincipal) (iam.PrincipalState, error) {
	reply, err := p.api.CreateUser(ctx, &sdk.CreateUserInput{
		UserName: p.name, Path: optional(change.Path), Tags: tagList(change.Tags), PermissionsBoundary: optional(change.Boundary),
	}, atMostOnce)
	if err != nil {
		return iam.PrincipalState{}, err
	}
	return r.user(reply.User), nil
}

func (p user) send(ctx context.Context, change iam.PrincipalChange) (err error) {
	switch change := change.(type) {
	case iam.DeletePrincipal:
		_, err = p.api.DeleteUser(ctx, &sdk.DeleteUserInput{UserName: p.name})
	case iam.SetBoundary:
		_, err = p.api.PutUserPermissionsBoundary(ctx, &sdk.PutUserPermissionsBoundaryInput{UserName: p.name, PermissionsBoundary: &change.ARN})
	case iam.SetTags:
		_, err = p.api.TagUser(ctx, &sdk.TagUserInput{UserName: p.name, Tags: tagList(change.Tags)})
	case iam.RemoveTags:
		_, err = p.api.UntagUser(ctx, &sdk.UntagUserInput{UserName: p.name, TagKeys: change.Keys})
	case iam.AttachPrincipalPolicy:
		_, err = p.api.AttachUserPolicy(ctx, &sdk.AttachUserPolicyInput{UserName: p.name, PolicyArn: &change.ARN})
	case iam.DetachPrincipalPolicy:
		_, err = p.api.DetachUserPolicy(ctx, &sdk.DetachUserPolicyInput{UserName: p.name, PolicyArn: &change.ARN})
	case iam.PutPrincipalPolicy:
		_, err = p.api.PutUserPolicy(ctx, &sdk.PutUserPolicyInput{UserName: p.name, PolicyName: &change.Name, PolicyDocument: &change.Document})
	case iam.DeletePrincipalPolicy:
		_, err = p.api.DeleteUserPolicy(ctx, &sdk.DeleteUserPolicyInput{UserName: p.name, PolicyName: &change.Name})
	case iam.MoveUser:
		_, err = p.api.UpdateUser(ctx, &sdk.UpdateUserInput{UserName: p.name, NewPath: &change.Path})
	case iam.SetAccessKeyActive:
		_, err = p.api.UpdateAccessKey(ctx, &sdk.UpdateAccessKeyInput{UserName: p.name, AccessKeyId: &change.ID, Status: keyStatus(change.Active)})
	case iam.DeleteAccessKey:
		_, err = p.api.DeleteAccessKey(ctx, &sdk.DeleteAccessKeyInput{UserName: p.name, AccessKeyId: &change.ID})
	default:
		err = noCall(iam.User, change)
	}
	return err
}

func keyStatus(active bool) types.StatusType {
	if active {
		return types.StatusTypeActive
	}
	return types.StatusTypeInactive
}
