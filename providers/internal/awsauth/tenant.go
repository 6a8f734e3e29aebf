package awsauth

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
	"github.com/credkeel/credkeel/providers/internal/tenant"
)

const (
	maxSessionName = 64
	// tenantLoginTimeout bounds a tenant's login, which callers share and so no caller's deadline does.
	tenantLoginTimeout = 2 * time.Minute
)

type webIdentityCall = Call[sts.AssumeRoleWithWebIdentityInput, sts.AssumeRoleWithWebIdentityOutput, sts.Options]

// tenantKeys trades tokens of the tenant's ServiceAccount for a role's keys. The request is not
// signed, so the operator needs no AWS identity for it and lends none.
func tenantKeys(assume webIdentityCall, conn providers.Connection) aws.CredentialsProvider {
	role := tenant.Expand(conn, conn.Spec.AWS.RoleARN)
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		if conn.JWT == nil {
			return aws.Credentials{}, tenant.Unnamed()
		}
		ctx, cancel := context.WithTimeout(ctx, tenantLoginTimeout)
		defer cancel()
		token, err := conn.JWT(ctx)
		if err != nil {
			return aws.Credentials{}, err
		}
		out, err := assume(ctx, &sts.AssumeRoleWithWebIdentityInput{RoleArn: &role, RoleSessionName: new(sessionName(conn.Tenant)), WebIdentityToken: &token})
		if err != nil {
			return aws.Credentials{}, refusedTenant(err, conn, role)
		}
		keys := out.Credentials
		if !complete(keys) {
			return aws.Credentials{}, Malformed()
		}
		return aws.Credentials{
			AccessKeyID: *keys.AccessKeyId, SecretAccessKey: *keys.SecretAccessKey, SessionToken: *keys.SessionToken,
			CanExpire: true, Expires: *keys.Expiration,
		}, nil
	}))
}

// sessionName is what CloudTrail shows. The namespace comes first, since the longest leaves room for one character.
func sessionName(namespace string) string {
	name := namespace + "@" + clientName
	return name[:min(len(name), maxSessionName)]
}

func refusedTenant(err error, conn providers.Connection, role string) error {
	login := backendtype.Of(&conn.Spec).Tenant
	switch code := Code(err); {
	case AccessDenied(err):
		return providers.Errorf(providers.ErrRejected, "AWS does not let ServiceAccount %s/%s assume %s; check that the role exists, and that its trust policy names the subject %s and the audience %s",
			conn.Tenant, login.ServiceAccountName, role, tenant.Subject(conn), login.Audience)
	case code == "InvalidIdentityToken", code == "IDPRejectedClaim", expired(err):
		return providers.Errorf(providers.ErrRejected, "AWS refused the token of ServiceAccount %s/%s; check that the role's account has an OIDC provider for this cluster, with the audience %s",
			conn.Tenant, login.ServiceAccountName, login.Audience)
	case code == "IDPCommunicationError":
		return providers.Errorf(providers.ErrUnavailable, "AWS could not fetch the cluster's signing keys; if this lasts, check that it can reach the cluster's OIDC issuer")
	default:
		return Classify(err)
	}
}

// checkUp asks STS for no role with no token. A refusal in STS's own terms shows that it is there.
func checkUp(ctx context.Context, assume webIdentityCall) error {
	_, err := assume(ctx, &sts.AssumeRoleWithWebIdentityInput{RoleArn: new(""), RoleSessionName: new(clientName), WebIdentityToken: new("")})
	if slices.Contains([]string{"ValidationError", "MissingParameter", "InvalidParameterValue", "InvalidIdentityToken", "AccessDenied"}, Code(err)) {
		return nil
	}
	return Classify(err)
}
