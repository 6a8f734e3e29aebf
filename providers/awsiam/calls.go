package awsiam

import (
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

type call[In, Out any] = awsauth.Call[In, Out, sdk.Options]

// calls is all that Credkeel ever asks of IAM.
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
