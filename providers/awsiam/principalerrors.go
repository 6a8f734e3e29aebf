package awsiam

import (
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

// explainFor is explain for a write to a user or a role.
func explainFor(of iam.Principal, change iam.PrincipalChange, err error) error {
	switch awsauth.Code(err) {
	case codeNoSuchEntity:
		return missingFor(of, change, err)
	case "LimitExceeded":
		return overQuotaFor(of, change, err)
	case "EntityAlreadyExists":
		return providers.Errorf(providers.ErrConflict, "%s already exists, perhaps in another letter case", of)
	case "DeleteConflict":
		if of.Kind == iam.Role {
			return providers.Errorf(providers.ErrConflict, "%s still has policies, or is in an instance profile", of)
		}
		return providers.Errorf(providers.ErrConflict, "%s still has policies, groups, access keys or other credentials, such as a service-specific one", of)
	case "MalformedPolicyDocument":
		if _, inline := change.(iam.PutPrincipalPolicy); inline {
			return malformedPolicy()
		}
		return providers.Errorf(providers.ErrInvalid, "IAM refuses the trust policy of %s; check the Backend's oidcProviderARN and podIdentityClusterARN", of)
	case "PolicyNotAttachable":
		return providers.Errorf(providers.ErrInvalid, "the policy is for a service-linked role and cannot be used on %s; remove it", of)
	case "UnmodifiableEntity":
		return providers.Errorf(providers.ErrInvalid, "%s belongs to an AWS service, which alone can change it; choose another name", of)
	case "ConcurrentModification", "EntityTemporarilyUnmodifiable":
		return providers.Errorf(providers.ErrUnavailable, "IAM is busy with another change to %s", of)
	}
	return awsauth.Classify(err)
}

// missingFor returns nil for a removal, whose aim is then already met.
func missingFor(of iam.Principal, change iam.PrincipalChange, err error) error {
	// One code stands for both things that a write names.
	itself := strings.HasPrefix(strings.TrimPrefix(awsauth.Text(err), "the "), string(of.Kind)+" ")
	switch change := change.(type) {
	case iam.DeletePrincipal, iam.RemoveTags, iam.DetachPrincipalPolicy, iam.DeletePrincipalPolicy, iam.DeleteAccessKey:
		return nil
	case iam.SetAccessKeyActive:
		if !change.Active {
			return nil
		} else if !itself {
			return providers.Errorf(providers.ErrNotFound, "%s has no access key %q", of, change.ID)
		}
	case iam.CreatePrincipal:
		return noSuchBoundary(change.Boundary)
	case iam.SetBoundary:
		if !itself {
			return noSuchBoundary(change.ARN)
		}
	case iam.AttachPrincipalPolicy:
		if !itself {
			return noSuchPolicy(change.ARN)
		}
	}
	return providers.Errorf(providers.ErrNotFound, "%s does not exist", of)
}

func noSuchBoundary(arn string) error {
	return providers.Errorf(providers.ErrNotFound, "permissions boundary %q does not exist; create that policy or correct the grant", arn)
}

func overQuotaFor(of iam.Principal, change iam.PrincipalChange, err error) error {
	count, inline := "5,000", "2,048"
	if of.Kind == iam.Role {
		count, inline = "1,000 by default", "10,240"
	}
	longTrust := providers.Errorf(providers.ErrQuota,
		"the trust policy of %s would pass IAM's quota (2,048 characters by default); list fewer ServiceAccounts or ask AWS for more", of)
	switch change.(type) {
	case iam.CreatePrincipal:
		if strings.Contains(awsauth.Text(err), "aclsizeperrole") {
			return longTrust
		}
		return providers.Errorf(providers.ErrQuota, "the account is at IAM's quota of %ss (%s); delete one", of.Kind, count)
	case iam.SetTrustPolicy:
		return longTrust
	case iam.SetTags:
		return providers.Errorf(providers.ErrQuota, "%s would pass IAM's quota of 50 tags; remove some", of)
	case iam.AttachPrincipalPolicy:
		return providers.Errorf(providers.ErrQuota, "%s is at IAM's quota of managed policies (10 by default); drop or merge some", of)
	case iam.PutPrincipalPolicy:
		return providers.Errorf(providers.ErrQuota,
			"%s would pass IAM's quota of %s characters of inline policies; shorten them or use a managed policy", of, inline)
	}
	return someQuota()
}
