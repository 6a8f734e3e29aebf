package awsiam

import (
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

type call[In, Out any] = awsauth.Call[In, Out, sdk.Options]

// calls is all that Credkeel asks of IAM for groups.
type calls struct {
	AddUserToGroup                 call[sdk.AddUserToGroupInput, sdk.AddUserToGroupOutput]
	AttachGroupPolicy              call[sdk.AttachGroupPolicyInput, sdk.AttachGroupPolicyOutput]
	CreateGroup                    call[sdk.CreateGroupInput, sdk.CreateGroupOutput]
	DeleteGroup                    call[sdk.DeleteGroupInput, sdk.DeleteGroupOutput]
	DeleteGroupPolicy              call[sdk.DeleteGroupPolicyInput, sdk.DeleteGroupPolicyOutput]
	DetachGroupPolicy              call[sdk.DetachGroupPolicyInput, sdk.DetachGroupPolicyOutput]
	GetAccountAuthorizationDetails call[sdk.GetAccountAuthorizationDetailsInput, sdk.GetAccountAuthorizationDetailsOutput]
	GetGroup                       call[sdk.GetGroupInput, sdk.GetGroupOutput]
	GetGroupPolicy                 call[sdk.GetGroupPolicyInput, sdk.GetGroupPolicyOutput]
	GetPolicy                      call[sdk.GetPolicyInput, sdk.GetPolicyOutput]
	GetUser                        call[sdk.GetUserInput, sdk.GetUserOutput]
	ListAttachedGroupPolicies      call[sdk.ListAttachedGroupPoliciesInput, sdk.ListAttachedGroupPoliciesOutput]
	ListGroupPolicies              call[sdk.ListGroupPoliciesInput, sdk.ListGroupPoliciesOutput]
	PutGroupPolicy                 call[sdk.PutGroupPolicyInput, sdk.PutGroupPolicyOutput]
	RemoveUserFromGroup            call[sdk.RemoveUserFromGroupInput, sdk.RemoveUserFromGroupOutput]
	UpdateGroup                    call[sdk.UpdateGroupInput, sdk.UpdateGroupOutput]
}

func callsOf(client *sdk.Client) calls {
	return calls{
		AddUserToGroup:                 client.AddUserToGroup,
		AttachGroupPolicy:              client.AttachGroupPolicy,
		CreateGroup:                    client.CreateGroup,
		DeleteGroup:                    client.DeleteGroup,
		DeleteGroupPolicy:              client.DeleteGroupPolicy,
		DetachGroupPolicy:              client.DetachGroupPolicy,
		GetAccountAuthorizationDetails: client.GetAccountAuthorizationDetails,
		GetGroup:                       client.GetGroup,
		GetGroupPolicy:                 client.GetGroupPolicy,
		GetPolicy:                      client.GetPolicy,
		GetUser:                        client.GetUser,
		ListAttachedGroupPolicies:      client.ListAttachedGroupPolicies,
		ListGroupPolicies:              client.ListGroupPolicies,
		PutGroupPolicy:                 client.PutGroupPolicy,
		RemoveUserFromGroup:            client.RemoveUserFromGroup,
		UpdateGroup:                    client.UpdateGroup,
	}
}

// userCalls is what users need besides.
type userCalls struct {
	AttachUserPolicy           call[sdk.AttachUserPolicyInput, sdk.AttachUserPolicyOutput]
	CreateAccessKey            call[sdk.CreateAccessKeyInput, sdk.CreateAccessKeyOutput]
	CreateUser                 call[sdk.CreateUserInput, sdk.CreateUserOutput]
	DeleteAccessKey            call[sdk.DeleteAccessKeyInput, sdk.DeleteAccessKeyOutput]
	DeleteUser                 call[sdk.DeleteUserInput, sdk.DeleteUserOutput]
	DeleteUserPolicy           call[sdk.DeleteUserPolicyInput, sdk.DeleteUserPolicyOutput]
	DetachUserPolicy           call[sdk.DetachUserPolicyInput, sdk.DetachUserPolicyOutput]
	GetAccessKeyLastUsed       call[sdk.GetAccessKeyLastUsedInput, sdk.GetAccessKeyLastUsedOutput]
	GetLoginProfile            call[sdk.GetLoginProfileInput, sdk.GetLoginProfileOutput]
	GetUserPolicy              call[sdk.GetUserPolicyInput, sdk.GetUserPolicyOutput]
	ListAccessKeys             call[sdk.ListAccessKeysInput, sdk.ListAccessKeysOutput]
	ListAttachedUserPolicies   call[sdk.ListAttachedUserPoliciesInput, sdk.ListAttachedUserPoliciesOutput]
	ListGroupsForUser          call[sdk.ListGroupsForUserInput, sdk.ListGroupsForUserOutput]
	ListMFADevices             call[sdk.ListMFADevicesInput, sdk.ListMFADevicesOutput]
	ListSSHPublicKeys          call[sdk.ListSSHPublicKeysInput, sdk.ListSSHPublicKeysOutput]
	ListSigningCertificates    call[sdk.ListSigningCertificatesInput, sdk.ListSigningCertificatesOutput]
	ListUserPolicies           call[sdk.ListUserPoliciesInput, sdk.ListUserPoliciesOutput]
	PutUserPermissionsBoundary call[sdk.PutUserPermissionsBoundaryInput, sdk.PutUserPermissionsBoundaryOutput]
	PutUserPolicy              call[sdk.PutUserPolicyInput, sdk.PutUserPolicyOutput]
	TagUser                    call[sdk.TagUserInput, sdk.TagUserOutput]
	UntagUser                  call[sdk.UntagUserInput, sdk.UntagUserOutput]
	UpdateAccessKey            call[sdk.UpdateAccessKeyInput, sdk.UpdateAccessKeyOutput]
	UpdateUser                 call[sdk.UpdateUserInput, sdk.UpdateUserOutput]
}

func userCallsOf(client *sdk.Client) userCalls {
	return userCalls{
		AttachUserPolicy:           client.AttachUserPolicy,
		CreateAccessKey:            client.CreateAccessKey,
		CreateUser:                 client.CreateUser,
		DeleteAccessKey:            client.DeleteAccessKey,
		DeleteUser:                 client.DeleteUser,
		DeleteUserPolicy:           client.DeleteUserPolicy,
		DetachUserPolicy:           client.DetachUserPolicy,
		GetAccessKeyLastUsed:       client.GetAccessKeyLastUsed,
		GetLoginProfile:            client.GetLoginProfile,
		GetUserPolicy:              client.GetUserPolicy,
		ListAccessKeys:             client.ListAccessKeys,
		ListAttachedUserPolicies:   client.ListAttachedUserPolicies,
		ListGroupsForUser:          client.ListGroupsForUser,
		ListMFADevices:             client.ListMFADevices,
		ListSSHPublicKeys:          client.ListSSHPublicKeys,
		ListSigningCertificates:    client.ListSigningCertificates,
		ListUserPolicies:           client.ListUserPolicies,
		PutUserPermissionsBoundary: client.PutUserPermissionsBoundary,
		PutUserPolicy:              client.PutUserPolicy,
		TagUser:                    client.TagUser,
		UntagUser:                  client.UntagUser,
		UpdateAccessKey:            client.UpdateAccessKey,
		UpdateUser:                 client.UpdateUser,
	}
}

// roleCalls is what roles need besides.
type roleCalls struct {
	AttachRolePolicy            call[sdk.AttachRolePolicyInput, sdk.AttachRolePolicyOutput]
	CreateRole                  call[sdk.CreateRoleInput, sdk.CreateRoleOutput]
	DeleteRole                  call[sdk.DeleteRoleInput, sdk.DeleteRoleOutput]
	DeleteRolePolicy            call[sdk.DeleteRolePolicyInput, sdk.DeleteRolePolicyOutput]
	DetachRolePolicy            call[sdk.DetachRolePolicyInput, sdk.DetachRolePolicyOutput]
	GetRole                     call[sdk.GetRoleInput, sdk.GetRoleOutput]
	GetRolePolicy               call[sdk.GetRolePolicyInput, sdk.GetRolePolicyOutput]
	ListAttachedRolePolicies    call[sdk.ListAttachedRolePoliciesInput, sdk.ListAttachedRolePoliciesOutput]
	ListInstanceProfilesForRole call[sdk.ListInstanceProfilesForRoleInput, sdk.ListInstanceProfilesForRoleOutput]
	ListRolePolicies            call[sdk.ListRolePoliciesInput, sdk.ListRolePoliciesOutput]
	PutRolePermissionsBoundary  call[sdk.PutRolePermissionsBoundaryInput, sdk.PutRolePermissionsBoundaryOutput]
	PutRolePolicy               call[sdk.PutRolePolicyInput, sdk.PutRolePolicyOutput]
	TagRole                     call[sdk.TagRoleInput, sdk.TagRoleOutput]
	UntagRole                   call[sdk.UntagRoleInput, sdk.UntagRoleOutput]
	UpdateAssumeRolePolicy      call[sdk.UpdateAssumeRolePolicyInput, sdk.UpdateAssumeRolePolicyOutput]
	UpdateRole                  call[sdk.UpdateRoleInput, sdk.UpdateRoleOutput]
}

func roleCallsOf(client *sdk.Client) roleCalls {
	return roleCalls{
		AttachRolePolicy:            client.AttachRolePolicy,
		CreateRole:                  client.CreateRole,
		DeleteRole:                  client.DeleteRole,
		DeleteRolePolicy:            client.DeleteRolePolicy,
		DetachRolePolicy:            client.DetachRolePolicy,
		GetRole:                     client.GetRole,
		GetRolePolicy:               client.GetRolePolicy,
		ListAttachedRolePolicies:    client.ListAttachedRolePolicies,
		ListInstanceProfilesForRole: client.ListInstanceProfilesForRole,
		ListRolePolicies:            client.ListRolePolicies,
		PutRolePermissionsBoundary:  client.PutRolePermissionsBoundary,
		PutRolePolicy:               client.PutRolePolicy,
		TagRole:                     client.TagRole,
		UntagRole:                   client.UntagRole,
		UpdateAssumeRolePolicy:      client.UpdateAssumeRolePolicy,
		UpdateRole:                  client.UpdateRole,
	}
}
