package awsiam

import (
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

const codeNoSuchEntity = "NoSuchEntity"

// explain words the failure of a write from the change and the error code alone.
func explain(change iam.Change, err error) error {
	switch awsauth.Code(err) {
	case codeNoSuchEntity:
		return missing(change, err)
	case "LimitExceeded":
		return overQuota(change)
	case "EntityAlreadyExists":
		name := change.Target()
		if rename, ok := change.(iam.UpdateGroup); ok {
			name = rename.NewName
		}
		return providers.Errorf(providers.ErrConflict, "an IAM group named %q already exists, perhaps in another letter case", name)
	case "DeleteConflict":
		return providers.Errorf(providers.ErrConflict, "group %q still has members or policies", change.Target())
	case "MalformedPolicyDocument":
		return malformedPolicy()
	case "PolicyNotAttachable":
		return providers.Errorf(providers.ErrInvalid, "the policy is for a service-linked role and cannot be attached to a group; remove it")
	case "ConcurrentModification", "EntityTemporarilyUnmodifiable":
		return providers.Errorf(providers.ErrUnavailable, "IAM is busy with another change to group %q", change.Target())
	}
	return awsauth.Classify(err)
}

// missing returns nil for a removal, whose aim is then already met.
func missing(change iam.Change, err error) error {
	switch change := change.(type) {
	case iam.DeleteGroup, iam.RemoveMember, iam.DetachPolicy, iam.DeleteInlinePolicy:
		return nil
	case iam.AddMember:
		if !blamesGroup(err) {
			return noSuchUser(change.User)
		}
	case iam.AttachPolicy:
		if !blamesGroup(err) {
			return noSuchPolicy(change.ARN)
		}
	}
	return providers.Errorf(providers.ErrNotFound, "IAM group %q does not exist", change.Target())
}

func malformedPolicy() error {
	return providers.Errorf(providers.ErrInvalid, "IAM finds the document malformed; check its Version, Effect, Action and Resource, and that it has no Principal")
}

func noSuchPolicy(arn string) error {
	return providers.Errorf(providers.ErrNotFound, "policy %q does not exist; create it or correct the ARN", arn)
}

func noSuchUser(name string) error {
	return providers.Errorf(providers.ErrNotFound, "IAM user %q does not exist; create it or correct the name", name)
}

// blamesGroup reads the reply's text, since one code stands for both things that a write names.
func blamesGroup(err error) bool {
	return strings.HasPrefix(strings.TrimPrefix(awsauth.Text(err), "the "), "group ")
}

func overQuota(change iam.Change) error {
	switch change := change.(type) {
	case iam.CreateGroup:
		return providers.Errorf(providers.ErrQuota,
			"the account is at IAM's quota of groups (300 by default); delete one or ask AWS for more")
	case iam.AddMember:
		return providers.Errorf(providers.ErrQuota,
			"user %q is at IAM's quota of 10 groups per user; take it out of another group", change.User)
	case iam.AttachPolicy:
		return providers.Errorf(providers.ErrQuota,
			"group %q is at IAM's quota of 10 managed policies per group; drop or merge some", change.Group)
	case iam.PutInlinePolicy:
		return providers.Errorf(providers.ErrQuota,
			"group %q would pass IAM's quota of 5,120 characters of inline policies per group; shorten them or use a managed policy", change.Group)
	}
	return someQuota()
}

func someQuota() error {
	return providers.Errorf(providers.ErrQuota, "one of the account's IAM quotas is used up; see Service Quotas")
}
