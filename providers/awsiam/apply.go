package awsiam

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

func (c *client) Apply(ctx context.Context, change iam.Change) error {
	account, err := c.account(ctx)
	if err != nil {
		return err
	}
	// Whatever the outcome: a write whose reply was lost has still happened.
	defer account.groups.wrote(change.Target())
	if rename, ok := change.(iam.UpdateGroup); ok {
		defer account.groups.wrote(rename.NewName)
	}
	return explain(change, c.send(ctx, change))
}

// send makes the one call that a change takes.
func (c *client) send(ctx context.Context, change iam.Change) (err error) {
	switch change := change.(type) {
	case iam.CreateGroup:
		err = c.create(ctx, change)
	case iam.UpdateGroup:
		_, err = c.api.UpdateGroup(ctx, updateInput(change), atMostOnce)
	case iam.DeleteGroup:
		_, err = c.api.DeleteGroup(ctx, &sdk.DeleteGroupInput{GroupName: &change.Group})
	case iam.AddMember:
		_, err = c.api.AddUserToGroup(ctx, &sdk.AddUserToGroupInput{GroupName: &change.Group, UserName: &change.User})
	case iam.RemoveMember:
		_, err = c.api.RemoveUserFromGroup(ctx, &sdk.RemoveUserFromGroupInput{GroupName: &change.Group, UserName: &change.User})
	case iam.AttachPolicy:
		_, err = c.api.AttachGroupPolicy(ctx, &sdk.AttachGroupPolicyInput{GroupName: &change.Group, PolicyArn: &change.ARN})
	case iam.DetachPolicy:
		_, err = c.api.DetachGroupPolicy(ctx, &sdk.DetachGroupPolicyInput{GroupName: &change.Group, PolicyArn: &change.ARN})
	case iam.PutInlinePolicy:
		_, err = c.api.PutGroupPolicy(ctx,
			&sdk.PutGroupPolicyInput{GroupName: &change.Group, PolicyName: &change.Name, PolicyDocument: &change.Document})
	case iam.DeleteInlinePolicy:
		_, err = c.api.DeleteGroupPolicy(ctx, &sdk.DeleteGroupPolicyInput{GroupName: &change.Group, PolicyName: &change.Name})
	default:
		err = providers.Errorf(providers.ErrInvalid, "IAM has no call for a change of type %T", change)
	}
	return err
}

// atMostOnce is for a write whose repeat would fail, and so hide that the first one worked.
func atMostOnce(o *sdk.Options) {
	o.Retryer = awsauth.AtMostOnce(o.Retryer)
}

func (c *client) create(ctx context.Context, change iam.CreateGroup) error {
	input := &sdk.CreateGroupInput{GroupName: &change.Group}
	if change.Path != "" {
		input.Path = &change.Path
	}
	created, err := c.api.CreateGroup(ctx, input, atMostOnce)
	if err != nil {
		return err
	}
	var r reading
	group := r.group(created.Group)
	if r.require(group.Name == change.Group); r.err == nil && change.Result != nil {
		*change.Result = group
	}
	return r.err
}

// updateInput leaves out a name that stays, which a server may take for one that is in use.
func updateInput(change iam.UpdateGroup) *sdk.UpdateGroupInput {
	input := &sdk.UpdateGroupInput{GroupName: &change.Group, NewPath: &change.NewPath}
	if change.NewName != change.Group {
		input.NewGroupName = &change.NewName
	}
	return input
}
