package awsiam

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

func (c *client) Observe(ctx context.Context, ref iam.Ref) (iam.State, error) {
	if ref.MaxAge > 0 {
		if state, ok, err := c.fromSnapshot(ctx, ref); ok || err != nil {
			return state, err
		}
	}
	state, err := c.live(ctx, ref)
	if errors.Is(err, errChangedMidway) {
		// A write that reaches IAM's readers between two calls does this, and is no fault.
		state, err = c.live(ctx, ref)
	}
	return state, err
}

var errChangedMidway = providers.Errorf(providers.ErrUnavailable, "the group changed while it was being read")

func (c *client) fromSnapshot(ctx context.Context, ref iam.Ref) (state iam.State, ok bool, err error) {
	account, err := c.account(ctx)
	if err != nil {
		return iam.State{}, false, err
	}
	state, asOf, err := account.groups.find(ctx, ref.Group, ref.MaxAge)
	if state.AsOf = asOf; !ref.Policies {
		state.Policies, state.InlinePolicies = nil, nil
	}
	return state, !asOf.IsZero(), err
}

// live reads one group: one call for its members, and two more plus one per inline policy.
func (c *client) live(ctx context.Context, ref iam.Ref) (iam.State, error) {
	var r reading
	state := iam.State{AsOf: time.Now()}
	err := c.readMembers(ctx, &r, ref.Group, &state)
	if err == nil && ref.Policies {
		state.Policies, err = c.readAttached(ctx, &r, state.Name)
	}
	if err == nil && ref.Policies {
		state.InlinePolicies, err = c.readInline(ctx, &r, state.Name)
	}
	switch {
	case err == nil:
		return state, nil
	case awsauth.Code(err) != codeNoSuchEntity:
		return iam.State{}, awsauth.Classify(err)
	case state.Exists():
		return iam.State{}, errChangedMidway
	default:
		return state, nil
	}
}

func (c *client) readMembers(ctx context.Context, r *reading, name string, state *iam.State) error {
	return r.pages(func(marker *string) (bool, *string, error) {
		page, err := c.api.GetGroup(ctx, &sdk.GetGroupInput{GroupName: &name, Marker: marker, MaxItems: aws.Int32(pageSize)})
		if err != nil {
			return false, nil, err
		}
		group := r.group(page.Group)
		r.require(iam.Fold(group.Name) == iam.Fold(name))
		if marker == nil {
			state.Group, state.Members = group, make(map[string]string, len(page.Users))
		} else if r.err == nil && group.ID != state.ID {
			return false, nil, errChangedMidway
		}
		for _, user := range page.Users {
			member := r.text(nameFormat, user.UserName)
			state.Members[iam.Fold(member)] = member
		}
		return page.IsTruncated, page.Marker, nil
	})
}

func (c *client) readAttached(ctx context.Context, r *reading, group string) ([]string, error) {
	var arns []string
	err := r.pages(func(marker *string) (bool, *string, error) {
		page, err := c.api.ListAttachedGroupPolicies(ctx,
			&sdk.ListAttachedGroupPoliciesInput{GroupName: &group, Marker: marker, MaxItems: aws.Int32(pageSize)})
		if err != nil {
			return false, nil, err
		}
		arns = append(arns, r.policyARNs(page.AttachedPolicies)...)
		return page.IsTruncated, page.Marker, nil
	})
	slices.Sort(arns)
	return slices.Compact(arns), err
}

func (c *client) readInline(ctx context.Context, r *reading, group string) (map[string]string, error) {
	documents := map[string]string{}
	err := r.pages(func(marker *string) (bool, *string, error) {
		page, err := c.api.ListGroupPolicies(ctx,
			&sdk.ListGroupPoliciesInput{GroupName: &group, Marker: marker, MaxItems: aws.Int32(pageSize)})
		if err != nil {
			return false, nil, err
		}
		for _, listed := range page.PolicyNames {
			name := r.text(nameFormat, &listed)
			if r.charge(pageCost); r.err != nil {
				break
			}
			policy, err := c.api.GetGroupPolicy(ctx, &sdk.GetGroupPolicyInput{GroupName: &group, PolicyName: &name})
			if err != nil {
				return false, nil, err
			}
			documents[name] = r.document(policy.PolicyDocument)
		}
		return page.IsTruncated, page.Marker, nil
	})
	return documents, err
}
